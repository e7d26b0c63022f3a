"""The decoder's feed-forward parts: one gated network, or a routed mixture of them."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ocrcli.models.weights import Weights


@dataclass(frozen=True)
class ExpertsConfig:
    count: int
    per_token: int
    width: int
    shared_width: int
    first_layer: int  # the layers before it are dense


class GatedNetwork(nn.Module):
    def __init__(self, weights: Weights, hidden: int, width: int, bias: bool = False) -> None:
        super().__init__()
        fused = "gate_up_proj.weight" in weights
        parts = {"gate_up_proj": 2 * width} if fused else {"gate_proj": width, "up_proj": width}
        self.gate_up = weights.linear(hidden, parts, bias)
        self.down = weights.linear(width, {"down_proj": hidden}, bias)

    def forward(self, x: Tensor) -> Tensor:
        gate, up = self.gate_up(x).chunk(2, dim=-1)
        return self.down(nn.functional.silu(gate).mul_(up))


class MixtureOfExperts(nn.Module):
    def __init__(self, weights: Weights, hidden: int, config: ExpertsConfig) -> None:
        super().__init__()
        self.per_token = config.per_token
        # Routing stays in float32: a rounded score picks another expert.
        router = weights.stored("gate.weight", config.count, hidden)
        self.router = nn.Parameter(router.to(weights.placement.device, torch.float32), requires_grad=False)
        experts = weights / "experts"
        if "gate_up_proj" in experts:
            experts = _unstacked(experts, hidden, config)
        self.experts = nn.ModuleList(
            GatedNetwork(experts / str(index), hidden, config.width) for index in range(config.count)
        )
        self.shared = GatedNetwork(weights / "shared_experts", hidden, config.shared_width)

    def forward(self, x: Tensor) -> Tensor:
        tokens = x.flatten(0, -2)
        # The chosen experts' shares are used as they are, not scaled to add up to one.
        shares, choices = (tokens.float() @ self.router.T).softmax(dim=-1).topk(self.per_token)
        shares, choices = shares.flatten(), choices.flatten()
        counts = choices.bincount(minlength=len(self.experts)).tolist()
        total = torch.zeros_like(tokens, dtype=torch.float32)
        for expert, picks in zip(self.experts, choices.argsort().split(counts), strict=True):
            if len(picks):
                rows = picks // self.per_token
                total.index_add_(0, rows, expert(tokens[rows]) * shares[picks, None])
        return total.to(x.dtype).view_as(x) + self.shared(x)


def _unstacked(weights: Weights, hidden: int, config: ExpertsConfig) -> Weights:
    """transformers can save all of a layer's experts in two tensors."""
    shapes = {"gate_up_proj": (2 * config.width, hidden), "down_proj": (hidden, config.width)}
    loaders = {
        f"{index}.{name}.weight": expert.clone
        for name, shape in shapes.items()
        for index, expert in enumerate(weights.stored(name, config.count, *shape))
    }
    return Weights(loaders, weights.placement)

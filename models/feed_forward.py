"""The decoder's feed-forward parts: one gated network, or a routed mixture of them."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ocrcli.engine import cpu
from ocrcli.engine.experts import make_experts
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
        return self.down(_gated(self.gate_up(x)))


def _gated(gate_up: Tensor) -> Tensor:
    if cpu.serves(gate_up):
        return cpu.gate(gate_up)
    gate, up = gate_up.chunk(2, dim=-1)
    return nn.functional.silu(gate).mul_(up)


class MixtureOfExperts(nn.Module):
    def __init__(self, weights: Weights, hidden: int, config: ExpertsConfig) -> None:
        super().__init__()
        self.per_token = config.per_token
        # Routing stays in float32: a rounded score picks another expert.
        router = weights.stored("gate.weight", config.count, hidden)
        self.router = nn.Parameter(router.to(weights.placement.device, torch.float32), requires_grad=False)
        experts, placement = weights / "experts", weights.placement
        gate_up = _expert_weights(experts, config.count, ("gate", "up"), config.width, hidden)
        self.gate_up = make_experts(gate_up, placement)
        self.down = make_experts(
            _expert_weights(experts, config.count, ("down",), hidden, config.width), placement
        )
        self.shared = GatedNetwork(weights / "shared_experts", hidden, config.shared_width)

    def forward(self, x: Tensor) -> Tensor:
        tokens = x.flatten(0, -2)
        # The chosen experts' shares are used as they are, not scaled to add up to one.
        shares, choices = (tokens.float() @ self.router.T).softmax(dim=-1).topk(self.per_token)
        # Sorted and searched, where counting would make the host wait for the device.
        experts, order = choices.flatten().sort()
        bounds = torch.searchsorted(experts, torch.arange(len(self.router) + 1, device=x.device))
        results = self.down(_gated(self.gate_up(tokens[order // self.per_token], bounds)), bounds)
        by_token = torch.empty_like(results).index_copy_(0, order, results).unflatten(0, shares.shape)
        return (by_token * shares[..., None]).sum(dim=1).to(x.dtype).view_as(x) + self.shared(x)


def _expert_weights(
    weights: Weights, count: int, parts: tuple[str, ...], rows: int, inputs: int
) -> Iterator[Tensor]:
    stacked = f"{'_'.join(parts)}_proj"
    if stacked in weights:  # transformers can save all of a layer's experts in two tensors
        yield from weights.stored(stacked, count, len(parts) * rows, inputs)
        return
    for index in range(count):
        yield torch.cat([weights.stored(f"{index}.{part}_proj.weight", rows, inputs) for part in parts])

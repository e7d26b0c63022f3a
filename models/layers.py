"""Parts that the networks are built from: norms, rotary positions and feed-forward networks."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from ocrcli.engine import cpu
from ocrcli.engine.interfaces import ExpertsConfig
from ocrcli.engine.linear import make_experts
from ocrcli.models.weights import Weights


class LayerNorm(nn.Module):
    def __init__(self, weights: Weights, size: int, eps: float) -> None:
        super().__init__()
        self.weight = weights.parameter("weight", size)
        self.bias = weights.parameter("bias", size)
        self.eps = eps

    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.layer_norm(x, x.shape[-1:], self.weight, self.bias, self.eps)


class RmsNorm(nn.Module):
    def __init__(self, weights: Weights, size: int, eps: float) -> None:
        super().__init__()
        self.weight = weights.parameter("weight", size)
        self.eps = eps

    def forward(self, x: Tensor) -> Tensor:
        if cpu.supports(x):
            return cpu.rms_norm(x, self.weight, self.eps)
        return torch.rms_norm(x, x.shape[-1:], self.weight, self.eps)


class Rotary(nn.Module):
    """Rotary positions for a decoder, on one axis or on M-RoPE's three."""

    def __init__(self, head_dim: int, theta: float, sections: tuple[int, ...], device: torch.device) -> None:
        """`sections` says how many frequencies follow each position axis; empty means one axis."""
        super().__init__()
        frequencies = 1.0 / theta ** (torch.arange(0, head_dim, 2, dtype=torch.float32) / head_dim)
        axes = [axis for axis, count in enumerate(sections) for _ in range(count)]
        self.frequencies = frequencies.to(device)
        self.axes = torch.tensor(axes, dtype=torch.long, device=device)

    def forward(self, positions: Tensor, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        """Return the cosines and signed sines that `rotate` takes, for [rows, tokens, 1 or 3] positions."""
        if positions.shape[-1] > 1:
            positions = positions[..., self.axes]
        angles = (positions * self.frequencies).unsqueeze(2)
        cos, sin = angles.cos().to(dtype), angles.sin().to(dtype)
        return torch.cat([cos, cos], dim=-1), torch.cat([-sin, sin], dim=-1)


def rotate(heads: Tensor, cos: Tensor, sin: Tensor) -> None:
    """Turn [rows, tokens, heads, head_dim] in place, pairing each head's first half with its second."""
    if cpu.supports(heads) and heads.shape[:-2] == cos.shape[:-2]:
        return cpu.rotate(heads, cos, sin)
    partners = heads.roll(heads.shape[-1] // 2, dims=-1)
    heads.mul_(cos).addcmul_(partners, sin)


def neighbours_to_halves(weight: Tensor, head_dim: int) -> Tensor:
    """Reorder a q or k projection trained to pair dimensions 2j and 2j+1, so that `rotate` serves it."""
    return weight.unflatten(0, (-1, head_dim // 2, 2)).transpose(1, 2).flatten(0, 2)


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
    if cpu.supports(gate_up):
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

"""One linear layer for each expert, applied to inputs that are sorted by expert."""

from collections.abc import Iterable
from itertools import pairwise

import torch
from torch import Tensor, nn

from ocrcli.engine import gpu
from ocrcli.engine.device import Placement
from ocrcli.engine.linear import make_linear


def make_experts(weights: Iterable[Tensor], placement: Placement) -> nn.Module:
    """It takes [rows, inputs] and `bounds`: expert e has the rows from bounds[e] to bounds[e + 1]."""
    # One by one, so that the unquantised weights are never on the device together.
    layers = [make_linear(weight, None, placement, quantise=True) for weight in weights]
    if gpu.serves(placement):
        from ocrcli.engine.gpu.experts import StackedExperts

        return StackedExperts(layers)
    return ExpertLoop(layers)


class ExpertLoop(nn.Module):
    def __init__(self, layers: list[nn.Module]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(layers)

    def forward(self, x: Tensor, bounds: Tensor) -> Tensor:
        shares = zip(self.layers, pairwise(bounds.tolist()), strict=True)
        return torch.cat([layer(x[start:end]) for layer, (start, end) in shares if start < end])

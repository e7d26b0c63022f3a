"""Tests the kernels against torch's ops on a small problem, before anything relies on them."""

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from ocrcli.engine.device import Placement
from ocrcli.engine.linear import make_linear

_FLOAT32_ERROR, _HALF_ERROR = 1e-3, 3e-2  # relative: more than rounding makes, and less than a wrong kernel


def check_attention(placement: Placement) -> None:
    from ocrcli.engine.gpu.attention import attend

    queries, (keys, values) = _noise(placement, 1, 4, 64), (slots := _noise(placement, 2, 200, 64))
    starts, lengths = (torch.tensor(numbers, device=placement.device) for numbers in ([[0, 200]], [150]))
    require_close(
        "the attention kernel",
        attend(queries, slots.flatten(0, 1), starts, lengths),
        scaled_dot_product_attention(queries, keys[None, :150], values[None, :150]),
    )


def check_experts(placement: Placement) -> None:
    from ocrcli.engine.gpu.experts import StackedExperts

    x, bounds = _noise(placement, 5, 128), torch.tensor([0, 3, 5], device=placement.device)
    layers = [make_linear(weight, None, placement, quantise=True) for weight in _noise(placement, 2, 64, 128)]
    expected = torch.cat([layers[0](x[:3]), layers[1](x[3:])])
    require_close("the experts' kernel", StackedExperts(layers)(x, bounds), expected)


def require_close(what: str, found: Tensor, expected: Tensor) -> None:
    error = float((found.float() - expected.float()).norm() / expected.float().norm())
    if not error < (_FLOAT32_ERROR if expected.dtype == torch.float32 else _HALF_ERROR):
        raise ArithmeticError(f"{what} was off by {error:.1%}")


def _noise(placement: Placement, *shape: int) -> Tensor:
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randn(shape, generator=generator).to(placement.device, placement.dtype)

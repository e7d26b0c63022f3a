"""Linear layers, each in the fastest form that leaves its result unchanged on this device, or else rounded.

Decoding on a CPU waits on memory, and torch's float32 product is slow for a few rows besides. So there
the weights stay in the 16 bits that they were published in, and only the arithmetic is float32: by our
own kernel, or else by FBGEMM's, whose ops are deprecated and so appear in this module alone.
"""

from collections.abc import Iterable
from functools import cache
from itertools import pairwise

import torch
from torch import Tensor, nn

from ocrcli.engine import cpu, gpu
from ocrcli.engine.device import Placement
from ocrcli.engine.memory import return_freed_memory

QUANT_BLOCK = 64  # weights that share one float32 scale under bitsandbytes
_ROWS_PER_PART = 16384  # of a vocabulary, because packing slows once a matrix outgrows the processor's cache
_SMALLEST_SCALE = 1e-30  # so that a row of zeros is not divided by zero


def make_linear(
    weight: Tensor, bias: Tensor | None, placement: Placement, quantise: bool = False, integers: bool = False
) -> nn.Module:
    """Return the best layer for tensors as a checkpoint stores them.

    `quantise` lets `--quant` apply, and `integers` the placement's integer products.
    """
    if quantise and has_int8_kernel(placement):
        weight = weight.float()
        scales = (weight.abs().amax(dim=1) / 127).clamp_(min=_SMALLEST_SCALE)
        return cpu.PanelLinear((weight / scales[:, None]).round_().to(torch.int8), bias, scales)
    if quantise and placement.quant != "none":
        from ocrcli.engine.quantised import QuantisedLinear

        return QuantisedLinear(weight, bias, placement)
    if integers and placement.integer_products and weight.shape[1] % cpu.INTEGER_INPUTS_STEP == 0:
        return cpu.IntegerLinear(weight, bias)
    if placement.is_cpu_float32 and cpu.AVAILABLE and weight.dtype == torch.bfloat16:
        return cpu.PanelLinear(weight, bias)
    # The layers below lie in the heap, between the holes that loading leaves.
    if placement.device.type == "cpu":
        return_freed_memory(placement.device)
    if placement.is_cpu_float32 and _can_pack() and _fits_float16(weight):
        return PackedLinear(weight, bias)
    return DenseLinear(weight, bias, placement)


def has_int8_kernel(placement: Placement) -> bool:
    return placement.quant == "8bit" and placement.is_cpu_float32 and cpu.AVAILABLE


def bytes_per_weight(placement: Placement) -> int:
    """Return the bytes that an unquantised weight takes once loaded, if it was published in 16 bits."""
    return 2 if placement.is_cpu_float32 and (cpu.AVAILABLE or _can_pack()) else placement.dtype.itemsize


def constant(tensor: Tensor, placement: Placement) -> nn.Parameter:
    return nn.Parameter(tensor.to(placement.device, placement.dtype), requires_grad=False)


class DenseLinear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None, placement: Placement) -> None:
        super().__init__()
        self.weight = constant(weight, placement)
        self.bias = None if bias is None else constant(bias, placement)

    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.linear(x, self.weight, self.bias)


class PackedLinear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self._multiply = torch.ops.quantized.linear_dynamic_fp16
        self._parts = []
        for start in range(0, len(weight), _ROWS_PER_PART):
            rows = slice(start, start + _ROWS_PER_PART)
            part_bias = None if bias is None else bias[rows].float()
            self._parts.append(torch.ops.quantized.linear_prepack_fp16(weight[rows].float(), part_bias))

    def forward(self, x: Tensor) -> Tensor:
        if len(self._parts) == 1:
            return self._multiply(x, self._parts[0])
        return torch.cat([self._multiply(x, part) for part in self._parts], dim=-1)


def _fits_float16(weight: Tensor) -> bool:
    # float16 has more digits than bfloat16 but less range. At the small end a weight moves by at
    # most 3e-8, which is lost in float32's own rounding of the sum; the large end must be checked.
    if weight.element_size() != 2:
        return False
    low, high = weight.aminmax()
    return max(-low.item(), high.item()) <= torch.finfo(torch.float16).max


@cache
def _can_pack() -> bool:
    try:
        PackedLinear(torch.ones(1, 1), None)(torch.ones(1, 1))
    except (AttributeError, RuntimeError):
        return False
    return True


def make_experts(weights: Iterable[Tensor], placement: Placement) -> nn.Module:
    """Return one layer for all the experts. Of its input, expert e gets rows bounds[e]:bounds[e + 1]."""
    # One by one, so that the unquantised weights are never on the device together.
    layers = [make_linear(weight, None, placement, quantise=True) for weight in weights]
    if gpu.supports(placement):
        from ocrcli.engine.gpu.experts import StackedExperts

        return StackedExperts(layers)
    return ExpertLoop(layers)


class ExpertLoop(nn.ModuleList):
    def forward(self, x: Tensor, bounds: Tensor) -> Tensor:
        shares = zip(self, pairwise(bounds.tolist()), strict=True)
        return torch.cat([layer(x[start:end]) for layer, (start, end) in shares if start < end])

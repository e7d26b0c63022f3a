"""All of a layer's experts in one launch, with the routing read on the device.

torch's `grouped_mm` can be captured only in bfloat16 on two generations of card. This kernel takes any
of our number formats, quantised ones too, and reads only the experts that were chosen.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor, nn

_OUTPUTS_AT_ONCE = 64
# Inputs at once. Only in bfloat16 is `dot` sure to run on tensor cores. Without them, more spill registers.
_ON_TENSOR_CORES, _ON_PLAIN_CORES = 64, 16
_FEW_ROWS, _MANY_ROWS = 16, 64  # at once: Triton's smallest product for a step, and a larger one for a prompt


class StackedExperts(nn.Module):
    def __init__(self, layers: list[Any]) -> None:
        """`layers` are all DenseLinear, or all QuantisedLinear."""
        super().__init__()
        first = layers[0]
        self.bits: int = getattr(first, "bits", 0)
        if self.bits:
            self.weights = torch.stack([layer.indices.flatten() for layer in layers])
            self.scales = torch.stack([layer.state.absmax for layer in layers])
            self.table = first.state.code.to(self.weights.device)
            self.block: int = first.state.blocksize
        else:
            self.weights = self.scales = self.table = torch.stack([layer.weight for layer in layers])
            self.block = 1

    def forward(self, x: Tensor, bounds: Tensor) -> Tensor:
        return multiply(x.contiguous(), bounds, self.weights, self.scales, self.table, self.bits, self.block)


def multiply(
    x: Tensor, bounds: Tensor, weights: Tensor, scales: Tensor, table: Tensor, bits: int, block: int
) -> Tensor:
    experts, (rows, inputs) = len(weights), x.shape
    outputs = weights[0].numel() * (2 if bits == 4 else 1) // inputs
    y = x.new_empty((rows, outputs))
    multiply_expert[experts, triton.cdiv(outputs, _OUTPUTS_AT_ONCE)](
        x,
        bounds,
        weights,
        scales,
        table,
        y,
        weights.stride(0),
        scales.stride(0),
        OUTPUTS=outputs,
        INPUTS=inputs,
        BITS=bits,
        BLOCK=block,
        ROWS_AT_ONCE=_FEW_ROWS if rows <= _FEW_ROWS * experts else _MANY_ROWS,
        OUTPUTS_AT_ONCE=_OUTPUTS_AT_ONCE,
        INPUTS_AT_ONCE=_ON_TENSOR_CORES if x.dtype == torch.bfloat16 else _ON_PLAIN_CORES,
        num_stages=2,  # more would not fit an older card's shared memory in float32
    )
    return y


@triton.jit
def multiply_expert(
    x: tl.tensor,
    bounds: tl.tensor,
    weights: tl.tensor,
    scales: tl.tensor,
    table: tl.tensor,
    y: tl.tensor,
    weights_step: tl.tensor,
    scales_step: tl.tensor,
    OUTPUTS: tl.constexpr,
    INPUTS: tl.constexpr,
    BITS: tl.constexpr,
    BLOCK: tl.constexpr,
    ROWS_AT_ONCE: tl.constexpr,
    OUTPUTS_AT_ONCE: tl.constexpr,
    INPUTS_AT_ONCE: tl.constexpr,
) -> None:
    """Compute some of one expert's outputs, for all the rows that chose it."""
    expert = tl.program_id(0).to(tl.int64)
    columns = (tl.program_id(1) * OUTPUTS_AT_ONCE + tl.arange(0, OUTPUTS_AT_ONCE))[None, :]
    own_weights, own_scales = weights + expert * weights_step, scales + expert * scales_step
    start, end = tl.load(bounds + expert), tl.load(bounds + expert + 1)
    while start < end:
        rows = (start + tl.arange(0, ROWS_AT_ONCE))[:, None]
        sums = tl.zeros([ROWS_AT_ONCE, OUTPUTS_AT_ONCE], tl.float32)
        for first in range(0, INPUTS, INPUTS_AT_ONCE):
            inputs = first + tl.arange(0, INPUTS_AT_ONCE)
            left = tl.load(
                x + rows * INPUTS + inputs[None, :], (rows < end) & (inputs[None, :] < INPUTS), 0.0
            )
            places = columns * INPUTS + inputs[:, None]
            is_weight = (columns < OUTPUTS) & (inputs[:, None] < INPUTS)
            if BITS == 0:
                right = tl.load(own_weights + places, is_weight, 0.0)
            else:
                indices = tl.load(own_weights + places // (8 // BITS), is_weight, 0).to(tl.int32)
                if BITS == 4:
                    indices = tl.where(places % 2 == 0, indices >> 4, indices & 15)
                values = tl.load(table + indices) * tl.load(own_scales + places // BLOCK, is_weight, 0.0)
                right = values.to(left.dtype)
            sums += tl.dot(left, right, input_precision="ieee")
        tl.store(y + rows * OUTPUTS + columns, sums, (rows < end) & (columns < OUTPUTS))
        start += ROWS_AT_ONCE

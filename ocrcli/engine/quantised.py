"""Weights in 8 or 4 bits, through bitsandbytes.

Both formats hold an index into a small table of values, and a scale for each block of weights. We do not
use `Linear8bitLt`, whose search for outliers reads the host and so cannot be part of a CUDA graph.
"""

import logging
import sys
from importlib import import_module
from typing import Any

import torch
from torch import Tensor, nn

from ocrcli.core.errors import ModelError, first_line
from ocrcli.engine.device import Placement
from ocrcli.engine.linear import QUANT_BLOCK


def _import_bitsandbytes() -> Any:
    """Import it with `kernels` hidden, through which on some processors it would fetch code from the hub."""
    modules: dict[str, Any] = sys.modules
    hidden, modules["kernels"] = modules.get("kernels"), None
    logging.getLogger("bitsandbytes.backends.cpu.ops").setLevel(logging.ERROR)  # or it says that it could not
    try:
        return import_module("bitsandbytes")
    except Exception as error:  # it has no build for some platforms, and raises what its loader trips on
        raise ModelError(f"--quant needs bitsandbytes ({first_line(error)}). Leave --quant out.") from error
    finally:
        del modules["kernels"]
        if hidden:
            modules["kernels"] = hidden


bitsandbytes = _import_bitsandbytes()


class QuantisedLinear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None, placement: Placement) -> None:
        super().__init__()
        weight = weight.to(placement.device, placement.dtype).contiguous()
        self.bias = None if bias is None else bias.to(weight)
        self.bits = 4 if placement.quant == "4bit" else 8
        ops = bitsandbytes.functional
        if self.bits == 4:
            self.indices, self.state = ops.quantize_4bit(weight, blocksize=QUANT_BLOCK, quant_type="nf4")
        else:
            self.indices, self.state = ops.quantize_blockwise(weight, blocksize=QUANT_BLOCK)

    def restored(self) -> Tensor:
        if self.bits == 4:
            return bitsandbytes.functional.dequantize_4bit(self.indices, self.state)
        return bitsandbytes.functional.dequantize_blockwise(self.indices, self.state)

    def forward(self, x: Tensor) -> Tensor:
        if self.bits == 4:
            return bitsandbytes.matmul_4bit(x, self.indices.t(), self.state, bias=self.bias)
        return torch.nn.functional.linear(x, self.restored(), self.bias)

"""Our own float32 kernels for x86 processors, from the C files beside this one.

setup.py builds them where it can. `AVAILABLE` is false elsewhere, and callers then use torch's ops.
"""

import ctypes
from ctypes import c_double, c_long, c_void_p
from importlib.util import find_spec

import torch
from torch import Tensor, nn

# For each function: how many pointers it takes, and the types of the arguments after them.
_SIGNATURES: dict[str, tuple[int, list[type]]] = {
    "panel_width": (0, []),
    "pack": (2, [c_long] * 3),
    "linear": (5, [c_long] * 5),
    "attend": (6, [c_long] * 8),
    "rms_norm": (3, [c_long, c_long, c_double, c_long]),
    "gate": (2, [c_long] * 3),
    "gelu_tanh": (1, [c_long] * 3),
    "rotate": (3, [c_long] * 5),
}


def open_library(path: str) -> ctypes.CDLL:
    library = ctypes.CDLL(path)
    for name, (pointers, others) in _SIGNATURES.items():
        getattr(library, name).argtypes = [*[c_void_p] * pointers, *others]
    return library


_BUILD = find_spec(f"{__name__}._{torch.backends.cpu.get_cpu_capability().lower()}")
AVAILABLE = _BUILD is not None
if _BUILD and _BUILD.origin:
    _library = open_library(_BUILD.origin)


def supports(x: Tensor) -> bool:
    """Return whether the kernels take this tensor. They take no subclass, such as tracing's empty ones."""
    return AVAILABLE and type(x) is Tensor and x.is_cpu and x.dtype is torch.float32


class PanelLinear(nn.Module):
    """Weights in bfloat16, or in int8 with a scale for each output, laid out as the kernel reads them."""

    def __init__(self, weight: Tensor, bias: Tensor | None, scales: Tensor | None = None) -> None:
        super().__init__()
        assert weight.dtype == (torch.bfloat16 if scales is None else torch.int8)
        self._outputs, self._inputs = weight.shape
        weight, width = weight.contiguous(), _library.panel_width()
        self._panels = weight.new_zeros(-(-self._outputs // width), self._inputs, width)
        _library.pack(weight.data_ptr(), self._panels.data_ptr(), *weight.shape, weight.element_size())
        self._extras = [None if extra is None else extra.float().contiguous() for extra in (scales, bias)]
        self._pointers = [None if part is None else part.data_ptr() for part in (self._panels, *self._extras)]
        self._sizes = (*weight.shape, weight.element_size())

    def forward(self, x: Tensor) -> Tensor:
        *leading, inputs = x.shape
        if inputs != self._inputs or x.dtype is not torch.float32:
            raise ValueError(f"a layer of {self._inputs} float32 inputs was given {inputs} in {x.dtype}")
        x, y = x.contiguous(), x.new_empty((*leading, self._outputs))
        rows, threads = x.numel() // inputs, torch.get_num_threads()
        _library.linear(x.data_ptr(), *self._pointers, y.data_ptr(), rows, *self._sizes, threads)
        return y


def attend(queries: Tensor, fresh: Tensor | None, stored: Tensor, runs: Tensor, causal: bool) -> Tensor:
    """Attend with [1, tokens, heads, head_dim] queries, and return [1, tokens, heads * head_dim].

    `stored` is [rows, 2 * kv_heads, width, head_dim]. `fresh` keys and values are a slice of the same
    tensor as the queries, and are stored first. attention.c describes a row of `runs`.
    """
    (_, tokens, heads, size), (_, both, width, _) = queries.shape, stored.shape
    assert stored.is_contiguous() and queries.stride(2) == size
    result, keys = queries.new_empty((1, tokens, heads * size)), stored.data_ptr()
    values = keys + both // 2 * width * size * stored.element_size()
    fresh_pointer = None if fresh is None else fresh.data_ptr()
    pointers = (queries.data_ptr(), fresh_pointer, keys, values, result.data_ptr())
    sizes = (runs.shape[0], queries.stride(1), width * size, heads, both // 2, size)
    if _library.attend(*pointers, runs.data_ptr(), *sizes, causal, torch.get_num_threads()):
        raise MemoryError
    return result


def rms_norm(x: Tensor, weight: Tensor, eps: float) -> Tensor:
    x, size = x.contiguous(), weight.numel()
    y, rows = torch.empty_like(x), x.numel() // size
    _library.rms_norm(x.data_ptr(), weight.data_ptr(), y.data_ptr(), rows, size, eps, torch.get_num_threads())
    return y


def gate(x: Tensor) -> Tensor:
    *leading, both = x.shape
    x, y = x.contiguous(), x.new_empty((*leading, both // 2))
    _library.gate(x.data_ptr(), y.data_ptr(), x.numel() // both, both // 2, torch.get_num_threads())
    return y


def gelu_tanh(x: Tensor) -> Tensor:
    x, size = x.contiguous(), x.shape[-1]
    _library.gelu_tanh(x.data_ptr(), x.numel() // size, size, torch.get_num_threads())
    return x


def rotate(heads: Tensor, cos: Tensor, sin: Tensor) -> None:
    """Apply RoPE in place to [..., tokens, heads, head_dim]. The tokens must be evenly spaced in memory."""
    count, size = heads.shape[-2:]
    rows = cos.numel() // size
    assert heads.numel() == rows * count * size and cos.is_contiguous() and sin.is_contiguous()
    pointers = (heads.data_ptr(), cos.data_ptr(), sin.data_ptr())
    _library.rotate(*pointers, rows, heads.stride(-3), count * size, size, torch.get_num_threads())

"""Our own kernels for x86 processors, from the C files beside this one.

setup.py builds them where it can. `AVAILABLE` is false elsewhere, and callers then use torch's ops.
All take and give float32. Where `HAS_INTEGER_UNITS`, two of them can multiply in integers in between.
"""

import ctypes
from ctypes import c_double, c_long, c_void_p
from importlib.util import find_spec

import torch
from torch import Tensor, nn

from ocrcli.engine.cpu import huge_pages

# For each function: how many pointers it takes, and the types of the arguments after them.
_SIGNATURES: dict[str, tuple[int, list[type]]] = {
    "panel_width": (0, []),
    "pack": (2, [c_long] * 3),
    "quantise": (4, [c_long] * 3),
    "linear": (3, [c_long] * 2),
    "attend": (6, [c_long] * 8),
    "attend_in_integers": (2, [c_long] * 4),
    "decode": (6, [*[c_long] * 8, c_double, c_long]),
    "rms_norm": (3, [c_long, c_long, c_double, c_long]),
    "gate": (2, [c_long] * 3),
    "gelu_tanh": (1, [c_long] * 3),
    "rotate": (3, [c_long] * 5),
}
_INT8, _BFLOAT16, _QUADS = 1, 2, 6  # as `Format` in vectors.h
_ROWS_AT_ONCE = 4096  # of weights that are widened to be rounded, so that a vocabulary needs no float32 copy
INTEGER_INPUTS_STEP = 64  # must divide an integer layer's inputs, or quantise.c spreads them too little


def open_library(path: str) -> ctypes.CDLL:
    library = ctypes.CDLL(path)
    for name, (pointers, others) in _SIGNATURES.items():
        getattr(library, name).argtypes = [*[c_void_p] * pointers, *others]
    return library


_CAPABILITY = torch.backends.cpu.get_cpu_capability().lower()
_BUILD = find_spec(f"{__name__}._{_CAPABILITY}")
AVAILABLE = _BUILD is not None
if _BUILD and _BUILD.origin:
    _library = open_library(_BUILD.origin)
HAS_INTEGER_UNITS = AVAILABLE and _CAPABILITY == "avx512" and torch.cpu._is_vnni_supported()


def call(name: str, *arguments: float | None) -> None:
    """Call one of the kernels that allocate, on torch's number of threads."""
    if getattr(_library, name)(*arguments, torch.get_num_threads()):
        raise MemoryError


def supports(x: Tensor) -> bool:
    """Return whether the kernels take this tensor. They take no subclass, such as tracing's empty ones."""
    return AVAILABLE and type(x) is Tensor and x.is_cpu and x.dtype is torch.float32


class _Linear(ctypes.Structure):
    _fields_ = (
        *((name, c_void_p) for name in ("panels", "scales", "bias")),
        *((name, c_long) for name in ("outputs", "inputs", "format")),
    )


class PanelLinear(nn.Module):
    """Weights in bfloat16, or in int8 with a scale for each output, laid out as the kernel reads them."""

    _format = _INT8  # of int8 weights

    def __init__(self, weight: Tensor, bias: Tensor | None, scales: Tensor | None = None) -> None:
        super().__init__()
        assert weight.dtype == (torch.bfloat16 if scales is None else torch.int8)
        outputs, inputs = weight.shape
        sizes = (outputs, inputs, _BFLOAT16 if scales is None else self._format)
        weight, width = weight.contiguous(), _library.panel_width()
        panels = huge_pages.zeros((outputs + -outputs % width) * inputs * weight.element_size())
        _library.pack(weight.data_ptr(), panels.data_ptr(), *sizes)
        extras = (None if extra is None else extra.float().contiguous() for extra in (scales, bias))
        self._parts = [panels, *extras]  # kept alive for the record, which has only their addresses
        self.record = _Linear(*(None if part is None else part.data_ptr() for part in self._parts), *sizes)

    def forward(self, x: Tensor) -> Tensor:
        *leading, inputs = x.shape
        record = self.record
        if inputs != record.inputs or x.dtype is not torch.float32:
            raise ValueError(f"a layer of {record.inputs} float32 inputs was given {inputs} in {x.dtype}")
        x, y = x.contiguous(), x.new_empty((*leading, record.outputs))
        call("linear", ctypes.addressof(record), x.data_ptr(), y.data_ptr(), x.numel() // inputs)
        return y


class IntegerLinear(PanelLinear):
    """A layer that rounds its inputs to int8 as well as its weights. Its results are right to about 1%."""

    _format = _QUADS

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        assert weight.shape[1] % INTEGER_INPUTS_STEP == 0
        whole, scales = torch.empty(weight.shape, dtype=torch.int8), torch.empty(len(weight))
        for parts in zip(*(part.split(_ROWS_AT_ONCE) for part in (weight, whole, scales)), strict=True):
            rows, totals = parts[0].float().contiguous(), torch.empty(len(parts[0]), dtype=torch.int32)
            pointers = (part.data_ptr() for part in (rows, *parts[1:], totals))
            _library.quantise(*pointers, *rows.shape, torch.get_num_threads())
        super().__init__(whole, bias, scales)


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
    call("attend", *pointers, runs.data_ptr(), *sizes, causal)
    return result


def attend_in_integers(qkv: Tensor) -> Tensor:
    """Attend over [images, places, 3, heads, head_dim] as `vision.attend_all` does, to about 0.1%."""
    images, places, _, heads, size = qkv.shape
    assert size % 2 == 0 and qkv.dtype is torch.float32
    result = qkv.new_empty((images, places, heads * size))
    for image, attended in zip(qkv.contiguous(), result, strict=True):
        call("attend_in_integers", image.data_ptr(), attended.data_ptr(), places, heads, size)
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

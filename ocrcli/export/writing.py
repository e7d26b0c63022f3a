"""A plan to a GGUF file, with one tensor in memory at a time."""

import math
import os
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from gguf import GGUFValueType

from ocrcli.errors import ModelError
from ocrcli.export.plan import Plan, Planned

_FILE_TYPES = {
    "f32": gguf.LlamaFileType.ALL_F32,
    "f16": gguf.LlamaFileType.MOSTLY_F16,
    "bf16": gguf.LlamaFileType.MOSTLY_BF16,
    "q8_0": gguf.LlamaFileType.MOSTLY_Q8_0,
}
_NUMBERS_AT_ONCE = 2**20  # converting makes several float32 copies of them


def tensor_bytes(plan: Plan, file_type: str) -> int:
    return sum(math.prod(_layout(tensor, file_type)[1]) for tensor in plan.tensors.values())


def write(plan: Plan, file_type: str, path: Path, report: Callable[[int, int], None]) -> None:
    """`report` is told the bytes so far and the bytes in all."""
    done, total = 0, tensor_bytes(plan, file_type)
    report(done, total)
    with closing(gguf.GGUFWriter(path, plan.architecture)) as writer:
        writer.add_file_type(_FILE_TYPES[file_type])
        writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
        for key, value in plan.keys.items():
            # llama.cpp insists that a count is unsigned, which the library would not guess.
            kind = GGUFValueType.UINT32 if type(value) is int else GGUFValueType.get_type(value)
            writer.add_key_value(key, value, kind)
        for name, tensor in plan.tensors.items():
            stored, shape = _layout(tensor, file_type)
            writer.add_tensor_info(name, shape, np.dtype(np.uint8), math.prod(shape), stored)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for name, tensor in plan.tensors.items():
            stored, shape = _layout(tensor, file_type)
            writer.write_tensor_data(_converted(name, tensor, stored, shape))
            done += math.prod(shape)
            report(done, total)
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def _layout(tensor: Planned, file_type: str) -> tuple[Type, tuple[int, ...]]:
    """Its type in the file, and its shape with each row counted in bytes."""
    stored = Type.F32 if tensor.float32 else Type[file_type.upper()]
    block, _ = gguf.GGML_QUANT_SIZES[stored]
    if tensor.shape[-1] % block:
        stored = Type.F16  # a row must be whole blocks, and PaddleOCR-VL's tower has rows of 4,304
    return stored, gguf.quant_shape_to_byte_shape(tensor.shape, stored)


def _converted(name: str, tensor: Planned, stored: Type, shape: tuple[int, ...]) -> np.ndarray:
    result, filled = np.empty((math.prod(shape[:-1]), shape[-1]), np.uint8), 0
    width = tensor.shape[-1]
    for read in tensor.slabs:
        for rows in read().reshape(-1, width).split(max(_NUMBERS_AT_ONCE // width, 1)):
            numbers = rows.float().contiguous().numpy()
            _check_range(name, float(np.abs(numbers).max()), stored)
            result[filled : filled + len(rows)] = gguf.quantize(numbers, stored).view(np.uint8)
            filled += len(rows)
    return result


def _check_range(name: str, largest: float, stored: Type) -> None:
    if not math.isfinite(largest):
        raise ModelError(f"The tensor {name} holds {largest}. Use a checkpoint that is not damaged.")
    if stored in (Type.F16, Type.Q8_0) and largest > float(np.finfo(np.float16).max):
        raise ModelError(f"The tensor {name} reaches {largest:g}, too large for this type. Use --type bf16.")

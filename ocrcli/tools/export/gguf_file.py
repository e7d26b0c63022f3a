"""Planning and writing GGUF files.

A file's header lists every tensor, so all are planned first. Then they are read and written one at a time.
"""

import math
import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from gguf import GGUFValueType
from torch import Tensor

from ocrcli.core.errors import ModelError, OutputError
from ocrcli.models.settings import Settings
from ocrcli.models.weights import Weights

Keys = dict[str, object]
Shape = tuple[int, ...]
Value = TypeVar("Value")
_NUMBERS_AT_ONCE = 2**20  # converted in one step, which makes several float32 copies of them


@dataclass(frozen=True)
class PlannedTensor:
    shape: Shape
    readers: Sequence[Callable[[], Tensor]]  # each reads the next rows: all of them, or one expert's
    float32: bool = False  # kept in float32, whatever the file's type


Tensors = dict[str, PlannedTensor]


@dataclass(frozen=True)
class Plan:
    """What one GGUF file will hold."""

    architecture: str
    keys: Keys
    tensors: Tensors


def plan_tensor(weights: Weights, name: str, *shape: int, float32: bool = False) -> PlannedTensor:
    read = partial(weights.stored, name, *shape)
    if name not in weights:
        read()  # raises now, not after minutes of writing
    weights.used.add(weights.prefix + name)
    # llama.cpp adds and scales by vectors in float32 only.
    return PlannedTensor(shape, [read], float32 or len(shape) == 1)


def plan_layers(weights: Weights, table: Mapping[str, tuple[str, Shape]], bias: bool = False) -> Tensors:
    """Plan the layers in `table`, which maps llama.cpp's name to the checkpoint's and the weight's shape."""
    tensors = {}
    for name, (stored, shape) in table.items():
        tensors[f"{name}.weight"] = plan_tensor(weights, f"{stored}.weight", *shape)
        if bias:
            tensors[f"{name}.bias"] = plan_tensor(weights, f"{stored}.bias", shape[0])
    return tensors


def prefixed(prefix: str, entries: Mapping[str, Value]) -> dict[str, Value]:
    return {f"{prefix}.{name}": value for name, value in entries.items()}


def require(settings: Settings, **only: object) -> None:
    """Refuse settings that differ from llama.cpp's built-in values: the file would load, and misread."""
    for key, value in only.items():
        if settings.get(key) not in (None, value):
            raise ModelError(f"config.json sets {key} to {settings[key]!r}. Only {value!r} can be exported.")


def write_files(plans: dict[Path, Plan], file_type: str, report: Callable[[str, int, int], None]) -> None:
    """Write files in one folder, all whole or none. `report` gets a label, the bytes done and the total."""
    folder = next(iter(plans)).parent
    folder.mkdir(parents=True, exist_ok=True)
    needed = sum(_tensor_bytes(plan, file_type) for plan in plans.values())
    if needed > (free := shutil.disk_usage(folder).free):
        raise OutputError(
            f"The export needs {needed / 1e6:,.0f} MB, and {folder} has {free / 1e6:,.0f} MB free. "
            "Make room, or choose another folder."
        )
    with TemporaryDirectory(".part", ".ocr-", folder) as temporary:
        for path, plan in plans.items():
            _write_file(plan, file_type, Path(temporary, path.name), report)
        for path in plans:
            Path(temporary, path.name).replace(path)


def _tensor_bytes(plan: Plan, file_type: str) -> int:
    return sum(math.prod(_layout(tensor, file_type)[1]) for tensor in plan.tensors.values())


def _write_file(plan: Plan, file_type: str, path: Path, report: Callable[[str, int, int], None]) -> None:
    done, total = 0, _tensor_bytes(plan, file_type)
    report(f"Writing {path.name}", done, total)
    type_name = "ALL_F32" if file_type == "f32" else f"MOSTLY_{file_type.upper()}"
    with closing(gguf.GGUFWriter(path, plan.architecture)) as writer:
        writer.add_file_type(gguf.LlamaFileType[type_name])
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
            report(f"Writing {path.name}", done, total)
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def _layout(tensor: PlannedTensor, file_type: str) -> tuple[Type, tuple[int, ...]]:
    """Return a tensor's type in the file, and its shape with each row counted in bytes."""
    stored = Type.F32 if tensor.float32 else Type[file_type.upper()]
    block, _ = gguf.GGML_QUANT_SIZES[stored]
    if tensor.shape[-1] % block:
        stored = Type.F16  # a row must be whole blocks, and PaddleOCR-VL's tower has rows of 4,304
    return stored, gguf.quant_shape_to_byte_shape(tensor.shape, stored)


def _converted(name: str, tensor: PlannedTensor, stored: Type, shape: tuple[int, ...]) -> np.ndarray:
    """Read a tensor, and return its bytes in the file's type."""
    result, filled = np.empty((math.prod(shape[:-1]), shape[-1]), np.uint8), 0
    width = tensor.shape[-1]
    for read in tensor.readers:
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

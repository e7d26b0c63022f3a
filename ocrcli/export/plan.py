"""What a GGUF file will hold. Its header lists every tensor, so all are planned before any is read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from torch import Tensor

from ocrcli.errors import ModelError
from ocrcli.models.settings import Settings
from ocrcli.models.weights import Weights

Keys = dict[str, object]
Shape = tuple[int, ...]
Value = TypeVar("Value")


@dataclass(frozen=True)
class Planned:
    shape: Shape
    slabs: Sequence[Callable[[], Tensor]]  # each reads the next rows: all of them, or one expert's
    float32: bool = False  # whatever type the file has


Tensors = dict[str, Planned]


@dataclass(frozen=True)
class Plan:
    architecture: str
    keys: Keys
    tensors: Tensors


def planned(weights: Weights, name: str, *shape: int, float32: bool = False) -> Planned:
    read = partial(weights.stored, name, *shape)
    if name not in weights:
        read()  # raises now, not after minutes of writing
    weights.used.add(weights.prefix + name)
    # llama.cpp adds and scales by vectors in float32 only.
    return Planned(shape, [read], float32 or len(shape) == 1)


def layers(weights: Weights, table: Mapping[str, tuple[str, Shape]], bias: bool = False) -> Tensors:
    """`table` has llama.cpp's name for each layer, then the checkpoint's and the weight's shape."""
    tensors = {}
    for name, (stored, shape) in table.items():
        tensors[f"{name}.weight"] = planned(weights, f"{stored}.weight", *shape)
        if bias:
            tensors[f"{name}.bias"] = planned(weights, f"{stored}.bias", shape[0])
    return tensors


def under(prefix: str, entries: Mapping[str, Value]) -> dict[str, Value]:
    return {f"{prefix}.{name}": value for name, value in entries.items()}


def refuse_others(settings: Settings, **only: object) -> None:
    """llama.cpp has these values built in. With others the file would load, and then give wrong text."""
    for key, value in only.items():
        if settings.get(key) not in (None, value):
            raise ModelError(
                f"config.json sets {key} to {settings[key]!r}, and only {value!r} can be exported."
            )

"""A checkpoint's tensors, handed out one at a time to the layer that is being built.

Layers take their weights as they are constructed, so loading never holds a second copy of the model,
and a missing, misshapen or unused tensor is an error that names it.
"""

import re
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from ocrcli.catalog.repository import weight_files
from ocrcli.core.errors import ModelError, first_line
from ocrcli.engine.device import Placement
from ocrcli.engine.linear import constant, make_linear

_REMEDY = "Check that the folder holds one whole checkpoint of this model."
_MOST_THREADS = 4  # that build layers, since each holds a second copy of what it is packing


@dataclass(frozen=True)
class Weights:
    """The tensors whose names start with `prefix`. `weights / "mlp"` narrows the view."""

    loaders: Mapping[str, Callable[[], Tensor]]
    placement: Placement
    prefix: str = ""
    used: set[str] = field(default_factory=set)
    on_disk: Mapping[str, str] = field(default_factory=dict)  # what renamed tensors are called there
    quantise: bool = False  # whether `linear` applies the placement's quantisation
    integers: bool = False  # and its integer products

    @classmethod
    def from_folder(cls, folder: Path, placement: Placement) -> "Weights":
        loaders: dict[str, Callable[[], Tensor]] = {}
        for path in weight_files(folder):
            if not path.exists():
                raise ModelError(f"{folder} has no {path.name}. {_REMEDY}")
            try:
                # Read, not mapped: a mapping keeps all that it has served resident, and Windows charges
                # each one the file's whole size.
                file = safe_open(path, "pt", backend="pread")
                loaders |= {name: partial(file.get_tensor, name) for name in file.keys()}  # noqa: SIM118
            except (OSError, SafetensorError) as error:
                raise ModelError(
                    f"{path} is damaged ({first_line(error)}). Delete it and download it again."
                ) from error
        return cls(loaders, placement)

    def __truediv__(self, name: str) -> "Weights":
        return replace(self, prefix=f"{self.prefix}{name}.")

    def __contains__(self, name: str) -> bool:
        return self.prefix + name in self.loaders

    def renamed(self, rules: Mapping[str, str]) -> "Weights":
        """Return the weights with each tensor renamed by the first pattern that matches it."""
        on_disk: dict[str, str] = {}
        for name in self.loaders:
            new = next((re.sub(old, new, name) for old, new in rules.items() if re.match(old, name)), name)
            if on_disk.setdefault(new, name) != name:
                raise ModelError(
                    f"The checkpoint has one tensor twice, as {on_disk[new]} and {name}. {_REMEDY}"
                )
        return replace(
            self, loaders={new: self.loaders[name] for new, name in on_disk.items()}, on_disk=on_disk
        )

    def ignore(self, pattern: str) -> None:
        """Let the tensors that match stay unread, which `check_all_used` would otherwise refuse."""
        self.used.update(filter(re.compile(re.escape(self.prefix) + pattern).match, self.loaders))

    def shape(self, name: str) -> torch.Size:
        return self._read(self.prefix + name).shape

    def count(self, layers: str) -> int:
        """Return how many numbered layers there are under this name."""
        numbered = re.compile(rf"{re.escape(self.prefix + layers)}\.([0-9]+)\.")
        return 1 + max((int(match[1]) for match in map(numbered.match, self.loaders) if match), default=0)

    def stored(self, name: str, *shape: int) -> Tensor:
        """Return the tensor as it is on disk, which must have this shape."""
        name = self.prefix + name
        tensor = self._read(name)
        if tensor.shape != shape:
            raise ModelError(
                f"The tensor {self.on_disk.get(name, name)} has shape {list(tensor.shape)} where config.json "
                f"and the other tensors imply {list(shape)}. {_REMEDY}"
            )
        self.used.add(name)
        return tensor

    def _read(self, name: str) -> Tensor:
        if name not in self.loaders:
            raise ModelError(f"The checkpoint lacks the tensor {name}. {_REMEDY}")
        tensor = self.loaders[name]()
        if not tensor.is_floating_point() or tensor.element_size() < 2:
            raise ModelError(
                f"The tensor {self.on_disk.get(name, name)} is quantised ({tensor.dtype}). "
                "Use the checkpoint that this one was made from."
            )
        return tensor

    def parameter(self, name: str, *shape: int) -> nn.Parameter:
        return constant(self.stored(name, *shape), self.placement)

    def linear(self, inputs: int, outputs: Mapping[str, int], bias: bool = False) -> nn.Module:
        """Return one layer that computes the named stored layers side by side."""
        parts = [self.stored(f"{name}.weight", rows, inputs) for name, rows in outputs.items()]
        weight = torch.cat(parts) if len(parts) > 1 else parts[0]
        biases = [self.stored(f"{name}.bias", rows) for name, rows in outputs.items() if bias]
        joined = torch.cat(biases) if bias else None
        return make_linear(weight, joined, self.placement, self.quantise, self.integers)

    def convolution(self, *shape: int, bias: bool = False) -> nn.Module:
        """Return the convolution of this shape as a linear layer, which takes each patch flattened."""
        kernel = self.stored("weight", *shape).flatten(1)
        return make_linear(kernel, self.stored("bias", shape[0]) if bias else None, self.placement)

    def layers(self, count: int, build: Callable[["Weights", int], nn.Module]) -> nn.ModuleList:
        """Build the numbered layers under this prefix, in parallel because packing takes one core."""
        if self.placement.device.type == "mps":  # torch crashes if two threads use it at once
            return nn.ModuleList(build(self / str(index), index) for index in range(count))
        with ThreadPoolExecutor(min(torch.get_num_threads(), _MOST_THREADS)) as pool:
            return nn.ModuleList(pool.map(lambda index: build(self / str(index), index), range(count)))

    def check_all_used(self) -> None:
        if unused := sorted(self.loaders.keys() - self.used):
            raise ModelError(
                f"The checkpoint has {len(unused)} tensor(s) that this model has no place for, "
                f"first {self.on_disk.get(unused[0], unused[0])}. {_REMEDY}"
            )

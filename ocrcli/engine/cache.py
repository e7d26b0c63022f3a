"""The KV cache: one allocation, written by position."""

import mmap

import torch
from torch import Tensor

from ocrcli.engine.device import Placement
from ocrcli.engine.interfaces import DecoderConfig


def bytes_per_token(config: DecoderConfig, dtype: torch.dtype) -> int:
    return config.layers * 2 * config.kv_heads * config.head_dim * dtype.itemsize


class KVCache:
    """Room for `budget` tokens, seen as `layers`: [layers, rows, 2 * kv_heads, width, head_dim].

    Rows in use are always 0 to len(lengths) - 1, so that a batch is a slice and not a copy.
    What lies past a row's length is masked but still multiplied, so it must be finite.
    """

    def __init__(self, config: DecoderConfig, placement: Placement, budget: int) -> None:
        self.config = config
        self.budget = budget
        self.lengths: list[int] = []
        # One token more, where a graph's padding is written.
        memory = _zeros((budget + 1) * bytes_per_token(config, placement.dtype), placement)
        self.slots = memory.view(config.layers, -1, config.head_dim)
        self._memory = memory.view(config.layers, -1)
        self.layers = self._view(width=1)

    @property
    def width(self) -> int:
        return self.layers.shape[3]

    def add_row(self) -> int:
        self.lengths.append(0)
        return len(self.lengths) - 1

    def remove_row(self, row: int) -> None:
        """Remove a row, and move the last one into its place."""
        last, length = len(self.lengths) - 1, self.lengths.pop()
        if row != last:
            self.lengths[row] = length
            self.layers[:, row, :, :length] = self.layers[:, last, :, :length]

    def clean_row(self, row: int) -> None:
        """Wipe a row that may hold NaN, which would spoil every later sequence that is given it."""
        self.layers[:, row].zero_()

    def set_width(self, width: int) -> None:
        if width == self.width:
            return
        layers = self._view(width)
        if self.lengths:
            live = (slice(len(self.lengths)), slice(None), slice(max(self.lengths)))
            # The two views overlap, so the tokens go through a copy, one layer's worth at a time.
            for old, new in zip(self.layers, layers, strict=True):
                new[live] = old[live].clone()
        self.layers = layers

    def _view(self, width: int) -> Tensor:
        shape = torch.Size([self.budget // width, 2 * self.config.kv_heads, width, self.config.head_dim])
        return self._memory[:, : shape.numel()].unflatten(1, shape)


def _zeros(size: int, placement: Placement) -> Tensor:
    if placement.device.type == "cpu":
        # The system zeroes these pages when they are first touched, so rows never used cost nothing.
        return torch.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), dtype=placement.dtype)
    return torch.zeros(size // placement.dtype.itemsize, dtype=placement.dtype, device=placement.device)

"""The KV cache: one allocation, written by position."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ocrcli.engine.cpu import huge_pages
from ocrcli.engine.device import Placement, upload_integers
from ocrcli.engine.interfaces import DecoderConfig


def bytes_per_token(config: DecoderConfig, dtype: torch.dtype) -> int:
    return config.layers * 2 * config.kv_heads * config.head_dim * dtype.itemsize


class KVCache:
    """Room for `budget` tokens, seen as `layers`: [layers, rows, 2 * kv_heads, width, head_dim].

    What lies past a row's length is masked but still multiplied, so it must be finite.
    """

    def __init__(self, config: DecoderConfig, placement: Placement, budget: int) -> None:
        self.config = config
        self.budget = budget
        # One token more, where a graph's padding is written.
        memory = _zeros((budget + 1) * bytes_per_token(config, placement.dtype), placement)
        self.slots = memory.view(config.layers, -1, config.head_dim)
        self._memory = memory.view(config.layers, -1)
        self.layers = self._view(width=1)

    @property
    def width(self) -> int:
        return self.layers.shape[3]

    def clean_row(self, row: int) -> None:
        """Wipe a row that may hold NaN, which would spoil every later sequence that is given it."""
        self.layers[:, row].zero_()

    def set_width(self, width: int, rows: Sequence[int] = (), length: int = 0) -> None:
        """Lay the rows out anew. The given ones keep `length` tokens, and become rows 0, 1 and so on."""
        layers = self._view(width)
        if rows:
            kept, length = upload_integers(rows, layers.device), min(length, self.width)
            # The two views overlap, so the tokens go through a copy, one layer's worth at a time.
            for old, new in zip(
                self.layers[..., :length, :], layers[:, : len(rows), :, :length], strict=True
            ):
                new.copy_(old[kept])
        self.layers = layers

    def _view(self, width: int) -> Tensor:
        shape = torch.Size([self.budget // width, 2 * self.config.kv_heads, width, self.config.head_dim])
        return self._memory[:, : shape.numel()].unflatten(1, shape)


def _zeros(size: int, placement: Placement) -> Tensor:
    if placement.device.type == "cpu":
        return huge_pages.fresh(size).view(placement.dtype)  # so rows never used cost nothing
    return torch.zeros(size // placement.dtype.itemsize, dtype=placement.dtype, device=placement.device)

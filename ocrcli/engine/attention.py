"""Attention over the cache. Each object serves the layers of one forward pass, of [1, tokens] in all."""

from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from ocrcli.engine import cpu
from ocrcli.engine.cache import KVCache
from ocrcli.engine.device import upload_integers
from ocrcli.engine.interfaces import Attention


class RowFeed(NamedTuple):
    """What one row feeds to a step: its newest token, and then its draft."""

    row: int
    cached: int  # tokens that the row holds already
    position: int  # of the first token, for RoPE
    tokens: list[int]


def prompt_attention(cache: KVCache, row: int, tokens: int) -> Attention:
    """Return the attention for a prompt, which fills one empty row."""
    if cpu.supports(cache.layers):
        return KernelAttention(cache, [RowFeed(row, 0, 0, [0] * tokens)])
    return CausalAttention(cache, row)


def step_attention(cache: KVCache, feeds: list[RowFeed]) -> Attention:
    return (KernelAttention if cpu.supports(cache.layers) else MaskedAttention)(cache, feeds)


class KernelAttention:
    """Attention by our CPU kernel, in which each row reads only the keys that it has."""

    def __init__(self, cache: KVCache, feeds: list[RowFeed]) -> None:
        assert all(feed.cached + len(feed.tokens) <= cache.width for feed in feeds)
        self._layers = cache.layers.unbind()
        firsts = accumulate((len(feed.tokens) for feed in feeds), initial=0)
        row_step = cache.layers.stride(1)
        self._runs = torch.tensor(
            [(next(firsts), len(feed.tokens), feed.row * row_step, feed.cached + 1) for feed in feeds]
        )

    def __call__(self, layer: int, queries: Tensor, keys_values: Tensor) -> Tensor:
        return cpu.attend(queries, keys_values, self._layers[layer], self._runs, causal=True)


class CausalAttention:
    """Attention over one prompt, by torch's ops."""

    def __init__(self, cache: KVCache, row: int) -> None:
        self._cache = cache
        self._row = row

    def __call__(self, layer: int, queries: Tensor, keys_values: Tensor) -> Tensor:
        config = self._cache.config
        keys_values = keys_values.transpose(1, 2)
        self._cache.layers[layer, self._row, :, : queries.shape[1]] = keys_values[0]
        # Copied out to the query heads, because with `enable_gqa` CUDA's float32 kernel is the slow one.
        keys, values = keys_values.repeat_interleave(config.heads // config.kv_heads, dim=1).chunk(2, dim=1)
        attended = scaled_dot_product_attention(queries.transpose(1, 2), keys, values, is_causal=True)
        return attended.transpose(1, 2).flatten(2)


class MaskedAttention:
    """A step's attention where we have no kernel. Every row pays for the longest row and longest draft."""

    def __init__(self, cache: KVCache, feeds: list[RowFeed]) -> None:
        config, device = cache.config, cache.layers.device
        rows, tokens = 1 + max(feed.row for feed in feeds), max(len(feed.tokens) for feed in feeds)
        span = max(feed.cached + len(feed.tokens) for feed in feeds)
        # Sliced once for all layers: on a CPU, small ops inside the loop over layers add up.
        live = cache.layers[:, :rows, :, :span]
        self._by_position = live.transpose(2, 3).unbind()
        self._keys, self._values = (half.unbind() for half in live.chunk(2, dim=2))
        self._grid = (rows, tokens, config.kv_heads, -1)

        entries = [
            (feed.row, feed.cached + offset, feed.row * tokens + offset)
            for feed in feeds
            for offset in range(len(feed.tokens))
        ]
        self._rows, self._places, self._cells = upload_integers(entries, device).unbind(1)
        # A cell of the grid that no token fills repeats the first token, and its result is dropped.
        self._fillers = self._cells.new_zeros(rows * tokens)
        self._fillers[self._cells] = torch.arange(len(entries), device=device)
        self._mask = None
        if any(place < span - 1 for _, place, _ in entries):
            unseen = torch.arange(span, device=device) > self._places[self._fillers].view(rows, 1, tokens, 1)
            mask = live.new_zeros(unseen.shape).masked_fill_(unseen, -torch.inf)
            self._mask = mask.repeat_interleave(config.heads // config.kv_heads, dim=2)

    def __call__(self, layer: int, queries: Tensor, keys_values: Tensor) -> Tensor:
        rows, tokens, kv_heads, _ = self._grid
        self._by_position[layer][self._rows, self._places] = keys_values[0]
        # Query heads that share a key head go on the query axis, so that each key is read once.
        grouped = queries[0, self._fillers].view(self._grid).transpose(1, 2)
        grouped = grouped.reshape(rows, kv_heads, -1, queries.shape[3])
        attended = scaled_dot_product_attention(grouped, self._keys[layer], self._values[layer], self._mask)
        cells = attended.reshape(rows, kv_heads, tokens, -1).transpose(1, 2).reshape(1, rows * tokens, -1)
        return cells[:, self._cells]

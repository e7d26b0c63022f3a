"""Attention over the cache. Each object serves the layers of one forward pass, of [1, tokens] in all."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from ocrcli.engine import cpu
from ocrcli.engine.cache import KVCache
from ocrcli.engine.device import upload, upload_integers
from ocrcli.engine.gpu.varlen import Runs
from ocrcli.engine.interfaces import Attention

_SPAN_STEP = 256  # keys. MPS compiles and keeps a graph for each shape, so they must not grow with every step


class RowFeed(NamedTuple):
    """What one row feeds to a step: its newest token, and then its draft."""

    row: int
    cached: int  # tokens that the row holds already
    position: int  # of the first token, for RoPE
    tokens: list[int]  # for graphs, -n stands for the nth last choice of the step before, which is unread


def prompt_attention(cache: KVCache, rows: list[int], lengths: list[int]) -> Attention:
    """Return the attention for prompts that lie end to end, each of which fills an empty row."""
    if cpu.supports(cache.layers):
        return KernelAttention(
            cache, [RowFeed(row, 0, 0, [0] * n) for row, n in zip(rows, lengths, strict=True)]
        )
    return CausalAttention(cache, rows, lengths)


def step_attention(cache: KVCache, feeds: list[RowFeed]) -> Attention:
    return (KernelAttention if cpu.supports(cache.layers) else MaskedAttention)(cache, feeds)


class KernelAttention:
    """Attention by our CPU kernel, in which each row reads only the keys that it has."""

    def __init__(self, cache: KVCache, feeds: list[RowFeed]) -> None:
        assert all(feed.cached + len(feed.tokens) <= cache.width for feed in feeds)
        self.layers = cache.layers
        firsts = accumulate((len(feed.tokens) for feed in feeds), initial=0)
        row_step = cache.layers.stride(1)
        self.runs = torch.tensor(
            [(next(firsts), len(feed.tokens), feed.row * row_step, feed.cached + 1) for feed in feeds]
        )

    def __call__(self, layer: int, queries: Tensor, keys_values: Tensor) -> Tensor:
        return cpu.attend(queries, keys_values, self.layers[layer], self.runs, causal=True)


class CausalAttention:
    """Attention within each of several prompts, by torch's ops."""

    def __init__(self, cache: KVCache, rows: list[int], lengths: list[int]) -> None:
        device = cache.layers.device
        self._by_position = cache.layers.transpose(2, 3).unbind()
        entries = np.stack([np.repeat(rows, lengths), np.concatenate([np.arange(n) for n in lengths])])
        self._targets = upload(torch.from_numpy(entries), device).unbind()
        self._runs = Runs(lengths, causal=True, device=device)

    def __call__(self, layer: int, queries: Tensor, keys_values: Tensor) -> Tensor:
        queries, keys_values = queries[0], keys_values[0]
        self._by_position[layer].index_put_(self._targets, keys_values)
        keys, values = keys_values.chunk(2, dim=1)
        if (attended := self._runs.attend(queries, keys, values)) is None:
            attended = self._runs.attend_each(queries, keys, values)
        return attended.reshape(1, queries.shape[0], -1)


class MaskedAttention:
    """A step's attention where we have no kernel. Every row pays for the longest row and longest draft."""

    def __init__(self, cache: KVCache, feeds: list[RowFeed]) -> None:
        config, device = cache.config, cache.layers.device
        rows, tokens = 1 + max(feed.row for feed in feeds), max(len(feed.tokens) for feed in feeds)
        span = max(feed.cached + len(feed.tokens) for feed in feeds)
        if device.type != "cpu":
            span = min(-(-span // _SPAN_STEP) * _SPAN_STEP, cache.width)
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

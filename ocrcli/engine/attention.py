"""Attention over the cache. Each object serves the layers of one forward pass, of [1, tokens] in all."""

from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from ocrcli.engine import cpu
from ocrcli.engine.cache import KVCache
from ocrcli.engine.transfer import upload_integers
from ocrcli.models.decoder import Attention


class Share(NamedTuple):
    """One row's part in a step: its newest token, and then its draft."""

    row: int
    cached: int  # tokens that the row holds already
    position: int  # of the first token, for RoPE
    tokens: list[int]


def prompt_attention(cache: KVCache, row: int, tokens: int) -> Attention:
    """Fills one empty row."""
    if cpu.serves(cache.layers):
        return KernelAttention(cache, [Share(row, 0, 0, [0] * tokens)])
    return CausalAttention(cache, row)


def step_attention(cache: KVCache, shares: list[Share]) -> Attention:
    return (KernelAttention if cpu.serves(cache.layers) else MaskedAttention)(cache, shares)


class KernelAttention:
    """Each row reads only the keys that it has."""

    def __init__(self, cache: KVCache, shares: list[Share]) -> None:
        assert all(share.cached + len(share.tokens) <= cache.width for share in shares)
        self._layers = cache.layers.unbind()
        firsts, row_step = (
            accumulate((len(share.tokens) for share in shares), initial=0),
            cache.layers.stride(1),
        )
        self._runs = torch.tensor(
            [(next(firsts), len(share.tokens), share.row * row_step, share.cached + 1) for share in shares]
        )

    def __call__(self, layer: int, queries: Tensor, keys_values: Tensor) -> Tensor:
        return cpu.attend(queries, keys_values, self._layers[layer], self._runs, causal=True)


class CausalAttention:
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
    """For devices with no kernel of ours. Every row pays for the longest row and the longest draft."""

    def __init__(self, cache: KVCache, shares: list[Share]) -> None:
        config, device = cache.config, cache.layers.device
        rows, tokens = 1 + max(share.row for share in shares), max(len(share.tokens) for share in shares)
        span = max(share.cached + len(share.tokens) for share in shares)
        # Sliced once for all layers: on a CPU, small ops inside the loop over layers add up.
        live = cache.layers[:, :rows, :, :span]
        self._by_position = live.transpose(2, 3).unbind()
        self._keys, self._values = (half.unbind() for half in live.chunk(2, dim=2))
        self._grid = (rows, tokens, config.kv_heads, -1)

        entries = [
            (share.row, share.cached + offset, share.row * tokens + offset)
            for share in shares
            for offset in range(len(share.tokens))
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

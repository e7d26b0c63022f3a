"""Attention over the cache. Each object serves the layers of one forward pass."""

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from ocrcli.engine.cache import KVCache


class PromptAttention:
    """Fills one empty row."""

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


class StepAttention:
    """Adds the same number of tokens to every row in use."""

    def __init__(self, cache: KVCache, tokens: int) -> None:
        config, device = cache.config, cache.layers.device
        span = max(cache.lengths) + tokens
        # Sliced once for all layers: on a CPU, small ops inside the loop over layers add up.
        live = cache.layers[:, : len(cache.lengths), :, :span]
        self._by_position = live.transpose(2, 3).unbind()
        self._keys, self._values = (half.unbind() for half in live.chunk(2, dim=2))
        self._kv_heads = config.kv_heads

        places = (torch.tensor(cache.lengths)[:, None] + torch.arange(tokens)).to(device)
        self._places = places[:, :, None, None].expand(-1, -1, 2 * config.kv_heads, config.head_dim)
        self._mask = None
        if tokens > 1 or min(cache.lengths) < max(cache.lengths):
            unseen = torch.arange(span, device=device) > places[:, None, :, None]
            mask = live.new_zeros(unseen.shape).masked_fill_(unseen, -torch.inf)
            self._mask = mask.repeat_interleave(config.heads // config.kv_heads, dim=2)

    def __call__(self, layer: int, queries: Tensor, keys_values: Tensor) -> Tensor:
        rows, tokens, _, head_dim = queries.shape
        self._by_position[layer].scatter_(1, self._places, keys_values)
        # Query heads that share a key head go on the query axis, so that each key is read once.
        grouped = queries.view(rows, tokens, self._kv_heads, -1).transpose(1, 2)
        grouped = grouped.reshape(rows, self._kv_heads, -1, head_dim)
        attended = scaled_dot_product_attention(grouped, self._keys[layer], self._values[layer], self._mask)
        return attended.reshape(rows, self._kv_heads, tokens, -1).transpose(1, 2).reshape(rows, tokens, -1)

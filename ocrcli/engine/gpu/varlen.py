"""Attention within each of many runs of tokens that lie end to end, in one launch of a kernel of torch's.

torch has no public call for this on every card and in float32. So its two private ones are used, and each
is first compared with its public attention, at the sizes that it is wanted for.
"""

from collections.abc import Callable
from functools import cache, cached_property
from itertools import accumulate

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from ocrcli.engine.device import upload
from ocrcli.engine.gpu.self_test import require_close
from ocrcli.engine.memory import is_out_of_memory

_TRIAL_LENGTHS = [150, 1, 37, 70]  # within a kernel's block of tokens, and over several


class Runs:
    """The runs of one forward pass, whose layers all attend through it."""

    def __init__(self, lengths: list[int], causal: bool, device: torch.device) -> None:
        self.lengths = lengths
        self.longest = max(lengths)
        self.causal = causal
        self._device = device

    @cached_property
    def bounds(self) -> Tensor:
        return upload(torch.tensor([0, *accumulate(self.lengths)], dtype=torch.int32), self._device)

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor | None:
        """Attend with [tokens, heads, head_dim] of each, or return None if the device has no sound kernel."""
        kernel = find_kernel(self._device, queries.dtype, queries.shape[1], *keys.shape[1:], self.causal)
        return kernel(queries, keys, values, self) if kernel else None

    def attend_each(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """Return the same by torch's public attention, with a call for each run."""
        parts = (queries, *_for_each_query_head(queries, keys, values))
        runs = zip(*(part.transpose(0, 1)[None].split(self.lengths, dim=2) for part in parts), strict=True)
        attended = [
            scaled_dot_product_attention(q, k, v, is_causal=self.causal)[0].transpose(0, 1)
            for q, k, v in runs
        ]
        return torch.cat(attended)


Kernel = Callable[[Tensor, Tensor, Tensor, Runs], Tensor]


def _flash(queries: Tensor, keys: Tensor, values: Tensor, runs: Runs) -> Tensor:
    """FlashAttention, which needs 16-bit numbers and a card of compute capability 8 or more."""
    sizes = (runs.bounds, runs.bounds, runs.longest, runs.longest)
    return torch.ops.aten._flash_attention_forward(queries, keys, values, *sizes, 0.0, runs.causal, False)[0]


def _efficient(queries: Tensor, keys: Tensor, values: Tensor, runs: Runs) -> Tensor:
    """Memory-efficient attention, which is slower and runs on any card."""
    parts = (part[None] for part in (queries, *_for_each_query_head(queries, keys, values)))
    sizes = (runs.bounds, runs.bounds, runs.longest, runs.longest)
    return torch.ops.aten._efficient_attention_forward(*parts, None, *sizes, 0.0, int(runs.causal))[0][0]


def _for_each_query_head(queries: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    """Copy keys and values out to the query heads. With `enable_gqa`, CUDA's float32 kernel is slow."""
    if (sharing := queries.shape[1] // keys.shape[1]) == 1:
        return keys, values
    return keys.repeat_interleave(sharing, dim=1), values.repeat_interleave(sharing, dim=1)


@cache
def find_kernel(
    device: torch.device, dtype: torch.dtype, heads: int, kv_heads: int, head_dim: int, causal: bool
) -> Kernel | None:
    """Return the fastest kernel that runs here, is right, and keeps one run's overflow from the others."""
    runs, spoilt = Runs(_TRIAL_LENGTHS, causal, device), _TRIAL_LENGTHS[-1]
    shape = (sum(_TRIAL_LENGTHS), heads + 2 * kv_heads, head_dim)
    noise = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    noise[-spoilt:] = torch.nan
    parts = noise.to(device, dtype).split([heads, kv_heads, kv_heads], dim=1)
    queries, keys, values = parts
    for kernel in (_flash, _efficient):
        try:
            found = kernel(queries, keys, values, runs)
            require_close("packed attention", found[:-spoilt], runs.attend_each(*parts)[:-spoilt])
        except Exception as error:
            if is_out_of_memory(error):
                raise
        else:
            return kernel
    return None

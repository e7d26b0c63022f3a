"""A decode step's attention, with every length and address read on the device.

So one graph serves all lengths and cache widths, and a row reads only the keys that it has.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from ocrcli.engine.cache import KVCache

_MOST_SPLITS = 32  # of one row's keys. `join_shares` holds them all at once
_PROGRAMS = 256  # to aim for: two for each multiprocessor of the largest cards
_SMALLEST_DOT = 16  # rows or columns, below which Triton's `dot` does not compile
# Keys taken at once, and warps. Only in bfloat16 is `dot` sure to run on tensor cores. Without them it holds
# its operands in registers, and a larger block or fewer warps would spill those to memory.
_ON_TENSOR_CORES, _ON_PLAIN_CORES = (64, 4), (16, 8)


class DeviceAttention:
    """Attention in which each token has its own row and place. Place -1 is padding, and touches no row."""

    def __init__(self, cache: KVCache, rows: Tensor, places: Tensor, widths: Tensor) -> None:
        heads = torch.arange(2 * cache.config.kv_heads, device=rows.device)
        self._slots = cache.slots
        self._starts = (rows[:, None] * len(heads) + heads) * widths[:, None]
        spare = cache.budget * len(heads) + heads
        self._targets = torch.where(places[:, None] < 0, spare, self._starts + places[:, None]).flatten()
        self._lengths = places + 1

    def __call__(self, layer: int, queries: Tensor, keys_values: Tensor) -> Tensor:
        slots = self._slots[layer]
        slots.index_copy_(0, self._targets, keys_values.flatten(0, 2))
        return attend(queries[0], slots, self._starts, self._lengths).flatten(1)[None]


def attend(queries: Tensor, slots: Tensor, starts: Tensor, lengths: Tensor) -> Tensor:
    """Return [tokens, heads, size]. `starts`, [tokens, 2 * kv_heads], has each head's first slot."""
    (tokens, heads, size), kv_heads = queries.shape, starts.shape[1] // 2
    # A few rows would leave most of the card idle, so their keys are shared out between programs.
    splits = min(max(_PROGRAMS // (tokens * kv_heads), 1), _MOST_SPLITS)
    partial = queries.new_empty((tokens, heads, splits, size), dtype=torch.float32)
    log_totals = queries.new_empty((tokens, heads, splits), dtype=torch.float32)
    result = queries.new_empty((tokens, heads, size))
    padded = max(triton.next_power_of_2(size), _SMALLEST_DOT)
    block, warps = _ON_TENSOR_CORES if slots.dtype == torch.bfloat16 else _ON_PLAIN_CORES
    attend_share[tokens, kv_heads, splits](
        queries,
        slots,
        starts,
        lengths,
        partial,
        log_totals,
        queries.stride(0),
        size**-0.5,
        SHARING=heads // kv_heads,
        SIZE=size,
        PADDED_SHARING=max(triton.next_power_of_2(heads // kv_heads), _SMALLEST_DOT),
        PADDED_SIZE=padded,
        BLOCK=block,
        num_warps=warps,
    )
    join_shares[(tokens * heads,)](
        partial, log_totals, result, splits, SIZE=size, PADDED_SIZE=padded, MOST_SPLITS=_MOST_SPLITS
    )
    return result


@triton.jit
def attend_share(
    queries: tl.tensor,
    slots: tl.tensor,
    starts: tl.tensor,
    lengths: tl.tensor,
    partial: tl.tensor,
    log_totals: tl.tensor,
    token_step: tl.tensor,
    scale: tl.tensor,
    SHARING: tl.constexpr,
    SIZE: tl.constexpr,
    PADDED_SHARING: tl.constexpr,
    PADDED_SIZE: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Attend with one token's queries that share a key head, over one share of its keys."""
    token, kv_head, split = tl.program_id(0), tl.program_id(1), tl.program_id(2)
    kv_heads, splits = tl.num_programs(1), tl.num_programs(2)
    members, numbers = tl.arange(0, PADDED_SHARING), tl.arange(0, PADDED_SIZE)[None, :]
    heads = kv_head * SHARING + members
    is_query = (members[:, None] < SHARING) & (numbers < SIZE)
    group = tl.load(queries + token * token_step + heads[:, None] * SIZE + numbers, is_query, 0.0)
    first_key = tl.load(starts + 2 * token * kv_heads + kv_head)
    first_value = tl.load(starts + (2 * token + 1) * kv_heads + kv_head)

    length = tl.load(lengths + token).to(tl.int32)
    share = tl.cdiv(length, splits * BLOCK) * BLOCK
    start = split * share
    end = tl.minimum(start + share, length)
    highest = tl.full([PADDED_SHARING], -1e30, tl.float32)
    total = tl.zeros([PADDED_SHARING], tl.float32)
    sums = tl.zeros([PADDED_SHARING, PADDED_SIZE], tl.float32)
    while start < end:
        places = start + tl.arange(0, BLOCK)
        is_key = (places[:, None] < end) & (numbers < SIZE)
        keys = tl.load(slots + (first_key + places[:, None]) * SIZE + numbers, is_key, 0.0)
        values = tl.load(slots + (first_value + places[:, None]) * SIZE + numbers, is_key, 0.0)
        scores = tl.dot(group, tl.trans(keys), input_precision="ieee") * scale
        scores = tl.where(places[None, :] < end, scores, float("-inf"))
        raised = tl.maximum(highest, tl.max(scores, 1))
        weights, kept = tl.exp(scores - raised[:, None]), tl.exp(highest - raised)
        sums = sums * kept[:, None] + tl.dot(weights.to(values.dtype), values, input_precision="ieee")
        total = total * kept + tl.sum(weights, 1)
        highest = raised
        start += BLOCK

    total = tl.where(total == 0, 1.0, total)  # a share with no keys gives zeros, and next to no weight
    targets = (token * kv_heads * SHARING + heads) * splits + split
    tl.store(partial + targets[:, None] * SIZE + numbers, sums / total[:, None], is_query)
    tl.store(log_totals + targets, highest + tl.log(total), members < SHARING)


@triton.jit(do_not_specialize=["splits"])
def join_shares(
    partial: tl.tensor,
    log_totals: tl.tensor,
    result: tl.tensor,
    splits: tl.tensor,
    SIZE: tl.constexpr,
    PADDED_SIZE: tl.constexpr,
    MOST_SPLITS: tl.constexpr,
) -> None:
    query, shares, numbers = tl.program_id(0), tl.arange(0, MOST_SPLITS), tl.arange(0, PADDED_SIZE)
    sources = query * splits + shares
    logs = tl.load(log_totals + sources, shares < splits, float("-inf"))
    weights = tl.exp(logs - tl.max(logs, 0))
    is_number = (shares[:, None] < splits) & (numbers[None, :] < SIZE)
    parts = tl.load(partial + sources[:, None] * SIZE + numbers[None, :], is_number, 0.0)
    joined = tl.sum(parts * weights[:, None], 0) / tl.sum(weights, 0)
    tl.store(result + query * SIZE + numbers, joined, numbers < SIZE)

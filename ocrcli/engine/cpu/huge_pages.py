"""Memory for weights and the KV cache, in 2 MB pages where Linux allows it, which fill and read faster."""

import mmap
from contextlib import suppress
from threading import Lock

import torch
from torch import Tensor

_CHUNK_BYTES = 2**26  # many layers share one, since most are smaller than a page. It is freed with the last
_CACHE_LINE = 64

_lock = Lock()  # layers are built on several threads
_unused = torch.empty(0, dtype=torch.uint8)


def fresh(size: int) -> Tensor:
    """Return `size` bytes. The system zeroes a page when it is first touched, so unused ones cost nothing."""
    memory = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    with suppress(AttributeError, OSError):  # a system without huge pages
        memory.madvise(mmap.MADV_HUGEPAGE)
    return torch.frombuffer(memory, dtype=torch.uint8)


def zeros(size: int) -> Tensor:
    """Return `size` bytes of a chunk that other layers share."""
    global _unused
    size += -size % _CACHE_LINE
    with _lock:
        if size > len(_unused):
            _unused = fresh(max(size, _CHUNK_BYTES))
        taken, _unused = _unused[:size], _unused[size:]
    return taken

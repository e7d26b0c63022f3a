"""Memory for weights, in 2 MB pages where Linux allows it. They fill faster, and are read faster."""

import mmap
from contextlib import suppress
from threading import Lock

import torch
from torch import Tensor

_CHUNK_BYTES = 2**26  # many layers share one, since most are smaller than a page. It is freed with the last
_CACHE_LINE = 64

_lock = Lock()  # layers are built on several threads
_unused = torch.empty(0, dtype=torch.uint8)


def zeros(size: int) -> Tensor:
    """Return `size` bytes. The rest of their chunk costs nothing until it is handed out."""
    global _unused
    size += -size % _CACHE_LINE
    with _lock:
        if size > len(_unused):
            chunk = mmap.mmap(-1, max(size, _CHUNK_BYTES), access=mmap.ACCESS_COPY)
            with suppress(OSError):  # a kernel without huge pages
                chunk.madvise(mmap.MADV_HUGEPAGE)
            _unused = torch.frombuffer(chunk, dtype=torch.uint8)
        taken, _unused = _unused[:size], _unused[size:]
    return taken

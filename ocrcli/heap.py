"""glibc keeps the holes that large, short-lived buffers leave in the heap, until it is asked for them."""

import ctypes
import sys

_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def trim_heap() -> None:
    if _TRIM:
        _TRIM(0)

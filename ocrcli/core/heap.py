"""Returns freed memory to the system. glibc keeps what large, short-lived buffers leave until asked."""

import ctypes
import sys

_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def trim_heap() -> None:
    if _TRIM:
        _TRIM(0)

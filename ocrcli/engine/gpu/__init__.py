"""Our Triton kernels, and CUDA graphs over them. Only this file may be imported where Triton is missing."""

import threading
from functools import cache

from ocrcli.core.errors import first_line
from ocrcli.engine.device import Placement

# Layers are built on several threads, and Triton must not start on two at once.
_SELF_TEST_LOCK = threading.Lock()


def supports(placement: Placement) -> bool:
    with _SELF_TEST_LOCK:
        return placement.device.type == "cuda" and why_unavailable(placement) is None


@cache
def why_unavailable(placement: Placement) -> str | None:
    """Return why the kernels cannot be used, or None. Triton needs a C compiler, and is not on Windows."""
    try:
        from ocrcli.engine.gpu.self_test import check_kernels

        check_kernels(placement)
    except Exception as error:
        return first_line(error)
    return None

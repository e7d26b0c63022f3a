"""Our Triton kernels, and CUDA graphs over them. Only this file may be imported where Triton is missing."""

import threading
from functools import cache

from ocrcli.engine.device import Placement
from ocrcli.errors import first_line

# Layers are built on several threads, and Triton must not start on two at once.
_ONE_TRIAL = threading.Lock()


def serves(placement: Placement) -> bool:
    with _ONE_TRIAL:
        return placement.device.type == "cuda" and fault(placement) is None


@cache
def fault(placement: Placement) -> str | None:
    """Why the kernels cannot be used. Triton needs a C compiler when it runs, and Windows has no Triton."""
    try:
        from ocrcli.engine.gpu.trial import try_kernels

        try_kernels(placement)
    except Exception as error:
        return first_line(error)
    return None

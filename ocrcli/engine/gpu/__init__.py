"""Kernels for CUDA, and graphs over them. The modules `attention`, `experts` and `graphs` need Triton."""

import threading
from functools import cache
from typing import Literal

from ocrcli.core.errors import first_line
from ocrcli.engine.device import Placement

# Layers are built on several threads, and Triton must not start on two at once.
_SELF_TEST_LOCK = threading.Lock()


def supports(placement: Placement) -> bool:
    """Return whether a layer's experts can run through our kernel."""
    with _SELF_TEST_LOCK:
        return placement.device.type == "cuda" and _fault("experts", placement) is None


def why_unavailable(placement: Placement, has_experts: bool = False) -> str | None:
    """Return why a decoder can have no graphs, or None. Triton needs a C compiler, and is not on Windows."""
    return _fault("attention", placement) or (_fault("experts", placement) if has_experts else None)


@cache
def _fault(kernel: Literal["attention", "experts"], placement: Placement) -> str | None:
    from ocrcli.engine.gpu.self_test import check_attention, check_experts

    try:
        with placement.selected():
            (check_attention if kernel == "attention" else check_experts)(placement)
    except Exception as error:
        return first_line(error)
    return None

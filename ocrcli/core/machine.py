"""The cores and the memory that this process may use. In a container, the usual figures are the host's."""

import math
import os
from contextlib import suppress
from pathlib import Path

import psutil

_CGROUP = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    match _limits("cpu.max") or _limits("cpu/cpu.cfs_quota_us") + _limits("cpu/cpu.cfs_period_us"):
        case [quota, period]:
            return min(cores, math.ceil(quota / period))
    return cores


def free_memory() -> int:
    """Return the free bytes. Passing a container's limit would kill the process without a word."""
    available = psutil.virtual_memory().available
    if limits := _limits("memory.max") or _limits("memory/memory.limit_in_bytes"):
        return min(available, limits[0] - psutil.Process().memory_info().rss)
    return available


def _limits(name: str) -> list[int]:
    """Return the numbers in a control group's file. Where there is no limit, it has "max" or -1."""
    with suppress(OSError):
        return [int(word) for word in (_CGROUP / name).read_text().split() if word.isdigit()]
    return []

"""A stand-in for a GPU, whose tensors have shapes and no numbers, and the clock of its thread."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_flatten, tree_map_only

DEVICE = torch.device("meta")
LAUNCH_SECONDS = 5e-6  # that the CUDA driver is assumed to take for a kernel, on top of torch's own time
_CALIBRATION_OPS = 3000


class StandInDevice(TorchDispatchMode):
    """Inside it, an op on DEVICE costs its thread what a tiny op costs, and a launch. Reads give zeros."""

    def __init__(self) -> None:
        super().__init__()
        self.launches = self.reads = 0
        self._correction = 0.0  # seconds to add to the thread's clock
        self._results: dict[object, Any] = {}
        self._clock = time.CLOCK_THREAD_CPUTIME_ID
        self._interception = self._tiny_op = 0.0
        self._calibrate()

    def seconds(self) -> float:
        """Return the CPU time of the thread that last used the device, as it would be with a GPU."""
        return self.real_seconds() + self._correction

    def real_seconds(self) -> float:
        return time.clock_gettime(self._clock)

    def running(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Return a function that first lets all other work catch up, as if there were cores enough."""

        def run(*arguments: Any) -> Any:
            with self.uncounted():
                self._clock = time.pthread_getcpuclockid(threading.get_ident())
                _wait_for_others()
            with self:
                return function(*arguments)

        return run

    @contextmanager
    def uncounted(self) -> Iterator[None]:
        began = time.thread_time()
        yield
        self._correction -= time.thread_time() - began

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        began, kwargs = time.thread_time(), kwargs or {}
        leaves = tree_flatten((args, kwargs))[0]
        if any(leaf.is_meta if isinstance(leaf, Tensor) else leaf == DEVICE for leaf in leaves):
            result = self._without_arithmetic(op, args, kwargs, leaves)
            first = args[0] if args else None
            is_launch = result is not first or op._schema.is_mutable
            is_launch &= not op.is_view or getattr(result, "dtype", None) != getattr(first, "dtype", None)
            self.launches += is_launch
            self._correction += self._tiny_op + LAUNCH_SECONDS * is_launch
        else:
            started = time.thread_time()
            result = op(*args, **kwargs)
            self._correction += time.thread_time() - started
        self._correction -= time.thread_time() - began + self._interception
        return result

    def _without_arithmetic(self, op: Any, args: Any, kwargs: Any, leaves: list[Any]) -> Any:
        # torch works out many of the shapes in Python, which would take most of the benchmark's time.
        key = (
            op,
            *((x.shape, x.stride(), x.dtype, x.device) if isinstance(x, Tensor) else x for x in leaves),
        )
        if op.is_view or key not in self._results:
            try:
                self._results[key] = op(*args, **kwargs)
            except (NotImplementedError, RuntimeError) as error:
                if "meta tensor" not in str(error):
                    raise
                self.reads += 1
                # A single value is one of transformers' checks, which must pass.
                args = tree_map_only(
                    Tensor, lambda x: torch.full(x.shape, x.numel() == 1, dtype=x.dtype, device="cpu"), args
                )
                return op(*args, **kwargs)
        return self._results[key]

    def _calibrate(self) -> None:
        """Measure what a tiny op costs on a CPU, and what passing through this class adds to it."""

        def seconds_for_op(device: torch.device) -> float:
            x, began = torch.ones(2, device=device), self.seconds()
            for _ in range(_CALIBRATION_OPS):
                x * x
            return (self.seconds() - began) / _CALIBRATION_OPS

        with torch.inference_mode():
            tiny_op = min(seconds_for_op(torch.device("cpu")) for _ in range(5))
            with self:
                interception = min(seconds_for_op(DEVICE) for _ in range(5)) - LAUNCH_SECONDS
        self._tiny_op, self._interception = tiny_op, interception


def _wait_for_others() -> None:
    """Wait until no other thread of this process or of its children has been running, twice in a row."""
    processes = [os.getpid(), *(child.pid for child in psutil.Process().children())]
    own, idle = str(threading.get_native_id()), 0
    while idle < 2:
        time.sleep(0.0005 if idle else 0.002)
        threads = (thread for pid in processes for thread in Path(f"/proc/{pid}/task").glob("*"))
        idle = 0 if any(_is_running(thread) for thread in threads if thread.name != own) else idle + 1


def _is_running(thread: Path) -> bool:
    with suppress(OSError):
        return (thread / "stat").read_text().rpartition(") ")[2][0] in "RD"
    return False

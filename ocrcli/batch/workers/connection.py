"""The way to one running worker. process.py lists the messages that a worker sends."""

import os
import subprocess
import threading
import weakref
from collections import deque
from queue import SimpleQueue
from typing import Any, Protocol

from ocrcli.catalog.checkpoints import Checkpoint
from ocrcli.core.children import ChildProcess
from ocrcli.core.options import Options
from ocrcli.pipeline.tasks import PageTask

Order = PageTask | int  # a page to read, or a conversion that has ended
Message = tuple[Any, ...]  # a name, and then its arguments

_KILL_SECONDS = 5.0  # to wait for a killed process. One that is stuck inside a driver may never end


class Connection(Protocol):
    """None of its methods waits for the worker, which may have hung."""

    def send(self, order: Order) -> None: ...

    def poll(self) -> list[Message]:
        """Return the messages that have arrived. A worker's last is ("died", cause)."""

    def kill(self) -> None: ...


class WorkerProcess:
    """The Connection to a worker that it starts as a child process, on one device."""

    def __init__(
        self, checkpoint: Checkpoint, options: Options, device: str, cores: int, is_alone: bool = False
    ) -> None:
        variables = {} if is_alone else {"OMP_NUM_THREADS": str(cores)}
        if device.startswith("cuda") and not is_alone:
            # Shown every GPU, a worker would take memory on the first as well as on its own.
            device, variables["CUDA_VISIBLE_DEVICES"] = "cuda", _gpu_id(int(device.partition(":")[2] or 0))
        stderr = None if options.verbose else subprocess.DEVNULL
        child = ChildProcess("ocrcli.batch.workers.process", stderr, **variables)
        child.send((checkpoint, options.model_copy(update={"device": device}), cores))
        self._orders: SimpleQueue[Order | None] = SimpleQueue()
        self._messages: deque[Message] = deque()
        threading.Thread(target=_pass_orders, args=(child, self._orders), daemon=True).start()
        threading.Thread(target=_listen, args=(child, self._messages), daemon=True).start()
        self._kill = weakref.finalize(self, _kill, child, self._orders)
        self._kill.atexit = False  # no thread can start then, and ChildProcess sees to it

    def send(self, order: Order) -> None:
        self._orders.put(order)

    def poll(self) -> list[Message]:
        return [self._messages.popleft() for _ in range(len(self._messages))]

    def kill(self) -> None:
        self._kill()


def _gpu_id(index: int) -> str:
    """Return the driver's name for one of the GPUs that this process sees, or "" if there is no such one."""
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return str(index)
    return "".join(visible.split(",")[index : index + 1])


def _pass_orders(child: ChildProcess, orders: SimpleQueue[Order | None]) -> None:
    while (order := orders.get()) is not None:
        child.send(order)


def _listen(child: ChildProcess, messages: deque[Message]) -> None:
    for message in child:
        messages.append(message)
    messages.append(("died", f"exit code {child.kill()}"))


def _kill(child: ChildProcess, orders: SimpleQueue[Order | None]) -> None:
    orders.put(None)
    killing = threading.Thread(target=child.kill, daemon=True)
    killing.start()
    killing.join(_KILL_SECONDS)

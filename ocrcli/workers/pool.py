"""A process for each device, fed from one queue. A dead worker's pages go back into it."""

import os
import pickle
import subprocess
import threading
import weakref
from collections import Counter, deque
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from ocrcli.checkpoints import Checkpoint
from ocrcli.children import start_child
from ocrcli.errors import ModelError, OcrError
from ocrcli.observer import Observer
from ocrcli.options import Options
from ocrcli.tasks import Done, PageRead, PageTask
from ocrcli.workers.serving import FIRST_CAPACITY, Setup

_WAIT_SECONDS = 0.02
# A page that has seen this many workers die may be the cause. It gets a worker to itself, once.
_DEATHS_BEFORE_ALONE = 2
# A worker that dies this often with no page to show for it is not started again, if the fault is its own:
# another is well, or it has died over this many files.
_MOST_FRUITLESS_LIVES = 4
_MOST_FILES = 3


@dataclass(eq=False)
class _Worker:
    device: str
    process: subprocess.Popen[bytes] | None = None  # started for its first page
    tasks: list[PageTask] = field(default_factory=list)
    capacity: int = FIRST_CAPACITY
    deaths: list[Path] = field(default_factory=list)  # since its last page: the file that each came over
    has_read: bool = False  # in this life

    def send(self, message: object) -> None:
        assert self.process and self.process.stdin
        with suppress(OSError):  # its death is told by the end of its output
            pickle.dump(message, self.process.stdin)
            self.process.stdin.flush()

    def stop(self) -> int | None:
        process, self.process, self.tasks, self.capacity = self.process, None, [], FIRST_CAPACITY
        if not (process and process.stdin):
            return None
        process.kill()
        with suppress(OSError):
            process.stdin.close()
        return process.wait()


_Message = tuple[_Worker, subprocess.Popen[bytes], str, tuple[Any, ...]]


class Pool:
    def __init__(
        self, devices: tuple[str, ...], checkpoint: Checkpoint, options: Options, observer: Observer
    ) -> None:
        self._checkpoint = checkpoint
        self._options = options
        self._observer = observer
        self._cores = max((os.cpu_count() or 1) // len(devices), 1)
        self._workers = [_Worker(device) for device in devices]
        self._fit: list[_Worker] = []
        self._messages: SimpleQueue[_Message] = SimpleQueue()
        self._queue: deque[PageTask] = deque()
        self._deaths: Counter[PageTask] = Counter()
        self._done: list[Done] = []
        weakref.finalize(self, _stop_all, self._workers)

    def begin(self, options: Options) -> None:
        self._options = options
        self._fit = [*self._workers]

    @property
    def has_room(self) -> bool:
        return not self._queue

    def add(self, task: PageTask) -> None:
        self._queue.append(task)
        self._hand_out()

    def work(self) -> list[Done]:
        with suppress(Empty):
            worker, process, name, arguments = self._messages.get(timeout=_WAIT_SECONDS)
            if process is worker.process:  # and not one that was stopped
                self._hear(worker, name, arguments)
        self._hand_out()
        done, self._done = self._done, []
        return done

    def end(self) -> None:
        _stop_all([worker for worker in self._workers if worker.tasks])
        self._queue.clear()
        self._deaths.clear()
        self._done.clear()

    def close(self) -> None:
        _stop_all(self._workers)

    def _hand_out(self) -> None:
        while self._queue:
            task = self._queue[0]
            ready = [worker for worker in self._fit if self._can_take(worker, task)]
            if not ready:
                return
            worker = min(ready, key=lambda worker: (len(worker.tasks), worker.process is None))
            if worker.process is None:
                self._start(worker)
            worker.tasks.append(self._queue.popleft())
            worker.send((self._options, task))

    def _can_take(self, worker: _Worker, task: PageTask) -> bool:
        if any(self._deaths[page] >= _DEATHS_BEFORE_ALONE for page in (task, *worker.tasks[:1])):
            return not worker.tasks and len(worker.deaths) == min(len(other.deaths) for other in self._fit)
        return len(worker.tasks) < worker.capacity

    def _start(self, worker: _Worker) -> None:
        device, variables = worker.device, {"OMP_NUM_THREADS": str(self._cores)}
        if device.startswith("cuda"):
            # Shown every GPU, a worker would take memory on the first as well as on its own.
            device, variables["CUDA_VISIBLE_DEVICES"] = "cuda", _gpu_id(int(device.partition(":")[2] or 0))
        printed = None if self._options.verbose else subprocess.DEVNULL
        worker.process = start_child("ocrcli.workers.process", printed, **variables)
        threading.Thread(target=_listen, args=(worker, worker.process, self._messages), daemon=True).start()
        worker.send(Setup(self._checkpoint, self._options.model_copy(update={"device": device}), self._cores))

    def _hear(self, worker: _Worker, name: str, arguments: tuple[Any, ...]) -> None:
        match name:
            case "done":
                task, read = arguments
                worker.tasks.remove(task)
                worker.deaths, worker.has_read = [], True
                self._done.append((task, read))
            case "capacity":
                (worker.capacity,) = arguments
            case "unfit":
                self._retire(worker, arguments[0])
            case "died":
                self._bury(worker)
            case _:
                getattr(self._observer, name)(*arguments)

    def _bury(self, worker: _Worker) -> None:
        tasks, code = worker.tasks, worker.stop()
        death = f"died (exit code {code}), perhaps for lack of memory"
        was_the_page = any(self._deaths[task] >= _DEATHS_BEFORE_ALONE for task in tasks)
        self._deaths.update(tasks)
        if was_the_page:
            self._done.append(
                (tasks[0], PageRead.failure(tasks[0].number, f"each worker that read it {death}", True))
            )
        else:
            self._queue.extendleft(reversed(tasks))
        worker.deaths += [task.path for task in tasks[:1]]
        worker.has_read = False
        is_at_fault = len({*worker.deaths}) >= _MOST_FILES or any(other.has_read for other in self._fit)
        if len(worker.deaths) >= _MOST_FRUITLESS_LIVES and is_at_fault:
            self._retire(worker, ModelError(f"It {death}, again and again. Add -v to see what it prints."))
        else:
            self._observer.warned(f"The worker on {worker.device} {death}. Its pages go to the others.")

    def _retire(self, worker: _Worker, error: OcrError) -> None:
        self._queue.extendleft(reversed(worker.tasks))
        worker.stop()
        self._fit.remove(worker)
        if not self._fit:
            raise type(error)(f"No worker is left. On {worker.device}: {error}")
        self._observer.warned(f"Going on without the worker on {worker.device}: {error}")


def _gpu_id(index: int) -> str:
    """As the driver knows it. An index past those that we were shown gives none."""
    if (shown := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return str(index)
    return "".join(shown.split(",")[index : index + 1])


def _listen(worker: _Worker, process: subprocess.Popen[bytes], messages: SimpleQueue[_Message]) -> None:
    assert process.stdout
    with process.stdout, suppress(EOFError, pickle.UnpicklingError):
        while True:
            name, arguments = pickle.load(process.stdout)
            messages.put((worker, process, name, arguments))
    messages.put((worker, process, "died", ()))


def _stop_all(workers: list[_Worker]) -> None:
    for worker in workers:
        worker.stop()

"""The pool that shares pages among workers, be they this machine's processes or reached through Ray.

Each worker is a process with its own copy of the model. process.py lists the messages that it sends.
"""

import os
import subprocess
import threading
import time
import weakref
from collections import Counter, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from ocrcli.catalog.checkpoints import Checkpoint
from ocrcli.core.children import ChildProcess
from ocrcli.core.errors import ModelError, OcrError
from ocrcli.core.events import Observer
from ocrcli.core.options import Options
from ocrcli.pipeline.tasks import POLL_SECONDS, FinishedPage, PageResult, PageTask

FIRST_CAPACITY = 2  # pages that a worker is sent until it has said how many it can hold
_DEATHS_BEFORE_ALONE = 2  # a page that has seen this many may be their cause, and gets a worker to itself
_MOST_DEATHS = 4  # of one worker, with no page read. Then it is dropped, unless the pages may be to blame
_MOST_BAD_FILES = 3  # a worker that dies over this many files cannot blame them all

Order = PageTask | int  # a page to read, or a conversion that has ended
Message = tuple[Any, ...]  # a name, and then its arguments


class Connection(Protocol):
    """The way to one running worker."""

    def send(self, order: Order) -> None: ...

    def poll(self) -> list[Message]:
        """Return the messages that have arrived. A worker's last is ("died", cause)."""

    def kill(self) -> None: ...


class WorkerProcess:
    """The Connection to a worker that it starts as a child process, on one device."""

    def __init__(self, checkpoint: Checkpoint, options: Options, device: str, cores: int) -> None:
        variables = {"OMP_NUM_THREADS": str(cores)}
        if device.startswith("cuda"):
            # Shown every GPU, a worker would take memory on the first as well as on its own.
            device, variables["CUDA_VISIBLE_DEVICES"] = "cuda", _gpu_id(int(device.partition(":")[2] or 0))
        stderr = None if options.verbose else subprocess.DEVNULL
        self._child = ChildProcess("ocrcli.batch.workers.process", stderr, **variables)
        self._child.send((checkpoint, options.model_copy(update={"device": device}), cores))
        self._messages: deque[Message] = deque()
        threading.Thread(target=_listen, args=(self._child, self._messages), daemon=True).start()
        weakref.finalize(self, self._child.kill)

    def send(self, order: Order) -> None:
        self._child.send(order)

    def poll(self) -> list[Message]:
        return [self._messages.popleft() for _ in range(len(self._messages))]

    def kill(self) -> None:
        self._child.kill()


@dataclass(eq=False)
class Worker:
    """What the pool knows of one worker, across its restarts."""

    location: str  # for messages
    start: Callable[[], Connection]
    connection: Connection | None = None
    tasks: list[PageTask] = field(default_factory=list)
    capacity: int = FIRST_CAPACITY  # in pages. 0 while it waits for a machine to run on
    deaths: list[Path | None] = field(default_factory=list)  # since its last page: the file that it then held
    has_read: bool = False  # since it last died
    is_dropped: bool = False  # for the rest of this conversion

    def stop(self) -> None:
        if self.connection:
            self.connection.kill()
        self.connection, self.tasks, self.capacity = None, [], FIRST_CAPACITY


class Pool:
    """The Executor that feeds workers from one queue. A dead worker's pages go back into it."""

    _ADVICE_ON_DEATHS = "Add -v to see what it prints."

    def __init__(self, workers: list[Worker], options: Options, observer: Observer) -> None:
        self._workers = workers
        self._options = options
        self._observer = observer
        self._queue: deque[PageTask] = deque()
        self._deaths: Counter[PageTask] = Counter()
        self._finished: list[FinishedPage] = []
        self._warnings: set[str] = set()

    @property
    def has_room(self) -> bool:
        return not self._queue

    def add(self, task: PageTask) -> None:
        self._queue.append(task)
        self._hand_out()

    def work(self) -> list[FinishedPage]:
        time.sleep(POLL_SECONDS)
        for worker in self._workers:
            for message in worker.connection.poll() if worker.connection else ():
                if worker.connection:  # or an earlier message stopped it
                    self._handle(worker, message)
        self._hand_out()
        finished, self._finished = self._finished, []
        return finished

    def end(self, conversion: int) -> None:
        def others(tasks: Iterable[PageTask]) -> list[PageTask]:
            return [task for task in tasks if task.conversion != conversion]

        self._queue = deque(others(self._queue))
        self._deaths = Counter(others(self._deaths.elements()))
        self._finished = [page for page in self._finished if page[0].conversion != conversion]
        for worker in self._workers:
            worker.tasks, worker.is_dropped = others(worker.tasks), False
            if worker.connection:
                worker.connection.send(conversion)

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()

    @property
    def _active(self) -> list[Worker]:
        return [worker for worker in self._workers if not worker.is_dropped]

    def _hand_out(self) -> None:
        """Send queued pages to the workers that hold fewest. A worker is started for its first page."""
        while self._queue and (ready := [w for w in self._active if self._can_take(w, self._queue[0])]):
            worker = min(ready, key=lambda worker: (len(worker.tasks), worker.connection is None))
            worker.connection = worker.connection or worker.start()
            worker.tasks.append(task := self._queue.popleft())
            worker.connection.send(task)

    def _can_take(self, worker: Worker, task: PageTask) -> bool:
        if len(worker.tasks) >= worker.capacity:
            return False
        if any(map(self._must_be_alone, (task, *worker.tasks))):
            fewest_deaths = min(len(other.deaths) for other in self._active if other.capacity)
            return not worker.tasks and len(worker.deaths) == fewest_deaths
        return True

    def _must_be_alone(self, task: PageTask) -> bool:
        return self._deaths[task] >= _DEATHS_BEFORE_ALONE

    def _handle(self, worker: Worker, message: Message) -> None:
        match message:
            case "finished", task, _ if task not in worker.tasks:
                pass  # its conversion has ended
            case "finished", task, result:
                worker.tasks.remove(task)
                worker.deaths, worker.has_read = [], True
                self._finished.append((task, result))
            case "capacity", pages:
                worker.capacity = pages
            case "unfit", error:
                self._drop(worker, error)
            case "died", cause:
                self._handle_death(worker, f"died ({cause}), perhaps for lack of memory")
            case "warned", warning:
                if warning not in self._warnings:  # each worker meets the same trouble
                    self._warnings.add(warning)
                    self._observer.warned(warning)
            case event, *arguments:
                getattr(self._observer, event)(*arguments)

    def _handle_death(self, worker: Worker, died: str) -> None:
        tasks = worker.tasks
        worker.stop()
        if any(map(self._must_be_alone, tasks)):
            reason = f"each worker that read it {died}"
            failure = PageResult.failure(tasks[0].number, reason, hung_or_crashed=True)
            self._finished.append((tasks[0], failure))
        else:
            self._queue.extendleft(reversed(tasks))
        self._deaths.update(tasks)
        worker.deaths.append(tasks[0].path if tasks else None)
        worker.has_read = False
        are_others_well = any(other.has_read for other in self._active)
        is_at_fault = are_others_well or not tasks or len({*worker.deaths} - {None}) >= _MOST_BAD_FILES
        if is_at_fault and len(worker.deaths) >= _MOST_DEATHS:
            self._drop(worker, ModelError(f"It {died}, again and again. {self._ADVICE_ON_DEATHS}"))
        else:
            self._observer.warned(f"The worker on {worker.location} {died}. Its pages go to the others.")

    def _drop(self, worker: Worker, error: OcrError) -> None:
        self._queue.extendleft(reversed(worker.tasks))
        worker.stop()
        worker.is_dropped = True
        if not self._active:
            raise type(error)(f"No worker is left. On {worker.location}: {error}")
        self._observer.warned(f"Going on without the worker on {worker.location}: {error}")


def _gpu_id(index: int) -> str:
    """Return the driver's name for one of the GPUs that this process sees, or "" if there is no such one."""
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return str(index)
    return "".join(visible.split(",")[index : index + 1])


def _listen(child: ChildProcess, messages: deque[Message]) -> None:
    for message in child:
        messages.append(message)
    messages.append(("died", f"exit code {child.kill()}"))

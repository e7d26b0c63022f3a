"""The object that Ray keeps on each GPU. It holds a model, and reads the pages of many calls together."""

import os
import threading
import traceback
from concurrent.futures import Future
from dataclasses import dataclass
from queue import SimpleQueue

from ocrcli.errors import OcrError
from ocrcli.observer import Observer
from ocrcli.options import Options
from ocrcli.tasks import Done, PageRead, PageTask
from ocrcli.workers.serving import FIRST_CAPACITY, Order, Setup, serve


@dataclass(frozen=True)
class Answer:
    read: PageRead | OcrError  # an error says that the model cannot run here
    capacity: int
    warnings: list[str]


class Actor(Observer):
    def __init__(self, setup: Setup) -> None:
        self._orders: SimpleQueue[Order] = SimpleQueue()
        self._calls: dict[PageTask, Future[PageRead | OcrError]] = {}
        self._lock = threading.Lock()
        self._unfit: OcrError | None = None
        self._capacity = FIRST_CAPACITY
        self._warnings: list[str] = []
        threading.Thread(target=self._serve, args=(setup,), daemon=True).start()

    def read(self, options: Options, task: PageTask) -> Answer:
        with self._lock:
            if self._unfit:
                return Answer(self._unfit, self._capacity, [])
            if task not in self._calls:  # Ray may repeat a call after a break in the network
                self._orders.put((options, task))
            call = self._calls.setdefault(task, Future())
        read = call.result()
        with self._lock:
            warnings, self._warnings = self._warnings, []
        return Answer(read, self._capacity, warnings)

    def warned(self, message: str) -> None:
        with self._lock:
            self._warnings.append(message)

    def _serve(self, setup: Setup) -> None:
        try:
            serve(setup, self, self._orders, self._deliver, lambda pages: setattr(self, "_capacity", pages))
        except OcrError as error:
            with self._lock:
                self._unfit = error
                for call in self._calls.values():
                    call.set_result(error)
        except Exception:
            traceback.print_exc()
            os._exit(1)  # Ray starts it again, and repeats its calls

    def _deliver(self, done: Done) -> None:
        with self._lock:
            self._calls.pop(done[0]).set_result(done[1])

"""A worker: the child process that holds a model and reads the pages that a Pool sends it.

It sends back:
- ("finished", task, result), and its Observer's events under their own names;
- ("capacity", pages), often, and on a CPU ("computing",) during a long step. Both show that it has not hung;
- ("trial",) as it begins to load the model;
- ("unfit", error) if the model cannot run here, or ("crashed", cause) for any other exception.
"""

import gc
import os
import threading
import time
import traceback
from contextlib import closing
from functools import cached_property, partial
from pathlib import Path
from queue import SimpleQueue

from ocrcli.batch.workers.connection import Order
from ocrcli.core.children import Pipe
from ocrcli.core.errors import OcrError, describe_bug
from ocrcli.core.events import Observer
from ocrcli.pipeline.loaded import LoadedModels
from ocrcli.pipeline.runner import Pipeline
from ocrcli.readers.base import Reader

_PROGRESS_SECONDS = 0.25  # between two reports of progress: the bar is redrawn no more often
_PULSE_SECONDS = 1.0  # between two signs of life
_BUSY_SHARE = 0.05  # of one core. Threads that only wait use far less


class _Reporter(Observer):
    """Sends messages to the pool, from any thread."""

    def __init__(self, parent: Pipe) -> None:
        self._parent = parent
        self._lock = threading.Lock()
        self._progress: dict[tuple[Path, int], tuple[Path, int, float, int]] = {}
        self._reported_at = 0.0
        for event in ("downloading", "loading", "checking", "warned"):
            setattr(self, event, partial(self.send, event))

    def loaded(self, description: str) -> None:
        gc.collect()
        gc.freeze()  # a full collection would walk all of torch's objects, and stop decoding for 0.2 s
        self.send("loaded", description)

    def advanced(self, path: Path, number: int, seen: float, tokens: int) -> None:
        self._progress[path, number] = (path, number, seen, tokens)
        if time.monotonic() > self._reported_at + _PROGRESS_SECONDS:
            self.send("advanced", [*self._progress.values()])  # together, as a GPU may be reading hundreds
            self._progress, self._reported_at = {}, time.monotonic()

    def send(self, *message: object) -> None:
        with self._lock:
            self._parent.send(message)


class _Models(LoadedModels):
    observer: _Reporter

    @cached_property
    def reader(self) -> Reader:
        self.observer.send("trial")  # torch and the device start before the event `loading`, and may crash
        return super().reader


def main(parent: Pipe) -> None:
    checkpoint, options, cores = parent.receive()
    orders: SimpleQueue[Order] = SimpleQueue()
    reporter = _Reporter(parent)
    threading.Thread(target=_listen, args=(parent, orders), daemon=True).start()
    if options.device == "cpu":  # a thread that waits for a hung GPU keeps a core busy too
        threading.Thread(target=_report_computing, args=(reporter,), daemon=True).start()
    try:
        with closing(Pipeline(_Models(checkpoint, options, reporter), cores)) as pipeline:
            _read_pages(pipeline, orders, reporter)
    except OcrError as error:
        reporter.send("unfit", error)
    except Exception as error:
        traceback.print_exc()
        reporter.send("crashed", describe_bug(error))
    finally:
        os._exit(1)


def _listen(parent: Pipe, orders: SimpleQueue[Order]) -> None:
    for order in parent:
        orders.put(order)
    os._exit(0)  # at once, so that a parent that was killed leaves no GPU taken


def _report_computing(reporter: _Reporter) -> None:
    while True:
        before = time.process_time()
        time.sleep(_PULSE_SECONDS)
        if time.process_time() - before > _BUSY_SHARE * _PULSE_SECONDS:
            reporter.send("computing")


def _read_pages(pipeline: Pipeline, orders: SimpleQueue[Order], reporter: _Reporter) -> None:
    capacity, sent_at = 0, 0.0
    while True:
        while pipeline.is_idle or not orders.empty():
            if isinstance(order := orders.get(), int):
                pipeline.end(order)
            else:
                pipeline.add(order)
        if pipeline.capacity != capacity or time.monotonic() > sent_at + _PULSE_SECONDS:
            capacity, sent_at = pipeline.capacity, time.monotonic()
            reporter.send("capacity", capacity)
        for task, result in pipeline.work():
            reporter.send("finished", task, result)

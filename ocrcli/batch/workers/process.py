"""A worker: the child process that holds a model and reads the pages that a Pool sends it.

It sends back ("finished", task, result), ("capacity", pages), ("unfit", error) if the model cannot run here,
and its Observer's events under their own names.
"""

import os
import threading
import time
import traceback
from contextlib import closing
from functools import partial
from pathlib import Path
from queue import SimpleQueue

from ocrcli.batch.workers.pool import Order
from ocrcli.core.children import Pipe
from ocrcli.core.errors import OcrError
from ocrcli.core.events import Observer
from ocrcli.pipeline.loaded import LoadedModels
from ocrcli.pipeline.runner import Pipeline

_PROGRESS_SECONDS = 0.25  # between two reports on one page: the progress bar is redrawn no more often


class _ForwardingObserver(Observer):
    def __init__(self, parent: Pipe) -> None:
        self._parent = parent
        self._reported_at: dict[tuple[Path, int], float] = {}
        for event in ("downloading", "loading", "checking", "loaded", "warned"):
            setattr(self, event, partial(self._forward, event))

    def advanced(self, path: Path, number: int, seen: float, tokens: int) -> None:
        now = time.monotonic()
        self._reported_at = {
            page: at for page, at in self._reported_at.items() if at > now - _PROGRESS_SECONDS
        }
        if self._reported_at.setdefault((path, number), now) == now:
            self._forward("advanced", path, number, seen, tokens)

    def _forward(self, *message: object) -> None:
        self._parent.send(message)


def main(parent: Pipe) -> None:
    checkpoint, options, cores = parent.receive()
    orders: SimpleQueue[Order] = SimpleQueue()
    threading.Thread(target=_listen, args=(parent, orders), daemon=True).start()
    try:
        models = LoadedModels(checkpoint, options, _ForwardingObserver(parent))
        with closing(Pipeline(models, cores)) as pipeline:
            _read_pages(pipeline, orders, parent)
    except OcrError as error:
        parent.send(("unfit", error))
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(1)


def _listen(parent: Pipe, orders: SimpleQueue[Order]) -> None:
    for order in parent:
        orders.put(order)
    os._exit(0)  # at once, so that a parent that was killed leaves no GPU taken


def _read_pages(pipeline: Pipeline, orders: SimpleQueue[Order], parent: Pipe) -> None:
    capacity = 0
    while True:
        while pipeline.is_idle or not orders.empty():
            if isinstance(order := orders.get(), int):
                pipeline.end(order)
            else:
                pipeline.add(order)
        if pipeline.capacity != capacity:
            capacity = pipeline.capacity
            parent.send(("capacity", capacity))
        for task, result in pipeline.work():
            parent.send(("finished", task, result))

"""Where pages' steps run: on the caller's thread, or in a child process that keeps them off a GPU's thread.

The children are not the sandboxes. They open no file, so a page that crashes or hangs a library does not
take along the pages that wait here for their replies.
"""

import faulthandler
import subprocess
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Protocol

from ocrcli.catalog.cards import Card
from ocrcli.core.children import ChildProcess, Pipe
from ocrcli.pipeline.paused_pages import PausedPages

_MOST_SECONDS = 300  # for one call, which usually takes a tenth of a second


class StepRunner(Protocol):
    def call(self, method: Callable[..., Any], *arguments: object) -> Future[Any]:
        """Call a method of its PausedPages. Calls run in order. EOFError means that its pages are lost."""

    def close(self) -> None: ...


class StepsHere:
    def __init__(self, card: Card) -> None:
        self._pages = PausedPages(card)

    def call(self, method: Callable[..., Any], *arguments: object) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(method(self._pages, *arguments))
        return future

    def close(self) -> None:
        pass


class StepsInChild:
    def __init__(self, card: Card, is_verbose: bool) -> None:
        stderr = None if is_verbose else subprocess.DEVNULL
        self._child = ChildProcess(__name__, stderr, OPENBLAS_NUM_THREADS="1")
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="steps")
        self._thread.submit(self._child.send, (card, _MOST_SECONDS))

    def call(self, method: Callable[..., Any], *arguments: object) -> Future[Any]:
        return self._thread.submit(self._ask, method, arguments)

    def close(self) -> None:
        self._child.kill()
        self._thread.shutdown(wait=False)

    def _ask(self, method: Callable[..., Any], arguments: object) -> Any:
        self._child.send((method, arguments))
        if isinstance(answer := self._child.receive(), Exception):
            raise answer
        return answer


def main(parent: Pipe) -> None:
    card, seconds = parent.receive()
    pages = PausedPages(card)
    for method, arguments in parent:
        faulthandler.dump_traceback_later(seconds, exit=True)
        try:
            answer = method(pages, *arguments)
        except Exception as error:
            error.add_note(traceback.format_exc())  # pickling drops the traceback
            answer = error
        faulthandler.cancel_dump_traceback_later()
        parent.send(answer)

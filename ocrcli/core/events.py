"""The events that a run reports as it works. The command line shows them as progress."""

import threading
import warnings
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ocrcli.core.document import Page


class Observer:
    """Receives a run's events. This base class ignores all but warnings."""

    def downloading(self, hub_id: str, done: int, total: int) -> None:
        """`done` of a model's `total` bytes have been downloaded."""

    def loading(self, model: str) -> None:
        """The model's weights are being loaded."""

    def checking(self, model: str) -> None:
        """The model is being tested on a test line, before its first use on this machine."""

    def loaded(self, description: str) -> None:
        """The model is ready."""

    def warned(self, message: str) -> None:
        """Something makes the run slower or worse than it should be."""
        warnings.warn(message, stacklevel=2)

    def began(self, files: int) -> None:
        """A conversion of this many files has begun."""

    def opened(self, path: Path, pages: int) -> None:
        """`pages` of this file will be read: none, if it could not be opened."""

    def passed(self, path: Path) -> None:
        """Earlier runs have left nothing of this file to read. This comes in place of `opened`."""

    def reused(self, path: Path, page: "Page") -> None:
        """A page was taken from the page store. This comes in place of `finished`."""

    def advanced(self, path: Path, number: int, seen: float, tokens: int) -> None:
        """The vision tower has seen this share of the page, and the reply has this many tokens."""

    def finished(self, path: Path, page: "Page") -> None:
        """A page has been read, or has failed."""

    def writing(self, path: Path) -> None:
        """This file's result is going to stdout. No other event comes until it is there."""


class SerialObserver(Observer):
    """Passes on the events of several threads, one at a time. Whoever holds `lock` holds them back."""

    def __init__(self, observer: Observer) -> None:
        self.lock = threading.RLock()
        self._observer = observer
        for event in vars(Observer).keys() - {"advanced"}:
            if not event.startswith("_"):
                setattr(self, event, partial(self._pass_on, event))

    def advanced(self, path: Path, number: int, seen: float, tokens: int) -> None:
        # Decoding must not wait for the lock, and the next of these events says all that this one would.
        if self.lock.acquire(blocking=False):
            try:
                self._observer.advanced(path, number, seen, tokens)
            finally:
                self.lock.release()

    def _pass_on(self, event: str, *arguments: object) -> None:
        with self.lock:
            getattr(self._observer, event)(*arguments)

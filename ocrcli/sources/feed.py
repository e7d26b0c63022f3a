"""Opens files and rasterises their pages on a thread, a little ahead of the model."""

import queue
import threading
from collections.abc import Generator, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from ocrcli.document import Source
from ocrcli.errors import InputError
from ocrcli.options import Options
from ocrcli.sources.base import Picture
from ocrcli.sources.files import describe, open_source
from ocrcli.sources.page_range import select_pages

_AHEAD = 2


@dataclass(frozen=True)
class FileOpened:
    """Its pages follow."""

    path: Path
    source: Source
    pages: int


@dataclass(frozen=True)
class FileRefused:
    path: Path
    error: InputError


@dataclass(frozen=True)
class PageRendered:
    number: int
    picture: Picture | InputError


Event = FileOpened | FileRefused | PageRendered


class Feed:
    def __init__(self, paths: Iterable[Path], options: Options, dpi: int) -> None:
        self.exhausted = False
        # Bounded, so that memory does not grow with the document.
        self._queue: queue.Queue[Event | Exception | None] = queue.Queue(_AHEAD)
        self._closed = threading.Event()
        threading.Thread(target=self._fill, args=(_events(paths, options, dpi),), daemon=True).start()

    def take(self, wait: bool) -> Event | None:
        """None when nothing is ready, or nothing is left."""
        if self.exhausted or (self._queue.empty() and not wait):
            return None
        event = self._queue.get()
        if isinstance(event, Exception):
            raise event
        self.exhausted = event is None
        return event

    def close(self) -> None:
        self._closed.set()

    def _fill(self, events: Generator[Event]) -> None:
        try:
            with closing(events):
                for event in events:
                    if not self._put(event):
                        return
            self._put(None)
        except Exception as error:
            self._put(error)

    def _put(self, event: Event | Exception | None) -> bool:
        while not self._closed.is_set():
            with suppress(queue.Full):
                self._queue.put(event, timeout=0.5)
                return True
        return False


def _events(paths: Iterable[Path], options: Options, dpi: int) -> Generator[Event]:
    for path in paths:
        try:
            with closing(open_source(path, options.password, dpi)) as source:
                numbers = select_pages(options.pages, source.page_count)
                yield FileOpened(path, describe(path, source.page_count), len(numbers))
                for number in numbers:
                    try:
                        yield PageRendered(number, source.render(number))
                    except InputError as error:
                        yield PageRendered(number, error)
        except InputError as error:
            yield FileRefused(path, InputError(f"{path}: {error}"))

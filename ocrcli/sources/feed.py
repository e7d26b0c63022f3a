"""Keeps the next few pages drawn and ready, from one file to the next."""

import hashlib
import queue
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ocrcli.document import Source, storable_name
from ocrcli.errors import InputError
from ocrcli.options import Options
from ocrcli.sources.base import Picture
from ocrcli.sources.page_range import select_pages
from ocrcli.sources.rasteriser import Rasteriser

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
        self._rasteriser = Rasteriser(options.password, dpi)
        events = _events(paths, options, self._rasteriser)
        threading.Thread(target=self._fill, args=(events,), daemon=True).start()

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
        self._rasteriser.close()

    def _fill(self, events: Iterator[Event]) -> None:
        try:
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


def _events(paths: Iterable[Path], options: Options, rasteriser: Rasteriser) -> Iterator[Event]:
    for path in paths:
        try:
            page_count = rasteriser.open(path)
            numbers = select_pages(options.pages, page_count)
            yield FileOpened(path, _describe(path, page_count), len(numbers))
        except InputError as error:
            yield FileRefused(path, InputError(f"{path}: {error}"))
            continue
        for number in numbers:
            try:
                yield PageRendered(number, rasteriser.render(number, options.layout == "builtin"))
            except InputError as error:
                yield PageRendered(number, error)


def _describe(path: Path, page_count: int) -> Source:
    try:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError.from_os_error(error) from error
    return Source(name=storable_name(path.name), sha256=digest, page_count=page_count)

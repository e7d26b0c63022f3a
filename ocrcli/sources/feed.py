"""Keeps the next few pages drawn and ready, from one file to the next."""

import hashlib
import os
import queue
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ocrcli.document import Source, storable_name
from ocrcli.errors import InputError
from ocrcli.options import Options
from ocrcli.sources.base import Picture
from ocrcli.sources.page_range import select_pages
from ocrcli.sources.rasteriser import Rasteriser

_MOST_LANES = 8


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


class _Lane:
    """A process that draws pages, and the thread that waits on it. Neither starts until it is needed."""

    def __init__(self, options: Options, dpi: int, on_gpu: bool) -> None:
        self._rasteriser = Rasteriser(options.password, dpi)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="draw")
        self._open: Path | None = None
        self._with_regions = options.layout == "builtin"
        self._with_lines = options.engine == "native" and not options.no_drafts
        # A GPU writes a page in less time than Tesseract reads it.
        self._with_tesseract = not on_gpu

    def open(self, path: Path) -> int:
        return self._thread.submit(self._open_file, path).result()

    def draw(self, path: Path, number: int) -> Future[PageRendered]:
        return self._thread.submit(self._draw, path, number)

    def close(self) -> None:
        self._rasteriser.close()
        self._thread.shutdown(wait=False)

    def _open_file(self, path: Path) -> int:
        self._open = None
        page_count = self._rasteriser.open(path)
        self._open = path
        return page_count

    def _draw(self, path: Path, number: int) -> PageRendered:
        try:
            if self._open != path:
                self._open_file(path)
            picture = self._rasteriser.render(number, self._with_regions)
        except InputError as error:
            return PageRendered(number, error)
        lines = self._rasteriser.lines(self._with_tesseract) if self._with_lines else []
        return PageRendered(number, replace(picture, lines=tuple(lines)))


_Coming = FileOpened | FileRefused | Future[PageRendered] | Exception | None


class Feed:
    def __init__(self, paths: Iterable[Path], options: Options, dpi: int, on_gpu: bool) -> None:
        self.exhausted = False
        # A model on a CPU has a use for every core, and one on a GPU outruns several of them.
        lanes = min(max((os.cpu_count() or 1) // 2, 1), _MOST_LANES) if on_gpu else 1
        self._lanes = [_Lane(options, dpi, on_gpu) for _ in range(lanes)]
        # Bounded, so that memory does not grow with the document.
        self._queue: queue.Queue[_Coming] = queue.Queue(2 * lanes)
        self._next: list[_Coming] = []  # taken from the queue, and perhaps not drawn yet
        self._closed = threading.Event()
        threading.Thread(target=self._fill, args=(_events(paths, options, self._lanes),), daemon=True).start()

    def take(self, wait: bool) -> Event | None:
        """None when nothing is ready, or nothing is left."""
        if not self._next:
            if self.exhausted or (self._queue.empty() and not wait):
                return None
            self._next.append(self._queue.get())
        if isinstance(self._next[0], Future) and not (wait or self._next[0].done()):
            return None
        event = self._next.pop()
        if isinstance(event, Exception):
            raise event
        self.exhausted = event is None
        return event.result() if isinstance(event, Future) else event

    def close(self) -> None:
        self._closed.set()
        for lane in self._lanes:
            lane.close()

    def _fill(self, events: Iterator[_Coming]) -> None:
        try:
            for event in events:
                if not self._put(event):
                    return
            self._put(None)
        except Exception as error:
            self._put(error)

    def _put(self, event: _Coming) -> bool:
        while not self._closed.is_set():
            with suppress(queue.Full):
                self._queue.put(event, timeout=0.5)
                return True
        return False


def _events(paths: Iterable[Path], options: Options, lanes: list[_Lane]) -> Iterator[_Coming]:
    turn = 0
    for path in paths:
        try:
            page_count = lanes[turn].open(path)
            numbers = select_pages(options.pages, page_count)
            yield FileOpened(path, _describe(path, page_count), len(numbers))
        except InputError as error:
            yield FileRefused(path, InputError(f"{path}: {error}"))
            continue
        for number in numbers:
            yield lanes[turn].draw(path, number)
            turn = (turn + 1) % len(lanes)


def _describe(path: Path, page_count: int) -> Source:
    try:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError.from_os_error(error) from error
    return Source(name=storable_name(path.name), sha256=digest, page_count=page_count)

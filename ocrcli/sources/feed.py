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
from ocrcli.sources.page_range import select_pages
from ocrcli.sources.rasteriser import Rasteriser
from ocrcli.sources.survey import Survey, Wishes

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
class PageDrawn:
    """Comes before each PageReady, so that the model can load while Tesseract reads."""

    needs_model: bool


@dataclass(frozen=True)
class PageReady:
    number: int
    survey: Survey | InputError


Event = FileOpened | FileRefused | PageDrawn | PageReady


class _Lane:
    """A process that draws pages, and the thread that waits on it. Neither starts until it is needed."""

    def __init__(self, options: Options, dpi: int, on_gpu: bool) -> None:
        self._rasteriser = Rasteriser(options.password, dpi)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="draw")
        self._open: Path | None = None
        self._wishes = Wishes(
            may_use_layer=options.ocr_mode != "force",
            must_use_layer=options.ocr_mode == "never",
            with_regions=options.ocr_mode == "force" and options.layout == "builtin",
            may_turn=not options.no_repair,
        )
        # A GPU writes a page in less time than Tesseract reads it.
        self._with_tesseract = not on_gpu
        self._survey: Survey | InputError | None = None

    def open(self, path: Path) -> int:
        return self._thread.submit(self._open_file, path).result()

    def draw(self, path: Path, number: int) -> list[Future[Event]]:
        return [self._thread.submit(self._draw, path, number), self._thread.submit(self._witness, number)]

    def close(self) -> None:
        self._rasteriser.close()
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _open_file(self, path: Path) -> int:
        self._open = None
        page_count = self._rasteriser.open(path)
        self._open = path
        return page_count

    def _draw(self, path: Path, number: int) -> Event:
        try:
            if self._open != path:
                self._open_file(path)
            self._survey = self._rasteriser.survey(number, self._wishes)
        except InputError as error:
            self._survey = error
        return PageDrawn(self._is_for_model(self._survey))

    def _witness(self, number: int) -> Event:
        survey, self._survey = self._survey, None
        assert survey is not None
        if isinstance(survey, Survey) and self._with_tesseract and self._is_for_model(survey):
            lines = () if survey.has_full_witness else tuple(self._rasteriser.tesseract())
            survey = replace(survey, lines=lines or survey.lines, witness=survey.witness + lines)
        return PageReady(number, survey)

    def _is_for_model(self, survey: Survey | InputError) -> bool:
        return isinstance(survey, Survey) and not (
            survey.is_blank or survey.parts or self._wishes.must_use_layer
        )


_Coming = FileOpened | FileRefused | Future[Event] | Exception | None


class Feed:
    def __init__(self, paths: Iterable[Path], options: Options, dpi: int, on_gpu: bool) -> None:
        self.exhausted = False
        # A model on a CPU has a use for every core. One on a GPU outruns several; a text layer needs none.
        cores = os.cpu_count() or 1
        lanes = min(max(cores // 2, 2), cores, _MOST_LANES) if on_gpu or options.ocr_mode != "force" else 1
        self._lanes = [_Lane(options, dpi, on_gpu) for _ in range(lanes)]
        # Bounded, so that memory does not grow with the document.
        self._queue: queue.Queue[_Coming] = queue.Queue(4 * lanes)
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
            yield from lanes[turn].draw(path, number)
            turn = (turn + 1) % len(lanes)


def _describe(path: Path, page_count: int) -> Source:
    try:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError.from_os_error(error) from error
    return Source(name=storable_name(path.name), sha256=digest, page_count=page_count)

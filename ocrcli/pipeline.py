"""The stages in order: source, layout, read, markup, check. Many pages, of many files, are in flight."""

import time
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ocrcli.checkpoints import is_cuda
from ocrcli.document import Document, Page
from ocrcli.errors import InputError, OcrError
from ocrcli.layout.loading import Detector
from ocrcli.loaded import LoadedModels
from ocrcli.observer import Observer
from ocrcli.options import Options
from ocrcli.readers.base import Reader, Reply, Request
from ocrcli.reading.asking import Dialogue
from ocrcli.reading.page import PageReading
from ocrcli.sources.feed import Event, Feed, FileOpened, FileRefused, PageDrawn, PageReady
from ocrcli.sources.survey import Survey


@dataclass
class Result:
    """What became of one file."""

    path: Path
    document: Document | None = None  # None if the file could not be opened
    error: OcrError | None = None  # why it could not be opened, or could not be written
    written: list[Path] = field(default_factory=list)


@dataclass
class _Job:
    result: Result
    pages_left: int = 0
    started: float | None = None


class Pipeline:
    def __init__(self, models: LoadedModels, options: Options, observer: Observer) -> None:
        """`options.layout` must have been settled: not `auto`."""
        self._models = models
        self._checkpoint = models.checkpoint
        self._options = options
        self._observer = observer
        self._reader: Reader | None = None  # loaded for the first page that needs it
        self._jobs: deque[_Job] = deque()
        self._unsent: deque[Iterator[Request]] = deque()

    def run(self, paths: Sequence[Path]) -> Generator[Result]:
        """A result for each path, in their order, each as soon as it is whole."""
        self._observer.began(len(paths))
        on_gpu = bool(self._options.server) or is_cuda(self._options.device)
        try:
            with closing(Feed(paths, self._options, self._checkpoint.card.dpi, on_gpu)) as feed:
                while self._jobs or not feed.exhausted:
                    busy = self._reader.in_flight if self._reader else 0
                    has_room = self._reader is None or busy < self._reader.capacity
                    if has_room and self._unsent:
                        self._send_one()
                    elif has_room and (event := feed.take(wait=not busy)):
                        self._take(event)
                    elif self._reader and busy:
                        self._reader.step()
                    while self._jobs and not self._jobs[0].pages_left:
                        yield self._jobs.popleft().result
        finally:
            if self._reader:
                self._reader.cancel()

    def _take(self, event: Event) -> None:
        match event:
            case FileRefused(path, error):
                self._jobs.append(_Job(Result(path, error=error)))
                self._observer.opened(path, 0)
            case FileOpened(path, source, pages):
                self._jobs.append(
                    _Job(Result(path, Document(source=source, model=self._checkpoint.name)), pages)
                )
                self._observer.opened(path, pages)
            case PageDrawn(needs_model=True):
                self._load()
            case PageReady(number, InputError() as error):
                page = Page(number=number, width=0, height=0, status="failed")
                page.doubt(str(error))
                self._finish(self._jobs[-1], page, [])
            case PageReady(number, Survey() as survey):
                self._start(self._jobs[-1], number, survey)

    def _load(self) -> None:
        self._detector()  # the small model first: if it cannot be had, no large download has been wasted
        self._reader = self._models.reader

    def _detector(self) -> Detector | None:
        return self._models.detector if self._options.layout == "pp-doclayout" else None

    def _send_one(self) -> None:
        if request := next(self._unsent[0], None):
            self._reader = self._models.reader
            self._reader.submit(request)
        else:
            self._unsent.popleft()

    def _start(self, job: _Job, number: int, survey: Survey) -> None:
        job.started = job.started or time.monotonic()
        reading = PageReading(number, survey, self._checkpoint.card, self._options)
        Dialogue(
            reading.steps(self._detector),
            self._options,
            self._unsent.append,
            partial(self._observer.advanced, job.result.path, number),
            lambda: self._finish(job, reading.page, reading.replies),
        ).start()

    def _finish(self, job: _Job, page: Page, replies: list[Reply]) -> None:
        document = job.result.document
        assert document is not None
        document.pages.append(page)
        document.stats.generated_tokens += sum(reply.tokens for reply in replies)
        document.stats.decode_steps += sum(reply.steps for reply in replies)
        document.stats.drafted_tokens += sum(reply.drafted for reply in replies)
        document.stats.accepted_tokens += sum(reply.accepted for reply in replies)
        job.pages_left -= 1
        if not job.pages_left:
            document.pages.sort(key=lambda page: page.number)
            document.stats.seconds = round(time.monotonic() - job.started, 2) if job.started else 0.0
        self._observer.finished(job.result.path, page)

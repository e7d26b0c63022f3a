"""The stages in order: source, layout, read, markup, check. Many pages, of many files, are in flight."""

from collections import deque
from collections.abc import Iterator
from functools import partial

from ocrcli.checkpoints import is_cuda
from ocrcli.document import Stats
from ocrcli.errors import HangError, InputError, OcrError, unexpected
from ocrcli.layout.loading import Detector
from ocrcli.loaded import LoadedModels
from ocrcli.options import Options
from ocrcli.readers.base import Reader, Request
from ocrcli.reading.asking import Dialogue, Steps
from ocrcli.reading.page import PageReading
from ocrcli.sources.feed import Event, Feed, PageDrawn, PageReady
from ocrcli.sources.survey import Survey
from ocrcli.tasks import Done, PageRead, PageTask


class Pipeline:
    """The crew that reads pages in this process."""

    def __init__(self, models: LoadedModels, cores: int) -> None:
        self._models = models
        self._cores = cores
        self._options = models.options
        self._feed: Feed | None = None
        self._reader: Reader | None = None  # loaded for the first page that needs it
        self._unsent: deque[tuple[PageTask, Iterator[Request]]] = deque()
        self._done: list[Done] = []

    def begin(self, options: Options) -> None:
        self._options = options
        on_gpu = bool(options.server) or is_cuda(options.device)
        self._feed = Feed(options, self._models.checkpoint.card.dpi, on_gpu, self._cores)

    @property
    def capacity(self) -> int:
        """In pages: enough to fill the model's batch, and those being drawn."""
        assert self._feed
        return self._feed.capacity + (self._reader.capacity if self._reader else 0)

    @property
    def has_room(self) -> bool:
        assert self._feed
        return self._feed.has_room

    def add(self, task: PageTask) -> None:
        assert self._feed
        self._feed.add(task)

    def work(self) -> list[Done]:
        assert self._feed
        busy = self._reader.in_flight if self._reader else 0
        reader_has_room = self._reader is None or busy < self._reader.capacity
        if reader_has_room and self._unsent:
            self._send_one()
        elif reader_has_room and (event := self._feed.take(wait=not busy)):
            self._take(event)
        elif self._reader and busy:
            self._reader.step()
        done, self._done = self._done, []
        return done

    def end(self) -> None:
        if self._feed:
            self._feed.close()
        if self._reader:
            self._reader.cancel()
        self._unsent.clear()
        self._done.clear()

    def close(self) -> None:
        self.end()

    def _take(self, event: Event) -> None:
        match event:
            case PageDrawn(needs_model=True):
                self._detector()  # the small model first: if it cannot be had, no large download is wasted
                self._reader = self._models.reader
            case PageReady(task, InputError() as error):
                read = PageRead.failure(task.number, str(error), was_costly=isinstance(error, HangError))
                self._done.append((task, read))
            case PageReady(task, Survey() as survey):
                reading = PageReading(task.number, survey, self._models.checkpoint.card, self._options)
                Dialogue(
                    self._steps(task, reading, survey),
                    self._options,
                    lambda requests: self._unsent.append((task, requests)),
                    partial(self._models.observer.advanced, task.path, task.number),
                ).start()

    def _detector(self) -> Detector | None:
        return self._models.detector if self._options.layout == "pp-doclayout" else None

    def _send_one(self) -> None:
        task, requests = self._unsent[0]
        try:
            request = next(requests, None)
        except Exception as error:
            request = None
            self._give_up(task, error)
        if request:
            self._reader = self._models.reader
            self._reader.submit(request)
        else:
            self._unsent.popleft()

    def _steps(self, task: PageTask, reading: PageReading, survey: Survey) -> Steps[None]:
        try:
            yield from reading.steps(self._detector)
        except Exception as error:
            self._give_up(task, error)
            return
        replies = reading.replies
        stats = Stats(
            generated_tokens=sum(reply.tokens for reply in replies),
            decode_steps=sum(reply.steps for reply in replies),
            drafted_tokens=sum(reply.drafted for reply in replies),
            accepted_tokens=sum(reply.accepted for reply in replies),
        )
        is_final = not (reading.page.status == "failed" or survey.lost_layer or any(r.error for r in replies))
        self._done.append((task, PageRead(page=reading.page, stats=stats, is_final=is_final)))

    def _give_up(self, task: PageTask, error: Exception) -> None:
        """A fault of ours that one odd page brings out must not end a batch."""
        if isinstance(error, OcrError) or self._options.verbose:
            raise error
        self._done.append((task, PageRead.failure(task.number, unexpected(error))))

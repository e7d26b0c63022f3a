"""Takes pages through their steps in this process. Many pages, of many files, share the model's batch."""

from collections import deque
from collections.abc import Iterator
from functools import partial

from ocrcli.catalog.checkpoints import is_cuda
from ocrcli.core.document import Page, Stats
from ocrcli.core.errors import HangError, InputError, OcrError, describe_bug
from ocrcli.core.options import Options
from ocrcli.layout.loading import Detector
from ocrcli.pipeline.analysis import PageAnalysis
from ocrcli.pipeline.loaded import LoadedModels
from ocrcli.pipeline.prefetch import PageEvent, Prefetcher
from ocrcli.pipeline.reading.page import PageReading
from ocrcli.pipeline.reading.queries import StepRunner, Steps
from ocrcli.pipeline.tasks import FinishedPage, PageResult, PageTask
from ocrcli.readers.base import Reader, Request


class Pipeline:
    """The Executor that reads pages in this process."""

    def __init__(self, models: LoadedModels, cores: int) -> None:
        self._models = models
        self._cores = cores
        self._reader: Reader | None = None  # loaded for the first page that needs it
        self._unsent: deque[tuple[PageTask, Iterator[Request]]] = deque()
        self._finished: list[FinishedPage] = []
        self.begin(models.options)

    def begin(self, options: Options) -> None:
        self._options = options
        on_gpu = bool(options.server) or is_cuda(options.device)
        self._prefetcher = Prefetcher(options, self._models.checkpoint.card, on_gpu, self._cores)

    @property
    def capacity(self) -> int:
        """How many pages keep it busy: those being drawn, and enough to fill the model's batch."""
        return self._prefetcher.capacity + (self._reader.capacity if self._reader else 0)

    @property
    def has_room(self) -> bool:
        return self._prefetcher.has_room

    def add(self, task: PageTask) -> None:
        self._prefetcher.add(task)

    def work(self) -> list[FinishedPage]:
        in_flight = self._reader.in_flight if self._reader else 0
        reader_has_room = self._reader is None or in_flight < self._reader.capacity
        if reader_has_room and self._unsent:
            self._submit_next_request()
        elif reader_has_room and (event := self._prefetcher.take(wait=not in_flight)):
            self._handle(event)
        elif self._reader and in_flight:
            self._reader.step()
        finished, self._finished = self._finished, []
        return finished

    def end(self) -> None:
        self._prefetcher.close()
        if self._reader:
            self._reader.cancel()
        self._unsent.clear()
        self._finished.clear()

    def close(self) -> None:
        self.end()

    def _handle(self, event: PageEvent) -> None:
        match event:
            case PageEvent(_, PageAnalysis() as analysis, is_ready=False):
                if analysis.wants_lines:
                    self._prefetcher.provide(self._models.line_model)
                if self._prefetcher.needs_vlm(analysis):
                    self._detector()  # first, so that no large download is wasted if this cannot be had
                    self._reader = self._models.reader
            case PageEvent(task, InputError() as error, is_ready=True):
                has_hung = isinstance(error, HangError)
                self._finished.append((task, PageResult.failure(task.number, str(error), has_hung)))
            case PageEvent(task, Page() as page, is_ready=True):
                self._finished.append((task, PageResult(page=page)))
            case PageEvent(task, PageAnalysis() as analysis, is_ready=True):
                reading = PageReading(task.number, analysis, self._models.checkpoint.card, self._options)
                StepRunner(
                    self._steps(task, reading, analysis),
                    self._options,
                    lambda requests: self._unsent.append((task, requests)),
                    partial(self._models.observer.advanced, task.path, task.number),
                ).start()

    def _detector(self) -> Detector | None:
        return self._models.detector if self._options.layout == "pp-doclayout" else None

    def _submit_next_request(self) -> None:
        task, requests = self._unsent[0]
        try:
            request = next(requests, None)
        except Exception as error:
            request = None
            self._fail_page(task, error)
        if request:
            self._reader = self._models.reader
            self._reader.submit(request)
        else:
            self._unsent.popleft()

    def _steps(self, task: PageTask, reading: PageReading, analysis: PageAnalysis) -> Steps[None]:
        try:
            yield from reading.steps(self._detector)
        except Exception as error:
            self._fail_page(task, error)
            return
        replies = reading.replies
        stats = Stats(
            generated_tokens=sum(reply.tokens for reply in replies),
            decode_steps=sum(reply.steps for reply in replies),
            drafted_tokens=sum(reply.drafted for reply in replies),
            accepted_tokens=sum(reply.accepted for reply in replies),
        )
        has_failure = (
            reading.page.status == "failed" or analysis.layer_failed or any(r.error for r in replies)
        )
        result = PageResult(page=reading.page, stats=stats, is_final=not has_failure)
        result.lacked_lines = analysis.wants_lines
        self._finished.append((task, result))

    def _fail_page(self, task: PageTask, error: Exception) -> None:
        """Fail the page alone, so that a bug which one odd page brings out does not end a batch."""
        if isinstance(error, OcrError) or self._options.verbose:
            raise error
        self._finished.append((task, PageResult.failure(task.number, describe_bug(error))))

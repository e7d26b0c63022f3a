"""Passes pages between the sandboxes, their steps and the models. Pages of many files share one batch.

The thread that calls `work` runs the models. Beside a GPU it does little else, so the GPU is kept fed.
"""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any

from ocrcli.catalog.checkpoints import is_cuda
from ocrcli.core.machine import free_memory, usable_cores
from ocrcli.pipeline.drawing import DrawingPool, DrawnPage
from ocrcli.pipeline.loaded import LoadedModels
from ocrcli.pipeline.paused_pages import Pause, PausedPages, Requests
from ocrcli.pipeline.reading.queries import LayoutQuery
from ocrcli.pipeline.rounds import Rounds
from ocrcli.pipeline.step_runners import StepRunner, StepsHere, StepsInChild
from ocrcli.pipeline.tasks import POLL_SECONDS, FinishedPage, PageResult, PageTask
from ocrcli.readers.base import Reader

_PAGES_PER_SANDBOX = 2  # one being drawn, and one to go on with
_LAYOUT_BATCH = 8  # pages that wait for one pass of the layout model on a GPU, unless the reader runs dry
_PAGE_BYTES = 25_000_000  # that a page holds while it waits for its replies: its image, ink and crops
_FEWEST_WITH_READER = 8  # pages, however little memory is free
_CORES_PER_CHILD = 4  # that runs steps. They take about a quarter of a page's time outside the GPU
_MOST_CHILDREN = 8
_STEPS_DIED = "the process that ran its checks hung or died, perhaps for lack of memory"


@dataclass(eq=False)
class _Page:
    task: PageTask
    rounds: Rounds = field(init=False)
    runner: StepRunner | None = None  # which holds its steps, once they have started
    call: Future[Any] | None = None  # to a sandbox or its runner, until that has been handled
    layout_query: LayoutQuery | None = None
    is_second_try: bool = False


class Pipeline:
    """The Executor that runs the models in this process."""

    def __init__(self, models: LoadedModels, cores: int) -> None:
        options = models.options
        self._models = models
        self._on_gpu = bool(options.server) or is_cuda(options.device)
        memory = free_memory() * cores // max(usable_cores(), cores)  # other workers have the other cores
        self._drawing = DrawingPool(options, models.checkpoint.card, self._on_gpu, cores, memory // 2)
        self._most_with_reader = max(memory // 4 // _PAGE_BYTES, _FEWEST_WITH_READER)
        # On a CPU the model takes every core, and a page's steps are a thousandth of its time.
        self._most_children = min(cores // _CORES_PER_CHILD, _MOST_CHILDREN) if self._on_gpu else 0
        self._runners: list[StepRunner] = []
        self._reader: Reader | None = None  # loaded for the first page that needs it
        self._pages: dict[PageTask, _Page] = {}  # oldest first
        self._most_ahead = _PAGES_PER_SANDBOX
        self._with_reader: set[_Page] = set()  # they have sent all their requests, and wait for the replies
        self._waiting: set[_Page] = set()  # for the layout model, or for room in the reader
        self._done_calls: SimpleQueue[tuple[_Page, Callable[[_Page, Any], None]]] = SimpleQueue()
        self._finished: list[FinishedPage] = []

    @property
    def capacity(self) -> int:
        """How many pages it can use now: those in the model's batch, and a few to follow them."""
        return min(len(self._with_reader), self._most_with_reader) + self._most_ahead

    @property
    def has_room(self) -> bool:
        return len(self._pages) < self.capacity

    @property
    def is_idle(self) -> bool:
        return not (self._pages or self._finished)

    def add(self, task: PageTask) -> None:
        batches_layout = self._on_gpu and task.options.layout == "pp-doclayout"
        self._most_ahead = self._drawing.size(task.options) * _PAGES_PER_SANDBOX
        self._most_ahead += _LAYOUT_BATCH * batches_layout
        self._pages[task] = page = _Page(task)
        on_progress = partial(self._models.observer.advanced, task.path, task.number)
        page.rounds = Rounds(partial(self._resume, page), on_progress)
        self._await(page, self._drawing.draw(task), self._on_drawn)
        is_scan = task.options.ocr_mode == "force" or task.path.suffix.lower() != ".pdf"
        if is_scan and task.options.has_vlm and not task.options.reads_lines_first(self._on_gpu):
            self._models.import_reader()  # while the page is drawn, since only a blank one will not need it

    def work(self) -> list[FinishedPage]:
        self._drawing.sandboxes.replace_stuck()
        is_reading = self._reader and self._reader.in_flight
        self._handle_done_calls(wait=not (is_reading or self._waiting or self._finished))
        if self._waiting:
            waiting = [page for page in self._pages.values() if page in self._waiting]
            self._send_requests(waiting)
            self._find_layouts(waiting)
        # A step can take long, so pages that are finished are handed over first.
        if self._reader and self._reader.in_flight and not self._finished:
            self._reader.step()
        finished, self._finished = self._finished, []
        return finished

    def end(self, conversion: int) -> None:
        for page in [page for page in self._pages.values() if page.task.conversion == conversion]:
            self._forget(page)
        self._finished = [page for page in self._finished if page[0].conversion != conversion]
        if self._reader and not self._pages:
            self._reader.cancel()
        self._drawing.sandboxes.end(conversion)
        for runner in self._runners:
            runner.call(PausedPages.end, conversion)

    def close(self) -> None:
        self._drawing.sandboxes.close()
        for runner in self._runners:
            runner.close()
        if self._reader:
            self._reader.cancel()

    def _await(self, page: _Page, call: Future[Any], handle: Callable[[_Page, Any], None]) -> None:
        page.call = call
        call.add_done_callback(lambda _: self._done_calls.put((page, handle)))

    def _handle_done_calls(self, wait: bool) -> None:
        with suppress(Empty):
            while wait or not self._done_calls.empty():
                (page, handle), wait = self._done_calls.get(timeout=POLL_SECONDS), False
                call, page.call = page.call, None
                if not call:  # the page has been given up
                    continue
                if call.cancelled():  # it was waiting behind a page that hangs
                    self._await(page, self._drawing.draw(page.task), self._on_drawn)
                elif isinstance(call.exception(), EOFError):
                    self._lose_runner(page.runner)
                else:
                    handle(page, call.result())

    def _on_drawn(self, page: _Page, drawn: PageResult | DrawnPage) -> None:
        if isinstance(drawn, PageResult):
            return self._finish(page, drawn)
        if drawn.wants_lines:
            self._drawing.provide(self._models.line_model)
            if self._models.line_model:
                return self._await(page, self._drawing.draw(page.task), self._on_drawn)
        # A GPU writes a page in less time than Tesseract reads it.
        if drawn.wants_lines and drawn.needs_vlm and not (self._on_gpu or drawn.has_full_layer):
            self._await(page, self._drawing.add_tesseract(page.task, drawn), self._start)
        else:
            self._start(page, drawn)
        if drawn.needs_vlm:  # so that it loads while the other processes work
            if page.task.options.layout == "pp-doclayout":
                _ = self._models.detector  # first, so that no large download is wasted if this cannot be had
            self._reader = self._models.reader

    def _start(self, page: _Page, drawn: DrawnPage) -> None:
        held = Counter(other.runner for other in self._pages.values())
        if len(self._runners) < max(self._most_children, 1) and all(map(held.get, self._runners)):
            card, is_verbose = self._models.checkpoint.card, self._models.options.verbose
            self._runners.append(StepsInChild(card, is_verbose) if self._most_children else StepsHere(card))
        page.runner = min(self._runners, key=held.__getitem__)
        self._await(page, page.runner.call(PausedPages.start, page.task, drawn), self._on_pause)

    def _resume(self, page: _Page, answers: list[Any] | None) -> None:
        self._with_reader.discard(page)
        self._waiting.discard(page)
        assert page.runner
        self._await(page, page.runner.call(PausedPages.resume, page.task, answers), self._on_pause)

    def _on_pause(self, page: _Page, pause: Pause) -> None:
        if isinstance(pause, PageResult):
            return self._finish(page, pause)
        if isinstance(pause, Requests):
            page.rounds.add(pause)
        else:
            page.layout_query = pause
        self._waiting.add(page)

    def _send_requests(self, waiting: list[_Page]) -> None:
        """Fill the reader, from the oldest pages first."""
        for page in (page for page in waiting if page.rounds.unsent):
            self._reader = reader = self._models.reader
            while page.rounds.unsent and reader.in_flight < reader.capacity:
                reader.submit(page.rounds.unsent.popleft())
            if page.rounds.unsent:
                return
            if page.rounds.has_unmade:
                self._resume(page, None)
            else:
                self._waiting.remove(page)
                self._with_reader.add(page)

    def _find_layouts(self, waiting: list[_Page]) -> None:
        queries = {page: page.layout_query for page in waiting if page.layout_query}
        is_reader_full = self._reader and self._reader.in_flight >= self._reader.capacity
        if not queries or (is_reader_full and len(queries) < _LAYOUT_BATCH):
            return
        found = iter(self._models.detector([each for query in queries.values() for each in query.inputs]))
        for page, query in queries.items():
            page.layout_query = None
            self._resume(page, [*islice(found, len(query.inputs))])

    def _lose_runner(self, runner: StepRunner | None) -> None:
        assert runner
        runner.close()
        self._runners.remove(runner)
        for page in [page for page in self._pages.values() if page.runner is runner]:
            if page.is_second_try:
                self._finish(page, PageResult.failure(page.task.number, _STEPS_DIED))
            else:
                self._forget(page)
                self.add(page.task)
                self._pages[page.task].is_second_try = True

    def _finish(self, page: _Page, result: PageResult) -> None:
        self._forget(page)
        self._finished.append((page.task, result))

    def _forget(self, page: _Page) -> None:
        del self._pages[page.task]
        self._waiting.discard(page)
        self._with_reader.discard(page)
        if page.call:
            page.call.cancel()
        if self._reader and page.rounds.unanswered:
            self._reader.cancel(page.rounds.unanswered.values())
        page.call = page.runner = None

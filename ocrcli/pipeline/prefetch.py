"""Draws and analyses the next few pages in sandboxes, so that the model does not wait for them."""

import time
from collections import Counter
from concurrent import futures
from concurrent.futures import Future
from dataclasses import dataclass, replace
from pathlib import Path

from ocrcli.catalog.cards import Card
from ocrcli.catalog.line_models import LineModel, local_line_model
from ocrcli.core.document import Page
from ocrcli.core.errors import InputError
from ocrcli.core.options import Options
from ocrcli.pipeline.analysis import (
    AnalysisOptions,
    PageAnalysis,
    analyse_page,
    read_with_tesseract,
    with_layer_failure,
)
from ocrcli.pipeline.tasks import POLL_SECONDS, PageTask
from ocrcli.pipeline.without_model import read_without_model
from ocrcli.sources.open_file import OpenFile
from ocrcli.sources.sandbox import Sandbox

_MOST_SANDBOXES = 8  # each is a process with its own copy of the PDF library
_MOST_LINE_THREADS = 4  # in a sandbox. Its networks are too small to use more
_PAGES_PER_SANDBOX = 2  # one being drawn, and one to go on with
_OVERTAKE_SECONDS = 10.0  # a page that takes longer may be hanging, so later ones may pass it
_LINE_MODEL_SECONDS = 2.0  # that a thread waits for it. Python cannot exit while one is waiting


@dataclass(frozen=True)
class PageEvent:
    """A page is drawn, or is ready. These are two events so that the model loads while Tesseract reads."""

    task: PageTask
    analysis: Page | PageAnalysis | InputError  # a Page is finished
    is_ready: bool = False
    is_put_off: bool = False  # it waited in vain for the line reader, and has to be made ready again


class Prefetcher:
    def __init__(self, options: Options, card: Card, on_gpu: bool, cores: int) -> None:
        # A model on a CPU has a use for every core. One on a GPU outruns several; a text layer needs none.
        needs_several = on_gpu or options.ocr_mode != "force" or options.reads_lines_first(on_gpu)
        count = min(max(cores // 2, 2), cores, _MOST_SANDBOXES) if needs_several else 1
        self.capacity = count * _PAGES_PER_SANDBOX
        self._card, self._options = card, options
        self._lines_first = options.reads_lines_first(on_gpu)
        # A single page can use every core, and beside a GPU the line reader has them to itself.
        self._line_threads = min(cores, max(cores // count, 2), _MOST_LINE_THREADS)
        self._line_model: Future[LineModel | None] = Future()
        if options.ocr_mode == "never":
            self.provide(None)
        elif line_model := local_line_model(options):
            self.provide(line_model)
        self._with_tesseract = not on_gpu  # a GPU writes a page in less time than Tesseract reads it
        self._pages_held = Counter(
            {Sandbox(options.password, card.dpi, options.draw_timeout): 0 for _ in range(count)}
        )
        self._open_files: dict[Sandbox, tuple[Path, str]] = {}
        self._pending: dict[Future[PageEvent], tuple[Sandbox, float]] = {}  # with when each may be passed

    @property
    def has_room(self) -> bool:
        return self._pages_held.total() < self.capacity

    def provide(self, line_model: LineModel | None) -> None:
        """Give the pages that wait for the line reader its files, or None if there are none."""
        if not self._line_model.done():
            self._line_model.set_result(line_model and replace(line_model, threads=self._line_threads))

    def needs_vlm(self, analysis: PageAnalysis) -> bool:
        """Return whether the VLM is sure to read a page that has just been drawn."""
        gets_lines = analysis.wants_lines and self._lines_first and self._line_model.result()
        is_settled = analysis.is_blank or analysis.uses_layer or analysis.uses_lines or gets_lines
        return self._options.has_vlm and not is_settled

    def add(self, task: PageTask) -> None:
        sandbox = min(self._pages_held, key=self._pages_held.__getitem__)
        self._pages_held[sandbox] += 1
        drawn = sandbox.in_background(self._draw, sandbox, task)
        ready = sandbox.in_background(lambda: self._add_reference_text(sandbox, drawn.result()))
        self._pending |= dict.fromkeys((drawn, ready), (sandbox, time.monotonic() + _OVERTAKE_SECONDS))

    def take(self, wait: bool) -> PageEvent | None:
        """Return the next event, if it has come. They keep the pages' order, unless a page is very slow."""
        now, awaited = time.monotonic(), []
        for future, (_, overtake_at) in self._pending.items():
            awaited.append(future)
            if overtake_at > now:
                break
        if wait:
            futures.wait(awaited, POLL_SECONDS, futures.FIRST_COMPLETED)
        if (done := next((future for future in awaited if future.done()), None)) is None:
            return None
        (sandbox, _), event = self._pending[done], done.result()
        if event.is_put_off:  # its first event has been taken by now, so it will not wait again
            drawn = replace(event, is_put_off=False)
            again = sandbox.in_background(self._add_reference_text, sandbox, drawn)
            self._pending = {
                again if future is done else future: own for future, own in self._pending.items()
            }
            return None
        del self._pending[done]
        self._pages_held[sandbox] -= event.is_ready
        return event

    def close(self) -> None:
        self._pending.clear()
        self._line_model.cancel()
        for sandbox in self._pages_held:
            sandbox.close()

    def _draw(self, sandbox: Sandbox, task: PageTask) -> PageEvent:
        try:
            if self._open_files.pop(sandbox, None) != (task.location, task.sha256):
                sandbox.open(task.location)
            self._open_files[sandbox] = (task.location, task.sha256)
            chosen = replace(AnalysisOptions.of(self._options), lines_first=self._lines_first)
            if self._line_model.done():
                line_model = self._line_model.result()
                chosen = replace(chosen, line_model=line_model, has_no_line_model=not line_model)
            return PageEvent(task, prepare_page(sandbox, task.number, self._card, self._options, chosen))
        except InputError as error:
            return PageEvent(task, error)

    def _add_reference_text(self, sandbox: Sandbox, drawn: PageEvent) -> PageEvent:
        """Have the line reader read a page that was drawn before its download, or else Tesseract."""
        analysis = drawn.analysis
        if not (isinstance(analysis, PageAnalysis) and analysis.wants_lines):
            return replace(drawn, is_ready=True)
        try:
            line_model = self._line_model.result(_LINE_MODEL_SECONDS)
        except TimeoutError:
            return replace(drawn, is_put_off=True)
        if line_model:
            return replace(self._draw(sandbox, drawn.task), is_ready=True)
        if self._with_tesseract and self.needs_vlm(analysis) and not analysis.has_full_layer:
            lines = tuple(read_with_tesseract(sandbox, analysis.sheet.image))
            analysis = replace(
                analysis, lines=lines or analysis.lines, reference_text=analysis.reference_text + lines
            )
        return replace(drawn, analysis=analysis, is_ready=True)


def prepare_page(
    sandbox: Sandbox, number: int, card: Card, options: Options, chosen: AnalysisOptions | None = None
) -> Page | PageAnalysis:
    """Return a page that needed no model, or else its analysis."""
    chosen = chosen or AnalysisOptions.of(options)
    try:
        return sandbox.call(_prepare, number, card, options, chosen)
    except InputError as error:
        cause = error
        if sandbox.is_running or options.ocr_mode == "never":
            raise
    # It may have been the text layer that crashed the sandbox, so the page is tried without it.
    return with_layer_failure(sandbox.call(analyse_page, number, chosen, False), cause)


def _prepare(
    file: OpenFile, number: int, card: Card, options: Options, chosen: AnalysisOptions
) -> Page | PageAnalysis:
    page = read_without_model(file, number, card, options, may_read_pictures=not chosen.has_no_line_model)
    return page or analyse_page(file, number, chosen, with_layer=True)

"""Draws and analyses pages in sandboxes, several at a time, so that the model does not wait for them."""

import pickle
from concurrent.futures import Future
from dataclasses import dataclass, field, replace

from ocrcli.catalog.cards import Card
from ocrcli.catalog.line_models import LineModel, local_line_model
from ocrcli.core.errors import HangError, InputError
from ocrcli.core.lines import Line
from ocrcli.core.options import Options
from ocrcli.pipeline.analysis import (
    AnalysisOptions,
    PageAnalysis,
    analyse_page,
    analyse_without_layer,
)
from ocrcli.pipeline.page_sandboxes import PageSandboxes
from ocrcli.pipeline.tasks import PageResult, PageTask
from ocrcli.pipeline.without_model import read_without_model
from ocrcli.sources.open_file import OpenFile
from ocrcli.sources.sandbox import Sandbox

_MOST_SANDBOXES, _MOST_BESIDE_GPU = 8, 32  # each is a process with its own copy of the PDF library
_SANDBOX_BYTES = 10**9  # the most that one takes with the line reader, and the pages that it has drawn
_MOST_LINE_THREADS = 4  # in a sandbox. Its networks are too small to use more
_TESSERACT_SECONDS = 20  # on a photograph or a halftone it can take minutes, and no draft is worth that


@dataclass(frozen=True)
class DrawnPage:
    """A page's analysis. It stays pickled until its steps run, so passing it on costs almost nothing."""

    pickled: bytes = field(repr=False)
    wants_lines: bool  # the line reader would have read it, but was not at hand
    needs_vlm: bool  # for certain, unless it is drawn again with the line reader
    has_full_layer: bool
    tesseract_lines: tuple[Line, ...] = ()

    @classmethod
    def of(cls, analysis: PageAnalysis, options: Options) -> "DrawnPage":
        needs_vlm = options.has_vlm and not (analysis.is_blank or analysis.uses_layer or analysis.uses_lines)
        return cls(pickle.dumps(analysis), analysis.wants_lines, needs_vlm, analysis.has_full_layer)

    def analysis(self) -> PageAnalysis:
        own, lines = pickle.loads(self.pickled), self.tesseract_lines
        return replace(own, lines=lines or own.lines, reference_text=own.reference_text + lines)


class DrawingPool:
    """Decides how many sandboxes draw pages, and what each page is drawn with."""

    def __init__(self, options: Options, card: Card, on_gpu: bool, cores: int, memory: int) -> None:
        # A model on a CPU has a use for every core. One on a GPU needs one, and outruns all the others.
        count = min(cores - 1, _MOST_BESIDE_GPU) if on_gpu else min(cores // 2, _MOST_SANDBOXES)
        count = min(max(min(count, memory // _SANDBOX_BYTES), 2), cores)
        self.sandboxes = PageSandboxes(count, card.dpi)
        self._count = count
        self._card, self._on_gpu, self._cores = card, on_gpu, cores
        self._line_model = local_line_model(options)
        self._has_no_line_model = False

    def size(self, options: Options) -> int:
        """Return how many sandboxes share pages with these options. One keeps up with a VLM on a CPU."""
        is_vlm_bound = options.ocr_mode == "force" and not (self._on_gpu or options.reads_lines_first(False))
        return 1 if is_vlm_bound else self._count

    def provide(self, line_model: LineModel | None) -> None:
        """Give later pages the line reader's files, or None if there are none to be had."""
        self._line_model, self._has_no_line_model = line_model, not line_model

    def draw(self, task: PageTask) -> Future[PageResult | DrawnPage]:
        """Return the result of a page that needs no model or cannot be drawn, or else its analysis."""
        return self.sandboxes.submit(
            task,
            self.size(task.options),
            lambda sandbox: self._draw(sandbox, task),
            lambda error: _failure(task, error),
        )

    def add_tesseract(self, task: PageTask, drawn: DrawnPage) -> Future[DrawnPage]:
        """Have Tesseract read a page. It is a call of its own, so that a crash costs no picture."""
        return self.sandboxes.submit(
            task,
            self.size(task.options),
            lambda sandbox: replace(drawn, tesseract_lines=tuple(read_with_tesseract(sandbox, drawn))),
            lambda _: drawn,
        )

    def _draw(self, sandbox: Sandbox, task: PageTask) -> PageResult | DrawnPage:
        options, line_model = task.options, self._line_model
        chosen = replace(AnalysisOptions.of(options), lines_first=options.reads_lines_first(self._on_gpu))
        if options.ocr_mode == "never" or self._has_no_line_model:
            chosen = replace(chosen, has_no_line_model=True)
        elif line_model:
            # A single page can use every core, and beside a GPU the line reader has them to itself.
            threads = min(self._cores, max(self._cores // self.size(options), 2), _MOST_LINE_THREADS)
            chosen = replace(chosen, line_model=replace(line_model, threads=threads))
        try:
            return sandbox.call(_prepare, task.number, self._card, options, chosen)
        except InputError as error:
            if sandbox.is_running or options.ocr_mode == "never":
                raise
            return sandbox.call(_prepare_without_layer, task.number, options, chosen, error)


def _failure(task: PageTask, error: InputError) -> PageResult:
    return PageResult.failure(task.number, str(error), isinstance(error, HangError))


def _prepare(
    file: OpenFile, number: int, card: Card, options: Options, chosen: AnalysisOptions
) -> PageResult | DrawnPage:
    if page := read_without_model(
        file, number, card, options, may_read_pictures=not chosen.has_no_line_model
    ):
        return PageResult(page=page)
    return DrawnPage.of(analyse_page(file, number, chosen, with_layer=True), options)


def _prepare_without_layer(
    file: OpenFile, number: int, options: Options, chosen: AnalysisOptions, cause: InputError
) -> DrawnPage:
    return DrawnPage.of(analyse_without_layer(file, number, chosen, cause), options)


def read_with_tesseract(sandbox: Sandbox, drawn: DrawnPage) -> list[Line]:
    return sandbox.call(_tesseract, drawn, seconds=_TESSERACT_SECONDS)


def _tesseract(_: OpenFile, drawn: DrawnPage) -> list[Line]:
    from ocrcli.sources.tesseract import tesseract_lines

    try:
        return tesseract_lines(drawn.analysis().sheet.image)
    except Exception:  # as where its language data is damaged
        return []

"""Draws and analyses pages in sandboxes, several at a time, so that the model does not wait for them."""

import pickle
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import psutil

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
from ocrcli.pipeline.tasks import PageResult, PageTask
from ocrcli.pipeline.without_model import read_without_model
from ocrcli.sources.open_file import OpenFile
from ocrcli.sources.sandbox import Sandbox

_Result = TypeVar("_Result")

_MOST_SANDBOXES, _MOST_BESIDE_GPU = 8, 32  # each is a process with its own copy of the PDF library
_SANDBOX_BYTES = 10**9  # the most that one takes with the line reader, and the pages that it has drawn
_MOST_LINE_THREADS = 4  # in a sandbox. Its networks are too small to use more
_STUCK_SECONDS = 10.0  # a page that takes longer may be hanging, so other conversions stop waiting behind it
_MOST_SET_ASIDE = 8  # stuck sandboxes. Where pages are slow for want of cores, more would only slow them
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


@dataclass(eq=False)
class _Slot:
    sandbox: Sandbox
    file: tuple[int, Path, str] | None = None  # that is open, by its conversion, place and hash
    calls: dict[Future[Any], int] = field(default_factory=dict)  # running or queued, with their conversions
    running: tuple[int, float] | None = None  # the present call's conversion, and when it began


class DrawingPool:
    """Sandboxes that draw pages. Each is started when it is first needed, and then kept."""

    def __init__(self, options: Options, card: Card, on_gpu: bool, cores: int) -> None:
        # A model on a CPU has a use for every core. One on a GPU needs one, and outruns all the others.
        count = min(cores - 1, _MOST_BESIDE_GPU) if on_gpu else min(cores // 2, _MOST_SANDBOXES)
        count = min(max(min(count, psutil.virtual_memory().available // 2 // _SANDBOX_BYTES), 2), cores)
        self._slots = [_Slot(Sandbox(None, card.dpi)) for _ in range(count)]
        self._set_aside: list[_Slot] = []  # each finishes one conversion's calls, and is then closed
        self._card, self._on_gpu, self._cores = card, on_gpu, cores
        self._line_model = local_line_model(options)
        self._has_no_line_model = False

    def size(self, options: Options) -> int:
        """Return how many sandboxes share pages with these options. One keeps up with a VLM on a CPU."""
        is_vlm_bound = options.ocr_mode == "force" and not (self._on_gpu or options.reads_lines_first(False))
        return 1 if is_vlm_bound else len(self._slots)

    def provide(self, line_model: LineModel | None) -> None:
        """Give later pages the line reader's files, or None if there are none to be had."""
        self._line_model, self._has_no_line_model = line_model, not line_model

    def draw(self, task: PageTask) -> Future[PageResult | DrawnPage]:
        """Return the result of a page that needs no model or cannot be drawn, or else its analysis."""
        return self._submit(
            task, lambda sandbox: self._draw(sandbox, task), lambda error: _failure(task, error)
        )

    def add_tesseract(self, task: PageTask, drawn: DrawnPage) -> Future[DrawnPage]:
        """Have Tesseract read a page. It is a call of its own, so that a crash costs no picture."""
        return self._submit(
            task,
            lambda sandbox: replace(drawn, tesseract_lines=tuple(read_with_tesseract(sandbox, drawn))),
            lambda _: drawn,
        )

    def replace_stuck(self) -> None:
        """Replace each sandbox that has long kept another conversion waiting. Those calls are cancelled."""
        for slot in self._slots:
            conversion, began = slot.running or (None, time.monotonic())
            is_stuck = time.monotonic() - began > _STUCK_SECONDS and {*slot.calls.copy().values()} - {
                conversion
            }
            if is_stuck and len(self._set_aside) < _MOST_SET_ASIDE:
                self._replace(slot, conversion)
        self._close_set_aside()

    def end(self, conversion: int) -> None:
        """Close a conversion's files. A sandbox that is still drawing for it may be hanging, and is ended."""

        def close_file(slot: _Slot) -> None:
            if slot.file and slot.file[0] == conversion:
                slot.file = None
                slot.sandbox.close_file()

        for slot in self._slots:
            if (running := slot.running) and running[0] == conversion:
                self._replace(slot, conversion)
        self._close_set_aside(conversion)
        for slot in self._slots:
            slot.sandbox.in_background(close_file, slot)

    def close(self) -> None:
        for slot in self._slots + self._set_aside:
            slot.sandbox.close()

    def _replace(self, slot: _Slot, conversion: int | None) -> None:
        """Leave a sandbox to one conversion, unless another's call has just begun in it."""
        if all(call.cancel() for call, own in slot.calls.copy().items() if own != conversion):
            self._slots[self._slots.index(slot)] = _Slot(Sandbox(None, self._card.dpi))
            self._set_aside.append(slot)

    def _close_set_aside(self, ended: int | None = None) -> None:
        for slot in [slot for slot in self._set_aside if {*slot.calls.copy().values()} <= {ended}]:
            self._set_aside.remove(slot)
            slot.sandbox.close()

    def _submit(
        self, task: PageTask, call: Callable[[Sandbox], _Result], on_error: Callable[[InputError], _Result]
    ) -> Future[_Result]:
        """Run `call` on the least busy sandbox's thread, once it has the task's file open."""
        slot = min(self._slots[: self.size(task.options)], key=lambda slot: len(slot.calls))
        sandbox, file = slot.sandbox, (task.conversion, task.location, task.sha256)

        def run() -> _Result:
            slot.running = (task.conversion, time.monotonic())
            try:
                if slot.file != file:
                    slot.file = None
                    sandbox.password, sandbox.seconds = task.options.password, task.options.draw_timeout
                    sandbox.open(task.location)
                    slot.file = file
                return call(sandbox)
            except InputError as error:
                return on_error(error)
            finally:
                slot.running = None

        future = sandbox.in_background(run)
        slot.calls[future] = task.conversion
        future.add_done_callback(slot.calls.pop)
        return future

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

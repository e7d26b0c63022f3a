"""Keeps the next few pages drawn and ready."""

import time
from collections import Counter
from concurrent import futures
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from ocrcli.errors import InputError
from ocrcli.options import Options
from ocrcli.sources.rasteriser import Rasteriser
from ocrcli.sources.survey import Survey, Wishes
from ocrcli.tasks import PageTask

_MOST_LANES = 8
_PAGES_PER_LANE = 2
_WAIT_SECONDS = 0.02
_PATIENCE_SECONDS = 10.0


@dataclass(frozen=True)
class PageDrawn:
    """Comes before each PageReady, so that the model can load while Tesseract reads."""

    needs_model: bool


@dataclass(frozen=True)
class PageReady:
    task: PageTask
    survey: Survey | InputError


Event = PageDrawn | PageReady


class _Lane:
    """A process that draws pages, and the thread that waits on it. Neither starts until it is needed."""

    def __init__(self, options: Options, dpi: int, on_gpu: bool) -> None:
        self._rasteriser = Rasteriser(options.password, dpi, options.draw_timeout)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="draw")
        self._open: tuple[Path, str] | None = None
        self._wishes = Wishes(
            may_use_layer=options.ocr_mode != "force",
            must_use_layer=options.ocr_mode == "never",
            with_regions=options.ocr_mode == "force" and options.layout == "builtin",
            may_turn=not options.no_repair,
        )
        # A GPU writes a page in less time than Tesseract reads it.
        self._with_tesseract = not on_gpu
        self._survey: Survey | InputError | None = None

    def draw(self, task: PageTask) -> list[Future[Event]]:
        return [self._thread.submit(self._draw, task), self._thread.submit(self._witness, task)]

    def close(self) -> None:
        self._rasteriser.close()
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _draw(self, task: PageTask) -> Event:
        try:
            if self._open != (task.location, task.sha256):
                self._open = None
                self._rasteriser.open(task.location)
                self._open = (task.location, task.sha256)
            self._survey = self._rasteriser.survey(task.number, self._wishes)
        except InputError as error:
            self._survey = error
        return PageDrawn(self._is_for_model(self._survey))

    def _witness(self, task: PageTask) -> Event:
        survey, self._survey = self._survey, None
        assert survey is not None
        if isinstance(survey, Survey) and self._with_tesseract and self._is_for_model(survey):
            lines = () if survey.has_full_witness else tuple(self._rasteriser.tesseract())
            survey = replace(survey, lines=lines or survey.lines, witness=survey.witness + lines)
        return PageReady(task, survey)

    def _is_for_model(self, survey: Survey | InputError) -> bool:
        return isinstance(survey, Survey) and not (
            survey.is_blank or survey.parts or self._wishes.must_use_layer
        )


class Feed:
    def __init__(self, options: Options, dpi: int, on_gpu: bool, cores: int) -> None:
        # A model on a CPU has a use for every core. One on a GPU outruns several; a text layer needs none.
        lanes = min(max(cores // 2, 2), cores, _MOST_LANES) if on_gpu or options.ocr_mode != "force" else 1
        self.capacity = lanes * _PAGES_PER_LANE
        self._pages = Counter({_Lane(options, dpi, on_gpu): 0 for _ in range(lanes)})
        self._coming: dict[Future[Event], tuple[_Lane, float]] = {}

    @property
    def has_room(self) -> bool:
        return self._pages.total() < self.capacity

    def add(self, task: PageTask) -> None:
        lane = min(self._pages, key=self._pages.__getitem__)
        self._pages[lane] += 1
        self._coming |= dict.fromkeys(lane.draw(task), (lane, time.monotonic() + _PATIENCE_SECONDS))

    def take(self, wait: bool) -> Event | None:
        """In the order of adding, except that a page which hangs one lane does not hold up the others."""
        now, awaited = time.monotonic(), []
        for future, (_, deadline) in self._coming.items():
            awaited.append(future)
            if deadline > now:
                break
        if wait:
            futures.wait(awaited, _WAIT_SECONDS, futures.FIRST_COMPLETED)
        if (ready := next((future for future in awaited if future.done()), None)) is None:
            return None
        (lane, _), event = self._coming.pop(ready), ready.result()
        self._pages[lane] -= isinstance(event, PageReady)
        return event

    def close(self) -> None:
        self._coming.clear()
        for lane in self._pages:
            lane.close()

"""Checks a VLM's reading of a whole scan against the line reader, and leaves the ink checks what remains."""

from collections.abc import Sequence

import numpy as np

from ocrcli.core.document import Doubt
from ocrcli.core.geometry import Box
from ocrcli.pipeline.checks.coverage import PARTLY_INSIDE, shares
from ocrcli.pipeline.checks.readings import Reading
from ocrcli.pipeline.cross_check.page import cross_check, unread_doubts
from ocrcli.pipeline.reading.context import PageContext
from ocrcli.sources.ink.runs import InkRun

QUOTING_TASKS = ("page", "text", "table", "code", "formula")  # a chart's values, say, are not printed


class LineCheck:
    """Settles a page's readings before and after they are repaired. With no lines it changes nothing."""

    def __init__(self, context: PageContext, wants_all_text: bool) -> None:
        self._context, self._wants_all_text = context, wants_all_text
        self._lines = context.scan.lines if context.scan and context.options.task in QUOTING_TASKS else ()
        self._illegible: list[Box] = []
        self._may_lack_text = False
        self._responses: int | None = None  # how many the VLM had given at the last check

    def settled(self, readings: list[Reading]) -> list[Reading]:
        context = self._context
        if not self._lines or self._responses == len(context.responses):
            return readings
        self._responses = len(context.responses)
        readings, doubts, self._illegible, self._may_lack_text = cross_check(
            context, readings, self._lines, self._wants_all_text
        )
        if all(reading.is_confirmed for reading in readings):  # so the rule against loops did no harm
            harmless = {r.problem for r in context.responses if r.reply.overruled and not r.is_final}
            context.doubts[:] = [doubt for doubt in context.doubts if doubt.reason not in harmless]
        context.doubts += doubts
        return readings

    def open_runs(self, readings: Sequence[Reading]) -> Sequence[InkRun]:
        """Return the ink that is still to be checked. Where neither model saw text, there is none."""
        runs = self._context.sheet.runs
        if not self._lines:
            return runs
        boxes = [*self._illegible, *(part for r in readings if not r.is_confirmed for part in r.parts)]
        # On a page that the line reader mostly cannot read, its finding no text in a place means nothing.
        is_all_open = (
            self._may_lack_text or sum(len(r.text) * (-1 if r.is_confirmed else 1) for r in readings) > 0
        )
        if not (boxes or is_all_open):
            return ()
        is_open = (shares(runs, boxes) > PARTLY_INSIDE).any(axis=1) | is_all_open
        settled = [part for reading in readings if reading.is_confirmed for part in reading.parts]
        is_open &= shares(runs, settled).sum(axis=1) < 1 / 2
        return [runs[place] for place in np.flatnonzero(is_open)]

    @property
    def doubts(self) -> list[Doubt]:
        """One for each line that was found, and that neither model has read."""
        return unread_doubts(self._illegible)

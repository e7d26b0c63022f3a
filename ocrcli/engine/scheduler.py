"""Which sequences hold a row of the cache. It touches no tensor, so it is tested without a model."""

from collections.abc import Iterable
from dataclasses import dataclass

WIDTH_STEP = 256  # tokens by which rows widen at a time. No prompt is started with less to spare


@dataclass(frozen=True)
class Plan:
    running: int  # this many of the oldest sequences run, and the others wait
    width: int  # tokens that each row holds


@dataclass(frozen=True)
class Scheduler:
    """Shares a budget of cached tokens between rows of equal width.

    The width follows what the sequences need now, not what they might come to need, so short crops
    run many at once. When rows must widen and no longer all fit, the youngest sequences give theirs up
    and start again later from the tokens that they have. The oldest always runs, so all of them end.
    """

    budget: int
    max_rows: int

    def plan(self, needs: Iterable[int], width: int) -> Plan:
        """Plan a step from the tokens that each sequence needs, oldest first, and the current width."""
        running = widest = 0
        for need in needs:
            wider = max(widest, min(-(-need // WIDTH_STEP) * WIDTH_STEP, self.budget))
            if running == self.max_rows or (running + 1) * wider > self.budget:
                break
            running, widest = running + 1, wider
        # Changing the width moves every cached token, so one that still fits is kept.
        still_fits = width >= widest and running * width <= self.budget
        return Plan(running, width if still_fits else widest)

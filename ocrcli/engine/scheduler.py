"""Which sequences hold a row of the cache. It touches no tensor, so it is tested without a model."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate

WIDTH_STEP = 256  # tokens by which rows widen at a time. No prompt is started with less to spare
# Launching a pass of prompts costs the host as much as many steps, however few prompts it has. So rows are
# left free until there is one for every so many that run, or for so many steps.
_RUNNING_PER_START, _LONGEST_WAIT = 8, 16
_BUDGET_PER_PACK = 4  # a pack of prompts is at most this part of the budget, which is small where memory is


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
        running, widest, most_rows = 0, 0, self.max_rows
        for need in needs:
            if need > widest:
                wider = min(-(-need // WIDTH_STEP) * WIDTH_STEP, self.budget)
                most_rows = min(most_rows, self.budget // wider)
                if running < most_rows:
                    widest = wider
            if running >= most_rows:
                break
            running += 1
        # Changing the width moves every cached token, so one that still fits is kept.
        still_fits = width >= widest and running * width <= self.budget
        return Plan(running, width if still_fits else widest)

    def pack(self, lengths: Iterable[int], most_tokens: int) -> int:
        """Return how many of these prompts, oldest first, go through one pass. The first always does."""
        room = min(most_tokens, self.budget // _BUDGET_PER_PACK)
        return max(sum(total <= room for total in accumulate(lengths)), 1)


def is_time_to_start(waiting: int, running: int, steps_waited: int) -> bool:
    """Return whether the prompts for which rows are free should run now, or wait for more to join them."""
    return waiting > 0 and (waiting * _RUNNING_PER_START >= running or steps_waited >= _LONGEST_WAIT)

"""Reads a table's rows from the order in which its text is drawn. Most programs draw it cell by cell."""

from dataclasses import dataclass
from itertools import pairwise

from ocrcli.layout.tables.phrases import Phrase, PhraseLine

_LONGEST_STEP = 3.0  # ems between the baselines of one cell, which may have a blank line


@dataclass
class _Run:
    """Phrases of one column, each drawn straight after the one above it."""

    phrases: list[Phrase]
    first: int  # line
    last: int

    @property
    def column(self) -> int:
        return self.phrases[0].first

    @property
    def middle(self) -> float:
        return (self.phrases[0].baseline + self.phrases[-1].baseline) / 2


def drawn_rows(lines: list[PhraseLine]) -> dict[int, bool]:
    """Return whether a line is in the row of the one above, for those lines where the order shows that."""
    runs = _runs(lines)
    if _is_by_column(runs, lines):
        return {}
    inside: set[int] = set()
    starts: set[int] = set()
    for run, following in pairwise(runs):
        if following.column < run.column and following.first > run.last:
            starts.add(following.first)
        elif following.column > run.column and following.first <= run.last and following.last >= run.first:
            # The first lines of a row's first run may be titles of their own.
            is_centred = abs(run.middle - following.middle) < run.phrases[0].size / 4
            first = min(run.first, following.first) if run.column or is_centred else following.first
            inside.update(range(first + 1, max(run.last, min(following.last, run.last)) + 1))
            if following.first < run.last or following.last == run.last:
                inside.update(range(following.first + 1, following.last + 1))
    return dict.fromkeys(starts, False) | dict.fromkeys(inside, True) if inside else {}


def _runs(lines: list[PhraseLine]) -> list[_Run]:
    numbered = ((number, phrase) for number, line in enumerate(lines) for phrase in line)
    runs: list[_Run] = []
    for number, phrase in sorted(numbered, key=lambda entry: entry[1].words[0].line):
        step = phrase.baseline - runs[-1].phrases[-1].baseline if runs else 0
        if 0 < step < _LONGEST_STEP * phrase.size and runs[-1].column == phrase.first:
            runs[-1].phrases.append(phrase)
            runs[-1].last = number
        else:
            runs.append(_Run([phrase], number, number))
    return runs


def _is_by_column(runs: list[_Run], lines: list[PhraseLine]) -> bool:
    """Return whether a run holds the cells of several rows: figures, or short lines level with all others."""
    if any(sum(phrase.is_figure for phrase in run.phrases) > 2 for run in runs):
        return True
    is_one_pass = all(run.column < following.column for run, following in pairwise(runs))
    return is_one_pass and len(lines) > 2 and len({len(line) for line in lines}) == 1

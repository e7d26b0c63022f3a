"""Reads a table's rows from the order in which its text is drawn. Most programs draw it cell by cell."""

from dataclasses import dataclass
from itertools import pairwise, starmap

from ocrcli.layout.tables.phrases import Phrase, PhraseLine

_MOST_FIGURES = 2  # one above the other in a cell. More are a column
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
    if not _is_by_cell(runs):
        return {}
    rows = [runs[:1]]
    for run, following in pairwise(runs):
        if following.column <= run.column:
            rows.append([])
        rows[-1].append(following)
    found: dict[int, bool] = {}
    reach = -1  # the last line of the row before
    for row in rows:
        first, last = _extent(row)
        if row[1:]:
            found |= dict.fromkeys(range(first + 1, last + 1), True)
            if min(run.first for run in row) > reach:
                found[min(run.first for run in row)] = False
        reach = last
    return found


def is_drawn_by_cell(lines: list[PhraseLine]) -> bool:
    return _is_by_cell(_runs(lines))


def _is_by_cell(runs: list[_Run]) -> bool:
    if runs and runs[0].phrases[0].words[0].is_scanned:
        return False
    is_by_column = any(sum(phrase.is_figure for phrase in run.phrases) > _MOST_FIGURES for run in runs)
    return any(starmap(_shows_cell, pairwise(runs))) and not is_by_column


def _shows_cell(run: _Run, following: _Run) -> bool:
    """Return whether the drawing goes back up to a cell on the right, which it never does line by line."""
    return run.column < following.column and following.first < run.last and following.last >= run.first


def _extent(row: list[_Run]) -> tuple[int, int]:
    """Return the first and last lines of a row. Its label may span rows, or come straight after a title."""
    label, *cells = row
    if label.column or not cells:
        return min(run.first for run in row), max(run.last for run in row)
    first, last = min(run.first for run in cells), max(run.last for run in cells)
    if label.first > last:
        return first, last
    is_centred = abs(label.middle - cells[0].middle) < label.phrases[0].size / 4
    has_title = any(p.text[0].isupper() and p.baseline == cells[0].phrases[0].baseline for p in label.phrases)
    return min(first, label.first) if is_centred and not has_title else first, max(last, label.last)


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

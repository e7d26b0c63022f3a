"""Makes whole labels of the words on a picture, and puts them in the order in which they are read.

Programs draw a label's lines one after another, and likewise the labels of an axis or of a legend.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import isclose
from typing import TypeVar

from ocrcli.core.geometry import Box, union
from ocrcli.core.lines import Line, joined_text, words_of
from ocrcli.core.words import Word, box_of, by_line

# In ems.
_WIDEST_SPACE = 0.9  # a wider gap in a line is between two labels
_MOST_LEADING = 1.55  # between a label's baselines. A legend's entries mostly stand farther apart
_WIDEST_STEP = 2.5  # of blank between the entries of a legend
_ALIGNED = 0.4  # between the edges or the middles of labels in one column or row

_MOST_PAIRED = 0.7  # of a legend's entries, that have another label in their row by chance
_FEWEST_TICKS = 3  # any two numbers have an even step
_NUMBER = re.compile(r"[^\w\s.-]? ?(-?\d*\.?\d+) ?[%kKmM]?")
_THOUSANDS = re.compile(r"(?<=\d)[., ](?=\d{3}(?!\d))")
_T = TypeVar("_T")


@dataclass(frozen=True, eq=False)
class Label:
    lines: list[Line]

    @cached_property
    def words(self) -> list[Word]:
        return words_of(self.lines)

    @cached_property
    def box(self) -> Box:
        return box_of(self.words)

    @cached_property
    def text(self) -> str:
        return joined_text(self.lines)

    @cached_property
    def number(self) -> float | None:
        """Its value, if it is only a number, with or without a unit's sign."""
        found = _NUMBER.fullmatch(_THOUSANDS.sub("", self.text).replace(",", ".").replace("\u2212", "-"))
        return float(found[1]) if found else None

    @property
    def size(self) -> float:
        return self.lines[0].size

    @property
    def middle(self) -> float:
        return (self.box[1] + self.box[3]) / 2

    @property
    def is_level(self) -> bool:
        return self.words[0].turn == 0


def find_labels(words: Sequence[Word]) -> list[Label]:
    """Return the labels that these words make. Both are in the order of drawing."""
    pieces = [
        Label([Line(piece)])
        for line in by_line(words)
        for piece in (_runs(line, _are_near) if line[0].turn is not None else [line])
    ]
    has_value = _level_with([piece for piece in pieces if piece.number is not None])

    def goes_on(above: Label, piece: Label) -> bool:
        (line,), (next_line,) = above.lines, piece.lines
        turns, size = {line.words[0].turn, next_line.words[0].turn}, max(above.size, piece.size)
        box, next_box = (union(word.level_box for word in each.words) for each in (line, next_line))
        return (
            len(turns) == 1
            and None not in turns
            and size / 2 < next_line.baseline - line.baseline < _MOST_LEADING * size
            and _are_aligned(box, next_box, size)
            and (above.number is None or piece.number is None)
            and not (has_value(above) and has_value(piece))  # as the names of close bars
        )

    return [Label([piece.lines[0] for piece in run]) for run in _runs(pieces, goes_on)]


def in_reading_order(labels: list[Label]) -> list[Label]:
    """Return the labels row by row, but with those of an upright axis or of a legend kept together."""
    has_neighbour = _level_with(labels)

    def is_in_column(one: Label, other: Label) -> bool:
        if not (one.is_level and other.is_level and _are_aligned(one.box, other.box, other.size)):
            return False
        if one.number is None and other.number is None:
            return max(other.box[1] - one.box[3], one.box[1] - other.box[3]) < _WIDEST_STEP * other.size
        return one.number is not None and other.number is not None

    groups: list[list[Label]] = []
    for run in _runs(labels, is_in_column):
        column = sorted(run, key=lambda label: label.middle)
        # The names of level bars are each read with the value beside them.
        is_legend = column[0].number is None and sum(map(has_neighbour, column)) < _MOST_PAIRED * len(column)
        groups += [column] if is_legend or _is_scale(column) else [[label] for label in column]
    return [label for row in _rows(groups) for group in row for label in group]


def _rows(groups: list[list[Label]]) -> list[list[list[Label]]]:
    """Return the groups in rows. A turned title is in the row of the column that it stands beside."""
    spans = sorted((group[0].middle, group[-1].middle) for group in groups if _is_scale(group))

    def height(group: list[Label]) -> float:
        first = group[0]
        if first.is_level:
            return first.middle
        top, bottom = spans[bisect_right(spans, (first.middle,)) - 1] if spans else (0, 0)
        return top if top <= first.middle <= bottom else first.box[1]

    rows = _runs(sorted(groups, key=height), lambda a, b: height(b) - height(a) < _ALIGNED * b[0].size)
    return [sorted(row, key=lambda group: group[0].box[0]) for row in rows]


def _runs(items: list[_T], belong_together: Callable[[_T, _T], bool]) -> list[list[_T]]:
    starts = [place for place, pair in enumerate(pairwise(items), 1) if not belong_together(*pair)]
    return [items[start:end] for start, end in pairwise([0, *starts, len(items)]) if end]


def _are_near(before: Word, word: Word) -> bool:
    return word.level_box[0] - before.level_box[2] < _WIDEST_SPACE * word.size


def _are_aligned(a: Box, b: Box, size: float) -> bool:
    left, right = a[0] - b[0], a[2] - b[2]
    return min(abs(left), abs(right), abs(left + right) / 2) < _ALIGNED * size


def _level_with(others: list[Label]) -> Callable[[Label], bool]:
    """Return a test of whether a label has one of these, other than itself, in its row."""
    middles, members = sorted(other.middle for other in others), set(others)

    def test(label: Label) -> bool:
        reach = _ALIGNED * label.size
        count = bisect_right(middles, label.middle + reach) - bisect_left(middles, label.middle - reach)
        return count > (label in members)

    return test


def _is_scale(column: list[Label]) -> bool:
    """Return whether labels, from the top down, are numbers that fall in even steps."""
    numbers = [label.number for label in column if label.number is not None]
    steps = [above - below for above, below in pairwise(numbers)]
    return len(numbers) >= _FEWEST_TICKS and all(step > 0 and isclose(step, steps[0]) for step in steps)

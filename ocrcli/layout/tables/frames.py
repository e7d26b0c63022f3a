"""Finds the places where a page's drawn lines may enclose a table."""

from bisect import bisect, bisect_left
from collections import defaultdict
from itertools import pairwise

import numpy as np

from ocrcli.core.geometry import Box, area, union
from ocrcli.layout.tables.drawn import Drawn
from ocrcli.layout.tables.rulings import (
    TOUCHING,
    Rule,
    Rules,
    shared_edges,
    upright_rules,
)

# In points.
_SMALLEST_CELL = 6  # no text fits in less
_NARROWEST_TABLE = 60
_SAME_END = 4  # the lines of one table begin and end this near to each other

_MOST_LINES = 4000  # that run one way. A page with more is a map or a plan


def find_frames(drawn: Drawn, lines: Rules) -> list[Box]:
    """Return the box of each set of connected lines that has several rows and columns, the smallest first.

    `lines` are the page's level ones.
    """
    upright = _long(
        Rules([*upright_rules(drawn.lines.boxes), *shared_edges(drawn.fills.boxes)]), _SMALLEST_CELL
    )
    if not 0 < len(upright) < _MOST_LINES:
        return []
    level = _long(lines, _SMALLEST_CELL)
    if len(level) > _MOST_LINES:
        return []
    places, (_, starts, ends) = [rule.place for rule in upright], np.array(upright).T
    sets = np.arange(len(upright))  # of each upright line, named by one of them
    crossing = []
    for rule in level:
        first, last = bisect_left(places, rule.start - TOUCHING), bisect(places, rule.end + TOUCHING)
        reaches = (starts[first:last] - TOUCHING < rule.place) & (rule.place < ends[first:last] + TOUCHING)
        if len(met := first + np.flatnonzero(reaches)):
            if (sets[met] != sets[met[0]]).any():
                sets[np.isin(sets, sets[met])] = sets[met[0]]
            crossing.append((rule, met[0]))
    members: defaultdict[int, tuple[list[Rule], list[Rule]]] = defaultdict(lambda: ([], []))
    for rule, number in crossing:
        members[int(sets[number])][0].append(rule)
    for rule, name in zip(upright, sets.tolist(), strict=True):
        members[name][1].append(rule)
    return sorted(filter(None, (_frame(*lines) for lines in members.values())), key=area)


def _long(rules: Rules, length: float) -> list[Rule]:
    return [rule for rule in rules if rule.end - rule.start > length]


def _frame(level: list[Rule], upright: list[Rule]) -> Box | None:
    box = union([*((a, y, b, y) for y, a, b in level), *((x, a, x, b) for x, a, b in upright)])
    has_rows = any(box[1] + _SMALLEST_CELL < rule.place < box[3] - _SMALLEST_CELL for rule in level)
    has_columns = any(box[0] + _SMALLEST_CELL < rule.place < box[2] - _SMALLEST_CELL for rule in upright)
    return box if has_rows and has_columns else None


def find_bands(lines: Rules) -> list[list[Box]]:
    """Return, for each set of level lines of one length, the boxes between them from the top down."""
    rules = _long(lines, _NARROWEST_TABLE)
    sets: dict[tuple[int, int], list[Rule]] = {}
    for rule in rules if len(rules) < _MOST_LINES else ():
        start, end = round(rule.start / _SAME_END), round(rule.end / _SAME_END)
        near = ((start + a, end + b) for a in (0, -1, 1) for b in (0, -1, 1))
        sets.setdefault(next((key for key in near if key in sets), (start, end)), []).append(rule)
    return [
        [(a.start, a.place, a.end, b.place) for a, b in pairwise(same) if b.place - a.place > _SMALLEST_CELL]
        for same in sets.values()
    ]

"""Joins the pieces in which a table's lines are drawn, and says where a line parts two places."""

from bisect import bisect, bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ocrcli.core.geometry import Box

# In points.
_SAME_PLACE = 1.2  # the pieces of one line differ by this much when their thicknesses do
TOUCHING = 2.5  # a line is broken by this much where another crosses it, or between cells' own borders


class Rule(NamedTuple):
    """A level line at a height, or an upright one at a distance from the left."""

    place: float
    start: float
    end: float


class Rules:
    """Whole lines that run one way, in the order of their places."""

    def __init__(self, pieces: Iterable[Rule]) -> None:
        self._places: list[float] = []
        groups: list[list[Rule]] = []
        for piece in sorted(pieces):
            if not groups or piece.place - self._places[-1] > _SAME_PLACE:
                self._places.append(piece.place)
                groups.append([])
            groups[-1].append(piece)
        self._rules = [_joined(group) for group in groups]

    def __iter__(self) -> Iterator[Rule]:
        return (rule for rules in self._rules for rule in rules)

    def between(self, low: float, high: float) -> list[Rule]:
        """Return the lines whose places are between these two."""
        return [rule for rules in self._at_places(low, high) for rule in rules]

    def parting(self, low: float, high: float, at: float) -> Rule | None:
        """Return the first line between two places that reaches `at` along its length."""
        for rules in self._at_places(low, high):
            count = bisect(rules, at, key=lambda rule: rule.start)
            if count and rules[count - 1].end >= at:
                return rules[count - 1]
        return None

    def _at_places(self, low: float, high: float) -> list[list[Rule]]:
        return self._rules[bisect_left(self._places, low) : bisect(self._places, high)]


def _joined(pieces: list[Rule]) -> list[Rule]:
    rules: list[Rule] = []
    for _, start, end in sorted(pieces, key=lambda piece: piece.start):
        if not rules or start > rules[-1].end + TOUCHING:
            rules.append(Rule(pieces[0].place, start, end))
        elif end > rules[-1].end:
            rules[-1] = Rule(pieces[0].place, rules[-1].start, end)
    return rules


def level_rules(boxes: Iterable[Box]) -> list[Rule]:
    return [Rule((y0 + y1) / 2, x0, x1) for x0, y0, x1, y1 in boxes if x1 - x0 > y1 - y0]


def upright_rules(boxes: Iterable[Box]) -> list[Rule]:
    return [Rule((x0 + x1) / 2, y0, y1) for x0, y0, x1, y1 in boxes if x1 - x0 <= y1 - y0]


def level_edges(fills: Iterable[Box]) -> list[Rule]:
    """Return the tops and bottoms of shaded rectangles."""
    return [Rule(y, x0, x1) for x0, y0, x1, y1 in fills for y in (y0, y1)]


def shared_edges(fills: Sequence[Box]) -> list[Rule]:
    """Return the sides at which shaded rectangles meet, as the cells of a row do."""
    lefts = Rules(Rule(x0, y0, y1) for x0, y0, _, y1 in fills)
    return [
        Rule(x1, y0, y1)
        for _, y0, x1, y1 in fills
        if lefts.parting(x1 - TOUCHING, x1 + TOUCHING, (y0 + y1) / 2)
    ]

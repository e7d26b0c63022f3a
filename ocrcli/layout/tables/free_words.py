"""Keeps account of the words of a page that no table has yet taken, and finds those within a box."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from ocrcli.core.geometry import Box, share_inside
from ocrcli.core.words import PageWords, Word, box_of
from ocrcli.layout.regions import Region
from ocrcli.layout.tables.drawn import Drawn
from ocrcli.layout.tables.rulings import Rules, level_edges, level_rules

# In points.
_LARGEST_MARK = 30  # a larger drawing is no tick or icon in a cell
_STROKE = 6  # by which the box of a stroked path may be larger than the path


class FreeWords:
    """A page's words, each with the region that the layout model put it in."""

    def __init__(self, regions: list[Region], page: PageWords) -> None:
        self.page, self.drawn = page, Drawn(page)
        self.region_of = {word: region for region in regions for word in region.words}
        self.label_of_line = {word.line: region.label for word, region in self.region_of.items()}
        self._numbers = {word: number for number, word in enumerate(page.words)}
        boxes = np.array([word.box for word in page.words])
        self._xs, ys = (boxes[:, :2] + boxes[:, 2:]).T / 2
        self._downwards = ys.argsort()
        self._ys = ys[self._downwards]
        self._is_free = np.array([word.turn is not None and word in self.region_of for word in page.words])

    def __contains__(self, word: Word) -> bool:
        return bool(self._is_free[self._numbers[word]])

    def within(self, box: Box) -> list[Word]:
        """Return the free words whose middles are in a box, in the page's order."""
        first, last = self._ys.searchsorted(box[1::2])
        near = self._downwards[first:last]
        found = near[self._is_free[near] & (box[0] <= self._xs[near]) & (self._xs[near] <= box[2])]
        return [self.page.words[number] for number in sorted(found.tolist())]

    def take(self, words: Iterable[Word]) -> None:
        self._is_free[[self._numbers[word] for word in words]] = False

    def in_order(self, words: Iterable[Word]) -> list[Word]:
        return sorted(words, key=self._numbers.__getitem__)

    def has_drawing(self, words: list[Word]) -> bool:
        """Return whether something large is drawn among some words, other than lines and shading."""
        box = box_of(words)
        return any(
            min(b[2] - b[0], b[3] - b[1]) > _LARGEST_MARK
            and share_inside(b, box) > 1 / 2
            and not self.level.parting(b[1] - _STROKE, b[1] + _STROKE, b[0] + 2 * _STROKE)
            for b in self.drawn.shapes.meeting(box)
        )

    @cached_property
    def level(self) -> Rules:
        """The page's level lines, with the edges of its shading."""
        return Rules([*level_rules(self.drawn.lines.boxes), *level_edges(self.page.fills)])

    def share_labelled(self, words: list[Word], label: str) -> float:
        return sum(self.region_of[word].label == label for word in words) / len(words)

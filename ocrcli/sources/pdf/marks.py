"""Finds the small shapes that stand beside a page's words, as bullets and tick boxes do."""

from collections import Counter, defaultdict
from itertools import pairwise, product
from typing import NamedTuple

from ocrcli.core.geometry import Box
from ocrcli.sources.pdf.small_shapes import LARGEST_MARK, ShapeIndex, SmallShape, touch
from ocrcli.sources.pdf.words import MID_HEIGHT, PdfWord

TICKS = frozenset("Xx✓✔✗✘\xd7•")  # as they are typed into a box
# In ems of the words beside the mark.
LEAST_ROOM = 0.8  # between two words, for a mark to stand there
NEIGHBOURHOOD = 3  # the entries of a legend, and the items of a list, stand this near to each other
_REACH = 2.5  # a bullet is at most a tab from its item
_LABEL_FIRST = 1  # counted as further, as the words are more often after their mark
_OFF_CENTRE = 0.3  # between the mark's middle and theirs

_WIDEST_WORD = 150  # points
_WORDS_OF_PROSE = 4  # on one line. A chart's label has fewer


class Mark(NamedTuple):
    """A shape that begins or ends a phrase."""

    shape: SmallShape
    label: PdfWord  # the word beside it
    follows: bool = False  # it stands after that word

    @property
    def gap(self) -> float:
        """Between it and its word, in ems."""
        left, _, right, _ = self.label.level_box
        return (self.shape.box[0] - right if self.follows else left - self.shape.box[2]) / self.label.size

    def has_size(self, ems: tuple[float, float]) -> bool:
        return ems[0] <= self.shape.side / self.label.size < ems[1]


class MarkedPage:
    """A page's level words and small shapes."""

    def __init__(self, words: list[PdfWord], index: ShapeIndex) -> None:
        self.index, self._words = index, words
        self._line_lengths = Counter(word.line for word in words)
        self._cells: defaultdict[tuple[int, int], list[PdfWord]] = defaultdict(list)
        for word in words:  # by where they begin
            left, middle, _, _ = _middle_line(word)
            self._cells[int(left // _WIDEST_WORD), int(middle // LARGEST_MARK)].append(word)

    def marks(self) -> list[Mark]:
        """Return the page's marks. A shape between two phrases goes with the nearer."""
        gaps = [(a, b) for a, b in pairwise([None, *self._words, None]) if _has_room(a, b)]
        marks = [
            Mark(shape, label, follows)
            for before, after in gaps
            for label, follows in ((before, True), (after, False))
            if label and label.glyphs and (shape := self._beside(label, follows))
        ]
        marks.sort(key=lambda mark: mark.gap + _LABEL_FIRST * mark.follows, reverse=True)
        return [*{mark.shape: mark for mark in marks}.values()]

    def words_in(self, box: Box) -> list[PdfWord]:
        """Return the words whose middle line runs through a box."""
        columns = range(int(box[0] // _WIDEST_WORD) - 1, int(box[2] // _WIDEST_WORD) + 1)
        rows = range(int(box[1] // LARGEST_MARK), int(box[3] // LARGEST_MARK) + 1)
        near = (word for cell in product(columns, rows) for word in self._cells.get(cell, ()))
        return [word for word in near if touch(_middle_line(word), box)]

    def is_prose(self, mark: Mark) -> bool:
        return self._line_lengths[mark.label.line] >= _WORDS_OF_PROSE

    def _beside(self, word: PdfWord, follows: bool) -> SmallShape | None:
        """Return the nearest shape that is level with a word. Of several in one place, the largest."""
        left, middle, right, _ = _middle_line(word)
        reach = _REACH * min(word.size, 2 * LARGEST_MARK)  # larger type has no marks
        start, end = (right, right + reach) if follows else (left - reach, left)
        shapes = [
            shape
            for shape in self.index.touching((start, middle, end, middle))
            if shape.is_compact
            and shape.side < LARGEST_MARK
            and (shape.box[0] > right if follows else shape.box[2] < left)
            and abs((shape.box[1] + shape.box[3]) / 2 - middle) < _OFF_CENTRE * word.size
        ]
        frames = [shape for shape in shapes if shape.is_square or shape.is_round] or shapes
        return min(frames, key=lambda shape: Mark(shape, word, follows).gap, default=None)


def _has_room(before: PdfWord | None, word: PdfWord | None) -> bool:
    if not (before and word) or before.line != word.line or not TICKS.isdisjoint((before.text, word.text)):
        return True
    return word.level_box[0] - before.level_box[2] > LEAST_ROOM * word.size


def _middle_line(word: PdfWord) -> Box:
    left, _, right, _ = word.level_box
    middle = word.baseline - MID_HEIGHT * word.size
    return left, middle, right, middle

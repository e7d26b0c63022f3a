"""Gives a character to each bullet and tick box that is drawn as a shape beside its words."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

from ocrcli.core.geometry import Box, grown
from ocrcli.core.words import LEVELLING, PLAIN
from ocrcli.sources.pdf.small_shapes import LARGEST_MARK, Colour, ShapeIndex, SmallShape, touch
from ocrcli.sources.pdf.words import MID_HEIGHT, PdfWord

# In ems of the words beside the mark.
_BULLET_SIDES, _BOX_SIDES = (0.15, 0.55), (0.55, 1.9)
_BULLET_GAP, _BOX_GAP = 2.5, 1.5  # the widest, to those words
_LABEL_FIRST = 1  # counted as further, as the words are more often after their mark
_OFF_CENTRE = 0.3  # between the mark's middle and theirs
_LEAST_ROOM = 0.8  # between two words, for a mark to stand there
_NEIGHBOURHOOD = 3  # the entries of a legend, and the items of a list, stand this near to each other
# In sides of a tick box.
_OVERSHOOT = 0.4  # a tick may reach this far out of it
_SAME_SHAPE = 0.85  # a path that is as large and of the same kind is its background or its rim

_GREY = 0.1  # the most by which the red, green and blue of a grey differ, from 0 to 1
_MOST_STROKES = 2  # of a tick or a cross. More are the hatching of a legend's key
_WORDS_OF_PROSE = 4  # a lone mark needs this many beside it. A chart's label has fewer
_LEAST_LABELLED = (
    0.5  # of the squares of one size. If fewer have words beside them, they are a chart's points
)
_TICKS = frozenset("Xx✓✔✗✘\xd7•")


class _Mark(NamedTuple):
    shape: SmallShape
    label: PdfWord  # the word beside it
    follows: bool = False  # it stands after that word


def with_drawn_marks(words: list[PdfWord], paths: list[dict[str, Any]], turn: int) -> list[PdfWord]:
    """Return the words with a character for each drawn bullet and tick box. `turn` makes the text level."""
    index = ShapeIndex(paths, LEVELLING[turn])
    if not any(shape.is_compact for shape in index.shapes):
        return words
    level = [word for word in words if word.turn == turn and not word.hidden]
    page = _Page(level, index)
    # A shape between two words goes with the nearer.
    marks = [*{mark.shape: mark for mark in sorted(page.marks(), key=_distance, reverse=True)}.values()]
    boxes, typed_ticks = _tick_boxes([mark for mark in marks if _has_size(mark, _BOX_SIDES)], page)
    signs = (
        dict.fromkeys(_bullets([mark for mark in marks if _has_size(mark, _BULLET_SIDES)], page), "•") | boxes
    )
    before = {mark.label: _word(mark, text) for mark, text in signs.items() if not mark.follows}
    after = {mark.label: _word(mark, text) for mark, text in signs.items() if mark.follows}
    for word in before:
        word.spaced = True
    kept = (word for word in words if word not in typed_ticks)
    return [each for word in kept for each in (before.get(word), word, after.get(word)) if each]


class _Page:
    """A page's level words and small shapes."""

    def __init__(self, words: list[PdfWord], index: ShapeIndex) -> None:
        self.index, self._words = index, words
        self._line_lengths = Counter(word.line for word in words)
        self._rows: defaultdict[int, list[PdfWord]] = defaultdict(list)
        for word in words:
            self._rows[int((word.baseline - MID_HEIGHT * word.size) // LARGEST_MARK)].append(word)

    def marks(self) -> Iterator[_Mark]:
        """Yield the shapes that end a phrase or begin one."""
        gaps = [(a, b) for a, b in pairwise([None, *self._words, None]) if _has_room(a, b)]
        for label, follows in (*((a, True) for a, _ in gaps), *((b, False) for _, b in gaps)):
            if label and label.glyphs and (shape := self._beside(label, follows)):
                yield _Mark(shape, label, follows)

    def words_in(self, box: Box) -> list[PdfWord]:
        """Return the words whose middle line runs through a box."""
        rows = range(int(box[1] // LARGEST_MARK), int(box[3] // LARGEST_MARK) + 1)
        return [word for row in rows for word in self._rows.get(row, ()) if touch(_middle_line(word), box)]

    def is_prose(self, mark: _Mark) -> bool:
        return self._line_lengths[mark.label.line] >= _WORDS_OF_PROSE

    def _beside(self, word: PdfWord, follows: bool) -> SmallShape | None:
        """Return the nearest shape that is level with a word. Of several in one place, the largest."""
        left, middle, right, _ = _middle_line(word)
        reach = _BULLET_GAP * word.size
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
        return min(frames, key=lambda shape: _gap(_Mark(shape, word, follows)), default=None)


def _bullets(marks: list[_Mark], page: _Page) -> list[_Mark]:
    """Return the marks that are bullets: alike and one above another, or before prose, or in such a list."""
    marks = [mark for mark in marks if not mark.follows and _is_plain_dot(mark, page)]
    places = Counter(map(_look_and_place, marks))
    sure = {mark.shape for mark in marks if places[_look_and_place(mark)] > 1 or page.is_prose(mark)}
    shapes, found = {mark.shape for mark in marks}, []
    for mark in marks:
        reach = _NEIGHBOURHOOD * mark.label.size
        near = [
            shape for shape in page.index.touching(grown(mark.shape.box, 2 * reach, reach)) if shape in shapes
        ]
        column = (shape for shape in near if abs(shape.box[0] - mark.shape.box[0]) < mark.shape.side)
        is_legend = any(_colour(shape) != _colour(mark.shape) for shape in column)
        if not is_legend and any(shape in sure and _colour(shape) == _colour(mark.shape) for shape in near):
            found.append(mark)
    return found


def _is_plain_dot(mark: _Mark, page: _Page) -> bool:
    """Return whether a mark shows, and has no line through it and no word close before it."""
    box, room = mark.shape.box, _LEAST_ROOM * mark.label.size
    is_alone = all(_is_within(other.box, grown(box, 1, 1)) for other in page.index.touching(box))
    return (
        bool(_colour(mark.shape)) and is_alone and not page.words_in((box[0] - room, box[1], box[2], box[3]))
    )


def _look_and_place(mark: _Mark) -> tuple[object, ...]:
    return _colour(mark.shape), *mark.shape.kinds, round(mark.shape.side), round(mark.shape.box[0])


def _colour(shape: SmallShape) -> Colour | None:
    return shape.fill or shape.outline


def _tick_boxes(marks: list[_Mark], page: _Page) -> tuple[dict[_Mark, str], set[PdfWord]]:
    """Return the marks that are tick boxes, with their characters, and the ticks that are typed in them."""
    frames = [mark for mark in marks if mark.shape.is_square or mark.shape.is_round]
    found: dict[_Mark, str] = {}
    for group in _bands([mark for mark in frames if _gap(mark) < _BOX_GAP * mark.label.size]):
        states = {mark: _is_ticked(mark.shape, page) for mark in group}
        outlines = {_hue(mark.shape, page) for mark in group if not states[mark]}
        # One key in a colour or a pattern shows that the others are keys too. Rings may be only ornaments.
        is_legend = None in states.values() or len(outlines) > 1
        if not is_legend and (any(states.values()) or all(mark.shape.is_square for mark in group)):
            found |= {mark: "☑" if is_ticked else "☐" for mark, is_ticked in states.items()}
    if not found or (len(found) == 1 and not page.is_prose(*found)):
        return {}, set()
    # A box may be drawn in several layers, so places are counted.
    drawn = Counter(side for side, *_ in {_size_and_place(s) for s in page.index.shapes if s.is_compact})
    if len(found) < _LEAST_LABELLED * max(drawn[round(mark.shape.side)] for mark in found):
        return {}, set()
    return found, {word for mark in found for word in page.words_in(_inner(mark.shape))}


def _bands(marks: list[_Mark]) -> list[list[_Mark]]:
    """Group the marks that are side by side, or close under one another."""
    bands: list[list[_Mark]] = []
    for mark in sorted(marks, key=lambda mark: mark.label.baseline):
        if not bands or mark.label.baseline - bands[-1][-1].label.baseline > _NEIGHBOURHOOD * mark.label.size:
            bands.append([])
        bands[-1].append(mark)
    return bands


def _hue(frame: SmallShape, page: _Page) -> Colour | None:
    """Return the colour of a box's outline, or None if that is black or grey."""
    outlines = (shape.outline for shape in page.index.touching(frame.box))
    return next((colour for colour in outlines if colour and max(colour) - min(colour) > _GREY), None)


def _is_ticked(frame: SmallShape, page: _Page) -> bool | None:
    """Return whether a square or a ring holds a tick, or None if it is no tick box."""
    overshoot = _OVERSHOOT * frame.side
    shapes = [
        s
        for s in page.index.touching(frame.box)
        if s is frame or not _is_within(grown(frame.box, 1, 1), s.box)
    ]
    layers = [s for s in shapes if s.side > _SAME_SHAPE * frame.side and (s.is_square or s.is_round)]
    strokes, typed = [shape for shape in shapes if shape not in layers], page.words_in(_inner(frame))
    if (
        not all(_is_within(shape.box, grown(frame.box, overshoot, overshoot)) for shape in shapes)
        or len(strokes) > _MOST_STROKES
        or frame.diagonals > _MOST_STROKES
        or any(word.text not in _TICKS for word in typed)
    ):
        return None
    if strokes or typed or frame.diagonals:
        return True
    return (
        False if any(shape.outline for shape in layers) and not any(shape.fill for shape in layers) else None
    )


def _size_and_place(shape: SmallShape) -> tuple[int, int, int]:
    return round(shape.side), int(shape.box[0] // shape.side), int(shape.box[1] // shape.side)


def _inner(shape: SmallShape) -> Box:
    return grown(shape.box, -shape.side / 4, 0)


def _is_within(box: Box, outer: Box) -> bool:
    return outer[0] <= box[0] and outer[1] <= box[1] and box[2] <= outer[2] and box[3] <= outer[3]


def _has_room(before: PdfWord | None, word: PdfWord | None) -> bool:
    if not (before and word) or before.line != word.line or not _TICKS.isdisjoint((before.text, word.text)):
        return True
    return word.level_box[0] - before.level_box[2] > _LEAST_ROOM * word.size


def _has_size(mark: _Mark, sides: tuple[float, float]) -> bool:
    return sides[0] <= mark.shape.side / mark.label.size < sides[1]


def _gap(mark: _Mark) -> float:
    left, _, right, _ = mark.label.level_box
    return mark.shape.box[0] - right if mark.follows else left - mark.shape.box[2]


def _distance(mark: _Mark) -> float:
    return _gap(mark) / mark.label.size + _LABEL_FIRST * mark.follows


def _middle_line(word: PdfWord) -> Box:
    left, _, right, _ = word.level_box
    middle = word.baseline - MID_HEIGHT * word.size
    return left, middle, right, middle


def _word(mark: _Mark, text: str) -> PdfWord:
    label, (left, _, right, _) = mark.label, mark.shape.box
    box = LEVELLING[label.turn].inverse((left, label.level_box[1], right, label.level_box[3]))
    spaced = label.spaced or mark.follows
    return replace(
        label, text=text, box=box, spaced=spaced, glyphs=[], bad_encoding=None, field=None, style=PLAIN
    )

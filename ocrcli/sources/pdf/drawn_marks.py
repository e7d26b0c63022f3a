"""Gives a character to each bullet and tick box that is drawn as a shape beside its words."""

from collections import Counter
from dataclasses import replace
from typing import Any

from ocrcli.core.geometry import Box, grown
from ocrcli.core.words import LEVELLING, PLAIN
from ocrcli.sources.pdf.marks import LEAST_ROOM, NEIGHBOURHOOD, Mark, MarkedPage
from ocrcli.sources.pdf.small_shapes import Colour, ShapeIndex, SmallShape, is_within
from ocrcli.sources.pdf.tick_boxes import tick_boxes
from ocrcli.sources.pdf.words import PdfWord

_BULLET_SIDES = (0.15, 0.55)  # ems. A smaller dot is a leader's, and a larger shape is a key or a tick box


def with_drawn_marks(
    words: list[PdfWord], paths: list[dict[str, Any]], images: list[Box], turn: int
) -> list[PdfWord]:
    """Return the words with a character for each drawn bullet and tick box. `turn` makes the text level."""
    index = ShapeIndex(paths, images, LEVELLING[turn])
    if not any(shape.is_compact for shape in index.shapes):
        return words
    level = [word for word in words if word.turn == turn and not word.hidden]
    page = MarkedPage(level, index)
    marks = page.marks()
    boxes, typed_ticks = tick_boxes(marks, page)
    signs = dict.fromkeys(_bullets(marks, page), "•") | boxes
    before = {mark.label: _word(mark, text) for mark, text in signs.items() if not mark.follows}
    after = {mark.label: _word(mark, text) for mark, text in signs.items() if mark.follows}
    for word in before:
        word.spaced = True
    kept = (word for word in words if word not in typed_ticks)
    return [each for word in kept for each in (before.get(word), word, after.get(word)) if each]


def _bullets(marks: list[Mark], page: MarkedPage) -> list[Mark]:
    """Return the marks that are bullets: alike and one above another, or before prose, or in such a list."""
    marks = [mark for mark in marks if mark.has_size(_BULLET_SIDES) and not mark.follows]
    marks = [mark for mark in marks if _is_plain_dot(mark, page)]
    places = Counter(map(_look_and_place, marks))
    sure = {mark.shape for mark in marks if places[_look_and_place(mark)] > 1 or page.is_prose(mark)}
    shapes, found = {mark.shape for mark in marks}, []
    for mark in marks:
        reach = NEIGHBOURHOOD * mark.label.size
        near = [
            shape for shape in page.index.touching(grown(mark.shape.box, 2 * reach, reach)) if shape in shapes
        ]
        column = (shape for shape in near if abs(shape.box[0] - mark.shape.box[0]) < mark.shape.side)
        is_legend = any(_colour(shape) != _colour(mark.shape) for shape in column)
        if not is_legend and any(shape in sure and _colour(shape) == _colour(mark.shape) for shape in near):
            found.append(mark)
    return found


def _is_plain_dot(mark: Mark, page: MarkedPage) -> bool:
    """Return whether a mark shows, and has no line through it and no word close before it."""
    box, room = mark.shape.box, LEAST_ROOM * mark.label.size
    is_alone = all(is_within(other.box, grown(box, 1, 1)) for other in page.index.touching(box))
    return (
        bool(_colour(mark.shape)) and is_alone and not page.words_in((box[0] - room, box[1], box[2], box[3]))
    )


def _look_and_place(mark: Mark) -> tuple[object, ...]:
    return _colour(mark.shape), *mark.shape.kinds, round(mark.shape.side), round(mark.shape.box[0])


def _colour(shape: SmallShape) -> Colour | None:
    return shape.fill or shape.outline


def _word(mark: Mark, text: str) -> PdfWord:
    label, (left, _, right, _) = mark.label, mark.shape.box
    box = LEVELLING[label.turn].inverse((left, label.level_box[1], right, label.level_box[3]))
    spaced = label.spaced or mark.follows
    return replace(
        label, text=text, box=box, spaced=spaced, glyphs=[], bad_encoding=None, field=None, style=PLAIN
    )

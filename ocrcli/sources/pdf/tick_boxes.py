"""Tells drawn tick boxes from a chart's keys and points, and says which are ticked."""

from collections import Counter

from ocrcli.core.geometry import Box, grown
from ocrcli.sources.pdf.marks import NEIGHBOURHOOD, TICKS, Mark, MarkedPage
from ocrcli.sources.pdf.small_shapes import Colour, SmallShape, is_within
from ocrcli.sources.pdf.words import PdfWord

# In ems of the words beside a box.
_SIDES = (0.55, 1.9)  # a smaller square is a bullet, and a larger one is a field or a picture
_WIDEST_GAP = 1.5  # words that are further away are in the next column
# In sides of a box.
_OVERSHOOT = 0.4  # a tick may reach this far out of it
_SAME_SHAPE = 0.85  # a square or a ring that is as large is its background or its rim

_GREY = 0.1  # the most by which the red, green and blue of a grey differ, from 0 to 1
_MOST_STROKES = 2  # of a tick or a cross. More are the hatching of a legend's key
# Of the squares of one size. If fewer have words beside them, they are a chart's points.
_LEAST_LABELLED = 0.5


def tick_boxes(marks: list[Mark], page: MarkedPage) -> tuple[dict[Mark, str], set[PdfWord]]:
    """Return the marks that are tick boxes, with their characters, and the ticks that are typed in them."""
    frames = [
        mark for mark in marks if mark.has_size(_SIDES) and (mark.shape.is_square or mark.shape.is_round)
    ]
    found: dict[Mark, str] = {}
    for group in _bands([mark for mark in frames if mark.gap < _WIDEST_GAP]):
        states = {mark: _is_ticked(mark.shape, page) for mark in group}
        outlines = {_hue(mark.shape, page) for mark in group if not states[mark]}
        # One key in a colour or a pattern shows that the others are keys too.
        if None not in states.values() and len(outlines) <= 1 and not _may_be_icons(states, page):
            found |= {mark: "☑" if is_ticked else "☐" for mark, is_ticked in states.items()}
    if not found or (len(found) == 1 and not page.is_prose(*found)):
        return {}, set()
    # A box may be drawn in several layers, so places are counted.
    drawn = Counter(side for side, *_ in {_size_and_place(s) for s in page.index.shapes if s.is_compact})
    if len(found) < _LEAST_LABELLED * max(drawn[round(mark.shape.side)] for mark in found):
        return {}, set()
    return found, {word for mark in found for word in page.words_in(_inner(mark.shape))}


def _bands(marks: list[Mark]) -> list[list[Mark]]:
    """Group the marks that are side by side, or close under one another."""
    bands: list[list[Mark]] = []
    for mark in sorted(marks, key=lambda mark: mark.label.baseline):
        if not bands or mark.label.baseline - bands[-1][-1].label.baseline > NEIGHBOURHOOD * mark.label.size:
            bands.append([])
        bands[-1].append(mark)
    return bands


def _may_be_icons(states: dict[Mark, bool | None], page: MarkedPage) -> bool:
    """Return whether all are empty rings, or all hold something that need not be a tick or a cross."""
    if not any(states.values()):
        return any(mark.shape.is_round for mark in states)
    return all(states.values()) and not all(
        page.words_in(_inner(mark.shape))
        or any(shape.diagonals and "c" not in shape.kinds for shape in page.index.touching(mark.shape.box))
        for mark in states
    )


def _hue(frame: SmallShape, page: MarkedPage) -> Colour | None:
    """Return the colour of a box's outline, or None if that is black or grey."""
    outlines = (shape.outline for shape in page.index.touching(frame.box))
    return next((colour for colour in outlines if colour and max(colour) - min(colour) > _GREY), None)


def _is_ticked(frame: SmallShape, page: MarkedPage) -> bool | None:
    """Return whether a square or a ring holds a tick, or None if it is no tick box."""
    overshoot = _OVERSHOOT * frame.side
    shapes = [
        s
        for s in page.index.touching(frame.box)
        if s is frame or not is_within(grown(frame.box, 1, 1), s.box)
    ]
    layers = [s for s in shapes if s.side > _SAME_SHAPE * frame.side and (s.is_square or s.is_round)]
    strokes, typed = [shape for shape in shapes if shape not in layers], page.words_in(_inner(frame))
    if (
        not all(is_within(shape.box, grown(frame.box, overshoot, overshoot)) for shape in shapes)
        or any(shape.is_image for shape in strokes)  # which may be a tick or may be blank
        or len(strokes) > _MOST_STROKES
        or frame.diagonals > _MOST_STROKES
        or any(word.text not in TICKS for word in typed)
    ):
        return None
    if strokes or typed or frame.diagonals:
        return True
    is_hollow = any(shape.outline for shape in layers) and not any(shape.fill for shape in layers)
    return False if is_hollow else None


def _size_and_place(shape: SmallShape) -> tuple[int, int, int]:
    return round(shape.side), int(shape.box[0] // shape.side), int(shape.box[1] // shape.side)


def _inner(shape: SmallShape) -> Box:
    return grown(shape.box, -shape.side / 4, 0)

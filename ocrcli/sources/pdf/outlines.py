"""Finds mathematics that a page draws as shapes, as a printed web page does, and marks its place.

The text layer has no trace of it, so its sentence would otherwise read as whole.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import count
from operator import and_
from typing import Any

import numpy as np

from ocrcli.core.geometry import Box, grown, overlaps, union
from ocrcli.core.words import DRAWN_MATHS, GAP, usual_size
from ocrcli.sources.pdf.small_shapes import SQUARE
from ocrcli.sources.pdf.words import PdfWord

_Path = dict[str, Any]

_MOST_SHAPES = 1000  # a page with more is a map, or has all its text as shapes, which its ink will show
_SAME_COLOUR = 0.25  # of the range of a channel, between a shape and the page's text
_FEWEST_IN_A_FORMULA = 3  # shapes
_WORDS_OF_PROSE = 3  # on one line
# In ems of the page's usual type.
_SMALLEST_SIGN, _WIDEST_SIGN, _TALLEST_SIGN = 0.1, 2, 4  # a point, an integral or a sum, and a bracket
_THICKEST_BAR = 0.15
_LINK = (0.7, 0)  # across and down, between two signs of one expression
_BAR_LINK = (0, 0.5)  # between a fraction's bar and its numerator
_FORMULA_LINK = (3, 0.4)  # to an equation's number, or a sum's limits
_WIDEST_SPACE = 1.0  # between an expression and the word beside it
_LEAST_ICON = 0.65  # a small letter is shorter

_CURVES_OF_A_DOT = 16  # at most, as a browser draws it. A letter's outline has more
_EQUALS_ASPECTS = (2.3, 4)  # its width over its height. No letter is so flat, and a dash is flatter


def with_drawn_maths(words: list[PdfWord], paths: list[_Path]) -> list[PdfWord]:
    """Return the words with a placeholder, for a model to fill, wherever mathematics is drawn."""
    level = [word for word in words if not word.hidden and word.turn == 0]
    filled = [path for path in paths if path["type"] == "f" and path["fill"]]
    if not (level and any(map(_is_curved, filled))):
        return words
    em, colour = usual_size(level), Counter(word.colour for word in level).most_common(1)[0][0]
    shapes = [path for path in filled if _is_sign_or_bar(path, colour, em)]
    if not 0 < len(shapes) <= _MOST_SHAPES:
        return words
    boxes, written = (np.array([word.box for word in some]) for some in (level, words))
    # One that lies over text is a mark on it, or a cover.
    groups = [
        group
        for group in _expressions(shapes, em)
        if not overlaps(written, grown(union(path["rect"] for path in group), -em / 4, -em / 4)).any()
    ]
    neighbours = [_neighbour(group, level, boxes) for group in groups]
    alone = [group for group, word in zip(groups, neighbours, strict=True) if not word]
    in_line = [(group, word) for group, word in zip(groups, neighbours, strict=True) if word]
    formulas = [*_formulas(alone, em)]
    if not formulas and all(_may_be_icon(group, em) for group, _ in in_line):
        return words
    words = [*words]
    for group, word in in_line:
        _insert_beside(word, union(path["rect"] for path in group), words)
    numbers = count(max(max(word.block, word.line) for word in words) + 1)
    for box in formulas:
        number, baseline = next(numbers), (box[1] + box[3] + em / 2) / 2
        words.append(PdfWord(GAP, box, em, baseline, 0, number, number, bad_encoding=DRAWN_MATHS, glyphs=[]))
    return words


def _is_sign_or_bar(path: _Path, text_colour: int, em: float) -> bool:
    left, top, right, bottom = path["rect"]
    channels = zip(path["fill"], (text_colour & 0xFFFFFF).to_bytes(3), strict=False)
    is_own_colour = all(abs(own - text / 255) < _SAME_COLOUR for own, text in channels)
    fits = _SMALLEST_SIGN * em < right - left < _WIDEST_SIGN * em and bottom - top < _TALLEST_SIGN * em
    return is_own_colour and ((fits and _is_curved(path)) or _is_bar(path, em))


def _is_curved(path: _Path) -> bool:
    return any(item[0] == "c" for item in path["items"])


def _is_bar(path: _Path, em: float) -> bool:
    left, top, right, bottom = path["rect"]
    return bottom - top < _THICKEST_BAR * em < right - left and not _is_curved(path)


def _is_equals(path: _Path, em: float) -> bool:
    left, top, right, bottom = path["rect"]
    is_flat = _EQUALS_ASPECTS[0] * (bottom - top) < right - left < _EQUALS_ASPECTS[1] * (bottom - top)
    return is_flat and right - left > em / 2


def _may_be_icon(group: list[_Path], em: float) -> bool:
    """Return whether shapes make a dot or a square picture. Such an icon looks like a variable."""
    left, top, right, bottom = union(path["rect"] for path in group)
    short, long = sorted((right - left, bottom - top))
    is_dot = len(group) == 1 and len(group[0]["items"]) <= _CURVES_OF_A_DOT
    is_small = long < _WIDEST_SIGN * em and not any(_is_bar(path, em) for path in group)
    return short > SQUARE * long and is_small and (is_dot or long > _LEAST_ICON * em)


def _expressions(shapes: list[_Path], em: float) -> Iterator[list[_Path]]:
    """Yield the groups of shapes that stand together. A bar belongs to one only if a sign reaches it."""
    boxes = np.array([path["rect"] for path in shapes])
    is_bar = np.array([_is_bar(path, em) for path in shapes])
    is_free = np.ones(len(shapes), bool)
    for first in np.flatnonzero(~is_bar):
        group = [first] if is_free[first] else []
        is_free[first] = False
        for member in group:
            gaps = np.maximum(boxes[:, :2], boxes[member, :2]) - np.minimum(boxes[:, 2:], boxes[member, 2:])
            is_stacked = (is_bar | is_bar[member]) & (gaps <= np.multiply(_BAR_LINK, em)).all(axis=1)
            near = np.flatnonzero(is_free & (is_stacked | (gaps <= np.multiply(_LINK, em)).all(axis=1)))
            is_free[near] = False
            group += [*near]
        if group:
            yield [shapes[member] for member in group]


def _neighbour(group: list[_Path], level: list[PdfWord], boxes: np.ndarray) -> PdfWord | None:
    """Return the word before an expression, or else the one after it, if it stands in a line of prose."""
    left, top, right, bottom = union(path["rect"] for path in group)
    middle = (top + bottom) / 2
    row = [level[place] for place in np.flatnonzero((boxes[:, 1] < middle) & (middle < boxes[:, 3]))]
    beside = [
        word for word in row if max(word.box[0] - right, left - word.box[2]) < _WIDEST_SPACE * word.size
    ]
    before = [word for word in beside if word.box[0] < left]
    # One shape before a line is its bullet.
    if len(row) < _WORDS_OF_PROSE or not (before or (beside and len(group) > 1)):
        return None
    return max(before, key=lambda word: word.box[2]) if before else min(beside, key=lambda word: word.box[0])


def _insert_beside(word: PdfWord, box: Box, words: list[PdfWord]) -> None:
    """Insert the placeholder of an expression that has this box."""
    follows = word.box[0] < box[0]
    place = ((box[0], word.box[1], box[2], word.box[3]), word.size, word.baseline, 0, word.block, word.line)
    words.insert(words.index(word) + follows, PdfWord(GAP, *place, bad_encoding=DRAWN_MATHS, glyphs=[]))
    word.spaced |= not follows


def _formulas(groups: list[list[_Path]], em: float) -> Iterator[Box]:
    """Yield the box of each equation among the expressions that stand in no line."""
    boxes = np.array([union(path["rect"] for path in group) for group in groups]).reshape(-1, 4)
    is_free, reach = np.ones(len(groups), bool), [em * side for side in _FORMULA_LINK]
    is_long = [len(group) >= _FEWEST_IN_A_FORMULA for group in groups]
    has_equals = [any(_is_equals(path, em) for path in group) for group in groups]
    # Where one equation is drawn, so are those that have an arrow or another sign.
    if not any(map(and_, is_long, has_equals)):
        return
    for place, group in sorted(enumerate(groups), key=lambda entry: not has_equals[entry[0]]):
        if is_long[place] and is_free[place]:
            box = union(path["rect"] for path in group)
            while (near := is_free & (overlaps(boxes, grown(box, *reach)) > 0)).any():
                box, is_free = union([box, *boxes[near].tolist()]), is_free & ~near
            yield box

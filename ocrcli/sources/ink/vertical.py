"""Finds the lines of Chinese or Japanese that are written down the page.

Such a line is a strip of square characters that nearly touch. A table's column has wider gaps, and sideways
Latin type has simpler letters, so neither is taken for one.
"""

from itertools import compress

import numpy as np

from ocrcli.sources.ink.boxes import (
    centres,
    gaps_between,
    linked_groups,
    nearest_pairs,
    outline,
    sides,
    split_at_gaps,
)
from ocrcli.sources.ink.marks import Marks

_NEIGHBOURS = 8  # marks that each is tried with
_MOST_SIZE_RATIO = 5  # of linked marks. A border or a drawing would be linked to all the letters near it
_NARROWEST = 10  # pixels. The strokes of a smaller character cannot be counted
# In character widths. Rendered Japanese has gaps of 0.1 to 0.25 within a line, and is set with 0.5 or more
# between lines. Punctuation and flat characters leave gaps of about 1.
_GAP_OF_A_STRIP, _GAP_OF_A_LINE = 0.3, 1.6
_SHORTEST_STRIP, _SHORTEST_OF_SQUARES = 1.8, 3.5  # two characters, and four
_OVERHANG = 0.2  # by which a character may be wider than its strip
_SQUARE, _SHARE_OF_SQUARES = (0.75, 1.25), 0.55  # a character's height, and how much of a strip they fill
_FEWEST_CHARACTERS = 24  # in all. Of 233 pages without such lines, one photograph made strips of 12 by chance
_MOST_INK_BESIDE = 0.2  # of a line's own density. Level lines that pass through a strip have far more
# A sideways E has three strokes side by side. Of the rows of pixels in rendered lines, about 4% cross more in
# Japanese, and under 0.5% in sideways Latin, Greek and Cyrillic.
_STROKES_OF_A_LETTER, _SHARE_OF_DENSE_ROWS = 3, 0.015


def vertical_lines(marks: Marks) -> list[np.ndarray]:
    """Return the indices of the marks in each vertical line."""
    boxes = marks.boxes
    if len(boxes) < _FEWEST_CHARACTERS:
        return []
    strips, is_free = sorted(_strips(boxes), key=len, reverse=True), np.ones(len(boxes), bool)
    lines = _lines_through([strip for strip in strips if _is_of_squares(boxes[strip])], marks, is_free)
    sizes = [_size(boxes[line]) for line in lines]
    if sum(height / width for width, height in sizes) < _FEWEST_CHARACTERS:
        return []
    # Judged for all lines together, because one line may be all kana, which are as simple as letters.
    strokes = np.concatenate([strokes_by_row(boxes[line], marks.mask) for line in lines])
    if (strokes[strokes > 0] > _STROKES_OF_A_LETTER).mean() < _SHARE_OF_DENSE_ROWS:
        return []
    # Beside such lines, a short or ragged strip of the same width is one too.
    usual = np.median([width for width, _ in sizes])
    alike = [strip for strip in strips if _SQUARE[0] < _size(boxes[strip])[0] / usual < _SQUARE[1]]
    return lines + _lines_through(alike, marks, is_free)


def is_written_downwards(marks: Marks) -> bool:
    """Return whether marks that are known to be Chinese or Japanese, however few, run down the page."""
    if not len(marks.boxes):
        return False
    down, across = (sum(map(len, _strips(boxes))) for boxes in (marks.boxes, marks.boxes[:, [1, 0, 3, 2]]))
    return down > across


def count_strokes(ink: np.ndarray) -> np.ndarray:
    """Return how many strokes each row of pixels crosses."""
    return (ink[:, 1:] > ink[:, :-1]).sum(axis=1) + ink[:, 0]


def strokes_by_row(line: np.ndarray, mask: np.ndarray) -> np.ndarray:
    left, top, right, bottom = outline(line)
    return count_strokes(mask[top:bottom, left:right])


def _lines_through(strips: list[np.ndarray], marks: Marks, is_free: np.ndarray) -> list[np.ndarray]:
    """Return the lines that these strips are part of, and clear `is_free` for their marks."""
    lines = []
    for strip in strips:
        if is_free[strip].all():
            line = _extended(strip, marks.boxes, is_free)
            if _stands_clear(marks.boxes[line], marks.mask):
                lines.append(line)
                is_free[line] = False
    return lines


def _stands_clear(line: np.ndarray, mask: np.ndarray) -> bool:
    """Return whether there is paper to the left and the right of a line."""
    left, top, right, bottom = outline(line)
    rows, reach = mask[top:bottom], round(_OVERHANG * (right - left))
    beside = max(rows[:, max(left - reach, 0) : left].sum(), rows[:, right : right + reach].sum())
    return bool(beside / reach < _MOST_INK_BESIDE * rows[:, left:right].sum() / (right - left))


def _size(boxes: np.ndarray) -> np.ndarray:
    return sides(outline(boxes))


def _strips(boxes: np.ndarray) -> list[np.ndarray]:
    """Return the tall, narrow groups of marks that nearly touch, as indices."""
    first, second = nearest_pairs(centres(boxes), centres(boxes), _NEIGHBOURS)
    gaps = gaps_between(boxes[first], boxes[second]).max(axis=1)
    low, high = np.sort(sides(boxes).max(axis=1)[[first, second]], axis=0)
    is_near = (gaps <= _GAP_OF_A_STRIP * high) & (high < _MOST_SIZE_RATIO * low)
    groups = linked_groups(boxes, first[is_near], second[is_near])
    # All outlines at once, because a page has a group for each word.
    ordered, starts = boxes[np.concatenate(groups)], np.cumsum([0, *map(len, groups[:-1])])
    sizes = np.maximum.reduceat(ordered[:, 2:], starts) - np.minimum.reduceat(ordered[:, :2], starts)
    width, height = sizes.T
    is_strip = (width >= _NARROWEST) & (height >= _SHORTEST_STRIP * width)
    return [np.sort(group) for group in compress(groups, is_strip)]


def _is_of_squares(strip: np.ndarray) -> bool:
    """Return whether most of a strip's length is in pieces that are as tall as the strip is wide."""
    width, length = _size(strip)
    if length < _SHORTEST_OF_SQUARES * width:
        return False
    heights = np.array([_size(strip[piece])[1] for piece in split_at_gaps(strip, 1)])
    is_square = (heights > _SQUARE[0] * width) & (heights < _SQUARE[1] * width)
    return bool(heights[is_square].sum() > _SHARE_OF_SQUARES * length)


def _extended(strip: np.ndarray, boxes: np.ndarray, is_free: np.ndarray) -> np.ndarray:
    """Return a strip with the marks that continue it above and below."""
    left, _, right, _ = outline(boxes[strip])
    overhang = _OVERHANG * (right - left)
    in_line = np.flatnonzero(is_free & (boxes[:, 0] >= left - overhang) & (boxes[:, 2] <= right + overhang))
    pieces = (in_line[piece] for piece in split_at_gaps(boxes[in_line], 1, _GAP_OF_A_LINE * (right - left)))
    return next(piece for piece in pieces if strip[0] in piece)

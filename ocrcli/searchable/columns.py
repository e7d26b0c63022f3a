"""Keeps a page's columns in reading order for viewers that go by position alone.

Poppler takes four blocks whose edges line up for a table, and reads across it. That befalls two columns with
headings side by side. But it makes one block of lines that have one size and stand close for that size, so a
column is set in one size, large enough to span the gaps in it.
"""

from collections.abc import Sequence
from statistics import median

from ocrcli.document import Box
from ocrcli.geometry import union
from ocrcli.searchable.fitting import FittedWord
from ocrcli.searchable.font import ASCENT

# In sizes of the type.
_WIDEST_STEP = 1.45  # between the baselines of one block
_MOST_GROWTH = 1.35


def in_column_sizes(blocks: Sequence[list[FittedWord]]) -> list[list[FittedWord]]:
    """The blocks are in reading order, on the level page."""
    outlines = [union(word.box for word in words) for words in blocks]
    gutters = [_gutter(outline, outlines) for outline in outlines]
    columns: list[list[int]] = []
    for index, words in enumerate(blocks):
        is_beside_another = index and gutters[index] and gutters[index - 1]
        if is_beside_another and _follows(blocks[index - 1], words):
            columns[-1].append(index)
        else:
            columns.append([index])
    resized = []
    for column in columns:
        if len(column) == 1:
            resized.append(blocks[column[0]])
            continue
        usual = _size([word for index in column for word in blocks[index]])
        needed = max(_step(blocks[index - 1], blocks[index]) for index in column[1:]) / _WIDEST_STEP
        # Type as large as the gutter is wide would join the columns themselves.
        size = max(usual, min(needed, _MOST_GROWTH * usual, *(gutters[index] for index in column)))
        resized += [[_in_size(word, size) for word in blocks[index]] for index in column]
    return resized


def _gutter(own: Box, outlines: list[Box]) -> float:
    """To the nearest block beside it; 0 if there is none."""
    level = (other for other in outlines if other[1] < own[3] and own[1] < other[3])
    gaps = (max(other[0] - own[2], own[0] - other[2]) for other in level)
    return min((gap for gap in gaps if gap > 0), default=0)


def _follows(above: list[FittedWord], below: list[FittedWord]) -> bool:
    if any(word.turn for word in (*above, *below)):
        return False
    a, b = (union(word.box for word in words) for words in (above, below))
    small, large = sorted((_size(above), _size(below)))
    is_close = 0 < _step(above, below) <= _WIDEST_STEP * _MOST_GROWTH * large
    return is_close and a[0] < b[2] and b[0] < a[2] and large < _MOST_GROWTH * small


def _size(words: list[FittedWord]) -> float:
    return median(word.box[3] - word.box[1] for word in words)


def _baseline(word: FittedWord) -> float:
    return word.box[1] + ASCENT * (word.box[3] - word.box[1])


def _step(above: list[FittedWord], below: list[FittedWord]) -> float:
    return min(map(_baseline, below)) - max(map(_baseline, above))


def _in_size(word: FittedWord, size: float) -> FittedWord:
    top = _baseline(word) - ASCENT * size
    return word._replace(box=(word.box[0], top, word.box[2], top + size))

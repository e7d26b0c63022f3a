"""Keeps a page's columns in reading order for viewers that go by position alone.

Poppler takes four blocks whose edges line up for a table, and reads across it. That befalls two columns with
headings side by side. But it makes one block of lines that have one size and stand close for that size, so a
column is set in one size, large enough to span the gaps in it.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, pairwise

from ocrcli.core.geometry import Box
from ocrcli.core.words import Word, box_of, usual_size
from ocrcli.writers.searchable.invisible_text import FONT_ASCENT

_WIDEST_STEP = 1.45  # ems, between baselines that Poppler keeps in one block
_MOST_GROWTH = 1.35  # of the type, so that a match is still marked on its own line


def in_column_sizes(blocks: Sequence[list[Word]]) -> list[list[Word]]:
    """Return the blocks with the words of each column in one size. They are level, and in reading order."""
    outlines = [*map(box_of, blocks)]
    columns: list[list[list[Word]]] = []
    for above, words in pairwise([[], *blocks]):
        if above and _gutter(above, outlines) and _gutter(words, outlines) and _follows(above, words):
            columns[-1].append(words)
        else:
            columns.append([words])
    return [words for column in columns for words in _in_one_size(column, outlines)]


def _in_one_size(column: list[list[Word]], outlines: list[Box]) -> list[list[Word]]:
    if len(column) == 1:
        return column
    usual = usual_size(chain(*column))
    needed = max(_step(*pair) for pair in pairwise(column)) / _WIDEST_STEP
    # Type as large as the gutter is wide would join the columns themselves.
    size = max(usual, min(needed, _MOST_GROWTH * usual, *(_gutter(words, outlines) for words in column)))
    return [[_resized(word, size) for word in words] for words in column]


def _gutter(words: list[Word], outlines: list[Box]) -> float:
    """Return the distance to the nearest block beside these words, or 0 if there is none."""
    left, top, right, bottom = box_of(words)
    gaps = (max(box[0] - right, left - box[2]) for box in outlines if box[1] < bottom and top < box[3])
    return min((gap for gap in gaps if gap > 0), default=0)


def _follows(above: list[Word], below: list[Word]) -> bool:
    """Return whether one block stands close under another, in type of about its size."""
    if any(word.turn for word in above + below):
        return False
    a, b = box_of(above), box_of(below)
    small, large = sorted((usual_size(above), usual_size(below)))
    is_close = 0 < _step(above, below) <= _WIDEST_STEP * _MOST_GROWTH * large
    return is_close and a[0] < b[2] and b[0] < a[2] and large < _MOST_GROWTH * small


def _step(above: list[Word], below: list[Word]) -> float:
    return min(word.baseline for word in below) - max(word.baseline for word in above)


def _resized(word: Word, size: float) -> Word:
    top = word.baseline - FONT_ASCENT * size
    return replace(word, box=(word.box[0], top, word.box[2], top + size), size=size)

"""Finds the strokes that strike out words. A StrikeOut annotation is drawn as one, like any other."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np

from ocrcli.core.geometry import Box
from ocrcli.sources.pdf.rules import find_rules
from ocrcli.sources.pdf.word_index import WordIndex, middle_of
from ocrcli.sources.pdf.words import PdfWord

# In ems.
_REACH = 0.18  # from the middle of the letters. An underline or an overline is farther
_THICKEST = 0.2
_MOST_OVERHANG = 0.8  # past the words at either end, for a struck space. A table's or a chart's line goes on

_LEAST_OVER_WORDS = 0.5  # of a stroke's length. The rest is spaces and tabs
_SHORT = 4  # points
_JOINT = 0.5  # points between the pieces of one line
_LONGEST_DASH = 8  # points, of each piece of a broken line and of each gap in it
_PALEST = 0.9  # of white. A paler line is part of a background


def inked_rules(paths: list[dict[str, Any]]) -> list[Box]:
    """Return the level and upright lines that would show across words."""
    rules: list[Box] = []
    for path in filter(_is_inked, paths):
        left, top, right, bottom = path["rect"]
        # The stroke through a comma is too short to be a rule.
        is_short = len(path["items"]) == 1 and max(right - left, bottom - top) < _SHORT
        rules += [path["rect"]] if is_short else find_rules([path])
    return rules


def struck_words(rules: list[Box], fills: list[Box], index: WordIndex) -> Iterator[tuple[PdfWord, Box]]:
    """Yield each word that a stroke runs through, with the stroke. It must begin and end with its words."""
    reach, backgrounds = _REACH * index.largest_size, np.array(fills).reshape(-1, 4)
    for stroke in _joined(rules):
        left, top, right, bottom = stroke
        height = (top + bottom) / 2
        words = [
            word
            for word in index.within((left, height - reach, right, height + reach))
            if abs(middle_of(word) - height) < _REACH * word.size and bottom - top < _THICKEST * word.size
        ]
        crossed = [(max(word.level_box[0], left), min(word.level_box[2], right)) for word in words]
        if sum(end - start for start, end in crossed) > _LEAST_OVER_WORDS * (right - left):
            start, end = min(crossed)[0], max(end for _, end in crossed)
            fits = max(start - left, right - end) < _MOST_OVERHANG * words[0].size
            if fits and not _passes_behind(stroke, start, end, backgrounds):
                yield from ((word, stroke) for word in words)


def _passes_behind(stroke: Box, start: float, end: float, backgrounds: np.ndarray) -> bool:
    """Return whether the words have a background of their own, and the stroke comes out at both its ends."""
    lefts, tops, rights, bottoms = backgrounds.T
    holds_words = (
        (lefts < start + _JOINT) & (end - _JOINT < rights) & (tops < stroke[1]) & (stroke[3] < bottoms)
    )
    return bool((holds_words & (stroke[0] + _JOINT < lefts) & (rights < stroke[2] - _JOINT)).any())


def _is_inked(path: dict[str, Any]) -> bool:
    paint, opacity = ("color", "stroke_opacity") if "s" in path["type"] else ("fill", "fill_opacity")
    return bool(path.get(opacity, 1)) and min(path.get(paint) or [0]) < _PALEST


def _joined(rules: list[Box]) -> Iterator[Box]:
    """Yield the level rules, with those that meet end to end as one, and likewise a broken line's dashes."""
    level = sorted(
        (round(y0 + y1, 1), min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))
        for x0, y0, x1, y1 in rules
        if abs(x1 - x0) > abs(y1 - y0)
    )
    for _, row in groupby(level, key=lambda rule: rule[0]):
        (_, left, top, right, bottom), *rest = row
        last = right - left  # the length of the piece before
        for _, start, _, end, _ in rest:
            if start - right > _JOINT and max(last, start - right, end - start) > _LONGEST_DASH:
                yield (left, top, right, bottom)
                left = start
            right, last = max(right, end), end - start
        yield (left, top, right, bottom)

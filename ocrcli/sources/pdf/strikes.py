"""Finds the strokes that strike out words. A StrikeOut annotation is drawn as one, like any other."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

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


def struck_words(rules: list[Box], index: WordIndex) -> Iterator[tuple[PdfWord, Box]]:
    """Yield each word that a stroke runs through, with the stroke. It must begin and end with its words."""
    reach = _REACH * index.largest_size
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
            overhang = max(min(crossed)[0] - left, right - max(end for _, end in crossed))
            if overhang < _MOST_OVERHANG * words[0].size:
                yield from ((word, stroke) for word in words)


def _is_inked(path: dict[str, Any]) -> bool:
    paint, opacity = ("color", "stroke_opacity") if "s" in path["type"] else ("fill", "fill_opacity")
    return bool(path.get(opacity, 1)) and min(path.get(paint) or [0]) < _PALEST


def _joined(rules: list[Box]) -> Iterator[Box]:
    """Yield the level rules, with those that meet end to end as one. A table may draw one for each cell."""
    level = sorted(
        (round(y0 + y1, 1), min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))
        for x0, y0, x1, y1 in rules
        if abs(x1 - x0) > abs(y1 - y0)
    )
    for _, row in groupby(level, key=lambda rule: rule[0]):
        (_, left, top, right, bottom), *rest = row
        for _, start, _, end, _ in rest:
            if start - right > _JOINT:
                yield (left, top, right, bottom)
                left = start
            right = max(right, end)
        yield (left, top, right, bottom)

"""Finds the raised numbers in a scan's lines, such as notes' marks, which the line reader sets level."""

import re
from dataclasses import replace
from unicodedata import normalize

import numpy as np

from ocrcli.core.geometry import whole_pixels
from ocrcli.core.lines import Line
from ocrcli.core.words import Word
from ocrcli.sources.scan.lettering import Lettering

_DIGITS = "[0-9\xb2\xb3\xb9\u2070\u2074-\u2079]{1,3}"
_AT_END = re.compile(rf"(?<=.[^-\u2212]){_DIGITS}$|^{_DIGITS}$")  # a minus would be left behind
_AT_START = re.compile(rf"{_DIGITS}(?=\W?[^\W\d])")
# A figure that is faded or askew may seem to end in a mark, and would be spoilt by it. A year seldom is.
_FIGURE, _YEAR = re.compile(r"\d[.,]?$"), re.compile(r"^\W?(?:19|20)\d\d[.,]?$")
# In ems.
_UNDER = 0.22  # of bare paper, from the baseline up
_NARROWEST = 0.12  # a raised 1
_SIZE, _RISE, _PITCH = 0.65, 0.35, 0.34  # as in most fonts


def with_raised_numbers(grey: np.ndarray, line: Line, lettering: Lettering) -> Line:
    """Return a line with each raised number that ends a word, or begins the line, as a word of its own."""
    if sum(character.isalpha() for word in line.words for character in word.text) < 2:
        return line  # figures alone may be old-style ones, which have no even baseline
    first, *rest = line.words
    words = _parted(grey, first, lettering, at_start=True) if _AT_START.match(first.text) else [first]
    return Line([part for word in (*words, *rest) for part in _parted(grey, word, lettering, at_start=False)])


def _parted(grey: np.ndarray, word: Word, lettering: Lettering, at_start: bool) -> list[Word]:
    digits = _AT_START.match(word.text) if at_start else _AT_END.search(word.text)
    if not digits or word.baseline != lettering.baseline:
        return [word]
    left, top, right, bottom = whole_pixels((*word.box[:3], word.baseline), *grey.shape[::-1])
    ink = lettering.inked(grey[top:bottom, left:right])
    count, width = len(digits[0]), _raised_width(ink[:, ::-1] if at_start else ink, word.size)
    if not _NARROWEST < width / word.size < _PITCH * (count + 1):
        return [word]
    if word.text[:-count][-1:].isdecimal() and not at_start:  # only the width tells how many
        count = min(count, max(round(width / (_PITCH * word.size)), 1))
    if not at_start and _FIGURE.search(word.text[:-count]) and not _YEAR.search(word.text[:-count]):
        return [word]
    mark = replace(word, size=_SIZE * word.size, baseline=word.baseline - _RISE * word.size)
    place, cut = (count, left + width) if at_start else (len(word.text) - count, right - width)
    if not place:
        return [replace(mark, text=normalize("NFKC", word.text))] if width > len(ink.T) / 2 else [word]
    before, after = (mark, word) if at_start else (word, mark)
    parts = [
        replace(before, text=word.text[:place], box=(*word.box[:2], cut, word.box[3])),
        replace(after, text=word.text[place:], box=(cut, *word.box[1:]), spaced=at_start),
    ]
    parts[not at_start].text = normalize("NFKC", parts[not at_start].text)
    return parts


def _raised_width(ink: np.ndarray, size: float) -> int:
    """Return how many columns at the end of a word's ink are inked only well above the baseline."""
    split = len(ink) - round(_UNDER * size)
    low, high = (np.flatnonzero(rows.any(axis=0)) for rows in (ink[split:], ink[:split]))
    raised = high[high > low.max(initial=-1)]
    # The top of a 7 juts out past its foot, but is joined to it.
    starts = raised[(raised == 0) | ~ink[:, raised - 1].any(axis=0)]
    return int(raised[-1] + 1 - starts[0]) if len(starts) else 0

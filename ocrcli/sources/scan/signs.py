"""Finds the bullets and tick boxes before a scan's lines, which the line reader often passes over."""

from dataclasses import replace

import numpy as np

from ocrcli.core.geometry import Box, whole_pixels
from ocrcli.core.lines import Line
from ocrcli.core.words import PLAIN, Word
from ocrcli.sources.scan.lettering import Lettering

# In ems.
_REACH = 3.0  # from a line back to its bullet
_RISE, _DROP = 1.0, 0.3  # of the band that is looked in, from the baseline
_CLEAR = 0.2  # of paper on each side of a sign
_BULLET_SIDES = (0.17, 0.58)  # a smaller dot is dirt
_BULLET_RISES = (0.15, 0.55)  # of its middle. A full stop is lower
_BOX_SIDES = (0.6, 1.25)

_SQUARE = 1.35  # times its short side, that a sign's long one is at the most
_SOLID = 0.6  # of its box, that a bullet fills. A disc fills 0.79
_SIDE_INKED = 0.85  # of each side of a tick box. A round letter leaves its corners bare
_TICKED = (0.08, 0.7)  # of a box's inside. With more, it is a legend's key or a letter
_READ_AS = {"·": "•", "\u30fb": "•", "□": "☐"}  # what the line reader writes when it does see one


def with_signs(grey: np.ndarray, line: Line, lettering: Lettering, taken: np.ndarray) -> Line:
    """Return a line with a word for any sign before it. `taken` is true in the pixels of the page's words."""
    first, *rest = line.words
    if first.text[0] in _READ_AS and (rest or first.text[1:]):
        return Line([replace(first, text=_READ_AS[first.text[0]] + first.text[1:]), *rest])
    em, start = first.size, first.box[0]
    band = (start - _REACH * em, first.baseline - _RISE * em, start + em, first.baseline + _DROP * em)
    left, top, right, bottom = whole_pixels(band, *grey.shape[::-1])
    ink = lettering.inked(grey[top:bottom, left:right])
    runs = np.flatnonzero(np.diff(ink.any(axis=0), prepend=False, append=False)).reshape(-1, 2).tolist()
    before = [n for n, (_, end) in enumerate(runs) if left + end < start + _CLEAR * em]
    if not before or not first.text[0].isalnum():
        return line
    (a, b), others = runs[before[-1]], runs[: before[-1]][-1:] + runs[before[-1] + 1 :][:1]
    is_clear = a > 0 and all(max(a - end, begin - b) > _CLEAR * em for begin, end in others)
    rows = np.flatnonzero(ink[:, a:b].any(axis=1))
    box = (left + a, top + int(rows[0]), left + b, top + int(rows[-1]) + 1)
    if not is_clear or taken[(box[1] + box[3]) // 2, (box[0] + box[2]) // 2]:
        return line
    if not (text := _sign(ink[rows[0] : rows[-1] + 1, a:b], box, first)):
        return line
    sign = replace(first, text=text, box=(box[0], first.box[1], box[2], first.box[3]), style=PLAIN)
    return Line([sign, *line.words])


def _sign(ink: np.ndarray, box: Box, label: Word) -> str | None:
    """Return the character that a patch of ink is, if it is a bullet or a tick box."""
    short, long = (side / label.size for side in sorted(ink.shape))
    if long > _SQUARE * short:
        return None
    rise = (label.baseline - (box[1] + box[3]) / 2) / label.size
    if _BULLET_SIDES[0] < long < _BULLET_SIDES[1] and _BULLET_RISES[0] < rise < _BULLET_RISES[1]:
        return "•" if ink.mean() > _SOLID or not ink[len(ink) // 2, ink.shape[1] // 2] else None
    edge = max(min(ink.shape) // 5, 1)
    sides = (each.any(axis=0).mean() for way in (ink, ink.T) for each in (way[:edge], way[-edge:]))
    inside = ink[edge + 1 : -edge - 1, edge + 1 : -edge - 1]
    if _BOX_SIDES[0] < long < _BOX_SIDES[1] and inside.size and min(sides) > _SIDE_INKED:
        return "☐" if inside.mean() < _TICKED[0] else "☒" if inside.mean() < _TICKED[1] else None
    return None

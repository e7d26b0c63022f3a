"""Measures a line's type from its ink. What a word says tells how far its letters rise and drop."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ocrcli.core.geometry import Box, grown, whole_pixels
from ocrcli.core.words import Word, box_of

# In ems above and below the baseline, as in most fonts.
_TALL, _T, _SMALL = 0.7, 0.6, 0.48
_DESCENDER, _COMMA, _SQUARE_RISE, _SQUARE_DROP = 0.21, 0.14, 0.82, 0.1
# The dot of an i does not count, since only the ink that is joined to a word's middle is measured.
_RISES = re.compile(r"[\dbdfhkl()\[\]{}/|!?%&$£€#@\u0431\u0444]")
_DROPS = re.compile(r"[gjpqyç()\[\]{}|@\u0434\u0440\u0443\u0444\u0446\u0449]")
# How much a word's measure counts. Fonts differ little in their capitals, and more in their other letters.
_SURE, _FAIR, _ROUGH = 1.0, 0.2, 0.02

_MARGIN = 0.6  # ems above and below the words' boxes, which are rough
_SIZES = (0.5, 2.0)  # times the size that the words came with. Beyond these, other ink was measured too
_AROUND = 0.2  # of a box's height. With this much around it, even bold type leaves most of the pixels bare
_QUANTILES = np.array((0.02, 0.3, 0.5, 0.7, 0.98))
_INKED = 0.4  # of the way from paper to ink
_RULED = 0.85  # of a word's width. No row of its letters has as much ink as that, and an underline has
_SHORTEST_RULED = 1.5  # ems. A narrower word may be a T


class Lettering(NamedTuple):
    """A line's type, in pixels, and the grey levels that it is printed in."""

    size: float  # 0 if it could not be measured
    baseline: float
    strokes: list[float]  # the mean thickness of each word's
    paper: float
    ink: float
    is_sure: bool = False  # its size was measured on capitals, figures or tall letters

    def inked(self, grey: np.ndarray) -> np.ndarray:
        """Return which pixels differ from its paper by over half as much as its ink does."""
        return np.abs(grey.astype(np.int16) - self.paper) > abs(self.ink - self.paper) / 2


def measure_lettering(grey: np.ndarray, words: Sequence[Word]) -> Lettering:
    """Return the type of level words that stand side by side."""
    rough = max(word.size for word in words)
    left, top, right, bottom = whole_pixels(grown(box_of(words), 1, _MARGIN * rough), *grey.shape[::-1])
    crop = grey[top:bottom, left:right]
    paper, ink = shades_in(grey, box_of(words))
    if paper == ink:
        return Lettering(0.0, words[0].baseline, [0.0] * len(words), paper, ink)
    dark = ((crop - np.float32(paper)) / np.float32(ink - paper)).clip(0, 1)
    boxes = np.array([word.box for word in words]) - (left, top, left, top)
    edges = boxes[:, ::2].round().astype(int).clip(0, crop.shape[1] - 1)
    widths = np.diff(edges).ravel().clip(1)

    def by_word(ufunc: np.ufunc, values: np.ndarray) -> np.ndarray:
        return ufunc.reduceat(values, edges.ravel(), axis=1)[:, ::2]

    areas, darkest = by_word(np.add, dark), by_word(np.maximum, dark)
    darkest[(areas > _RULED * widths) & (widths > _SHORTEST_RULED * rough)] = 0
    rows = np.arange(len(crop))[:, None]
    middles = (boxes[:, 1] + boxes[:, 3]) / 2
    is_bare = darkest < _INKED
    above = np.where(is_bare & (rows < middles), rows, 0).max(axis=0)
    below = np.where(is_bare & (rows >= middles), rows, len(crop) - 1).min(axis=0)
    is_own = (above <= rows) & (rows <= below)
    # An edge's row counts for as much as it is dark, which measures to a part of a pixel.
    cover = (darkest / darkest.max(axis=0).clip(_INKED)) * is_own
    cover[(above + 1 < rows) & (rows < below - 1)] = 1
    tops = np.floor(middles) - (cover * (rows < np.floor(middles))).sum(axis=0)
    heights = cover.sum(axis=0)

    rises, drops, weights = np.array([_reach(word.text) for word in words]).T
    sizes = heights / (rises + drops)
    weights *= (_SIZES[0] * rough < sizes) & (sizes < _SIZES[1] * rough)
    down, across = (np.diff(dark, axis=axis, append=np.float32(0)) for axis in (0, 1))
    outlines = by_word(np.add, np.sqrt(down * down + across * across))
    strokes = (2 * (areas * cover).sum(axis=0) / (outlines * cover).sum(axis=0).clip(1)).tolist()
    if not weights.any():
        return Lettering(0.0, words[0].baseline, strokes, paper, ink)
    size = weighted_median(sizes.tolist(), weights.tolist())
    baseline = weighted_median((top + tops + heights - drops * size).tolist(), weights.tolist())
    return Lettering(size, baseline, strokes, paper, ink, bool(weights.max() > _ROUGH))


def weighted_median(values: Sequence[float], weights: Sequence[float]) -> float:
    rest = sum(weights) / 2
    for value, weight in sorted(zip(values, weights, strict=True)):
        if (rest := rest - weight) <= 0:
            return value
    return max(values)


def shades_in(grey: np.ndarray, box: Box) -> tuple[float, float]:
    """Return the grey levels of a line's paper and of its ink, which may be the lighter."""
    around = _AROUND * min(box[2] - box[0], box[3] - box[1]) + 1
    left, top, right, bottom = whole_pixels(grown(box, around, around), *grey.shape[::-1])
    totals = np.bincount(grey[top:bottom, left:right].ravel(), minlength=1).cumsum()
    darkest, dark, middle, light, lightest = totals.searchsorted(totals[-1] * _QUANTILES).tolist()
    return (light, darkest) if middle - darkest >= lightest - middle else (dark, lightest)


def _reach(text: str) -> tuple[float, float, float]:
    """Return how far a word's ink rises above the baseline and drops below it, and how sure that is."""
    if text.lower() == text.upper() and any(map(str.isalpha, text)):  # in a script that has no capitals
        is_square = unicodedata.east_asian_width(max(text)) in "WF"
        return _SQUARE_RISE, _SQUARE_DROP, _SURE if is_square else _ROUGH
    drop = _DESCENDER if _DROPS.search(text) else _COMMA if "," in text or ";" in text else 0
    if not any(map(str.isalnum, text)):
        return _TALL, drop, 0
    if "J" in text or "Q" in text:  # which drop in some fonts
        return _TALL, drop, _ROUGH
    if text != text.lower() or _RISES.search(text):
        return _TALL, drop, _FAIR if drop or not text.isascii() else _SURE
    return _T if "t" in text else _SMALL, drop, _ROUGH

"""Tests a font's Unicode map in any language: has each glyph the outline of the character it claims to be?"""

import unicodedata
from dataclasses import dataclass
from functools import cache
from statistics import median
from typing import NamedTuple

import pymupdf

_REFERENCES = ("tiro", "helv", "tiit")
_TOO_VARIED = frozenset("*~^_@|/\\$#`")
# In ems: how far a glyph may stray from the references, and how far off is wrong by itself.
_TOLERANCE = 0.12
_GROSS = 0.33
_MOST_MISFITS = 0.3


class Shape(NamedTuple):
    """In ems, up from the baseline."""

    top: float
    bottom: float
    advance: float


@dataclass(frozen=True)
class Verdict:
    is_wrong: bool  # as a whole
    impostors: frozenset[str]  # characters that cannot be what their glyphs show
    misfits: frozenset[str]  # characters that are doubtful
    fixed_pitch: bool
    stretch: float  # its advances against the references'


def judge(shapes: dict[str, Shape]) -> Verdict:
    """`shapes` has the usual shape of each character that a font sets."""
    narrow = [shape.advance for text, shape in shapes.items() if text.isascii() and text.isalpha()]
    alike = len(narrow) > 1 and max(narrow) < 1.02 * min(narrow)
    fixed_pitch = alike and (len(narrow) > 5 or (bool({*"iljtfrI"} & {*shapes}) and narrow[0] > 0.48))
    if _is_in_capitals(shapes):
        shapes = {text: shape for text, shape in shapes.items() if not text.islower()}
    known = {text: shape for text, shape in shapes.items() if _references(text)}
    letters = [(shape, _references(text)[0]) for text, shape in known.items() if text.isalnum()]
    scale = stretch = 1.0
    if letters:
        scale = max(median(shape.top / usual.top for shape, usual in letters), 0.05)
        stretch = max(median(shape.advance / usual.advance for shape, usual in letters), 0.05)
    if len(letters) < 5:
        scale, stretch = min(max(scale, 0.85), 1.15), min(max(stretch, 0.8), 1.25)
    errors = {
        text: _error(text, shape, scale, 0 if fixed_pitch else stretch) for text, shape in known.items()
    }
    errors |= {text: _ideograph_error(shape) for text, shape in shapes.items() if _is_square(text)}
    misfits = frozenset(text for text, error in errors.items() if error > _TOLERANCE)
    impostors = frozenset(text for text, error in errors.items() if error > _GROSS)
    return Verdict(len(misfits) > _MOST_MISFITS * len(errors), impostors, misfits, fixed_pitch, stretch)


def _is_in_capitals(shapes: dict[str, Shape]) -> bool:
    """Small capitals, or a face with no lower case, where letters of all heights come out level."""
    lower = {text: shape for text, shape in shapes.items() if text.isascii() and text.islower()}
    tops = [shape.top for shape in lower.values()]
    stand = all(shape.bottom > -0.06 for text, shape in lower.items() if text not in "jq")
    return len(lower) > 1 and max(tops) - min(tops) < 0.06 and stand


def _error(text: str, shape: Shape, scale: float, stretch: float) -> float:
    errors = []
    for usual in _references(text):
        error = max(abs(shape.top / scale - usual.top), abs(shape.bottom / scale - usual.bottom))
        if stretch and text.isalpha() and not 0.6 < shape.advance / stretch / usual.advance < 1.6:
            error = max(error, 2 * _TOLERANCE)
        errors.append(error if text.isalnum() else error - 0.08)  # designers differ more on punctuation
    return min(errors)


def _is_square(text: str) -> bool:
    return len(text) == 1 and unicodedata.category(text) == "Lo" and unicodedata.east_asian_width(text) == "W"


def _ideograph_error(shape: Shape) -> float:
    """It fills its square, and reaches a little below the line. Latin letters stand on the line."""
    stands = abs(shape.bottom) < 0.02 and shape.top < 0.76
    return 2 * _TOLERANCE if shape.advance < 0.6 or stands else 0


@cache
def _references(text: str) -> tuple[Shape, ...]:
    """There are some for Latin, Greek and Cyrillic."""
    if len(text) != 1 or text in _TOO_VARIED or not (text.isalpha() or "!" <= text <= "~"):
        return ()
    code = ord(text)
    shapes = [
        Shape(font.glyph_bbox(code).y1, font.glyph_bbox(code).y0, font.glyph_advance(code))
        for font in _fonts()
        if font.has_glyph(code)
    ]
    shapes = [shape for shape in shapes if shape.advance > 0 and shape.top > 0]
    if text.isdecimal():  # old-style figures
        shapes += [Shape(0.48, 0 if text in "012" else -0.2, 0.5)]
    if text in "JQ":
        shapes += [Shape(0.68, -0.2, 0.4 if text == "J" else 0.75), Shape(0.68, -0.03, 0.65)]
    return tuple(shapes)


@cache
def _fonts() -> list[pymupdf.Font]:
    return [pymupdf.Font(name) for name in _REFERENCES]

"""Tests a font's Unicode map in any language: has each glyph the outline of the character it claims to be?"""

import unicodedata
from functools import cache
from statistics import median
from typing import NamedTuple

import pymupdf

_REFERENCE_FONTS = [*map(pymupdf.Font, ("tiro", "helv", "tiit"))]  # its own Times, Helvetica and Times Italic
_TOO_VARIED = frozenset("*~^_@|/\\$#`")  # fonts differ too much on these to compare them
# Errors, in ems by which a glyph's top or bottom strays from the references.
_DOUBTFUL = 0.12  # more than typefaces differ
_WRONG = 0.33  # enough to condemn a character by itself
_WRONG_WIDTH = 2 * _DOUBTFUL  # charged for a wrong advance, which raises doubt but proves nothing
_PUNCTUATION_SLACK = 0.08  # designers differ more on punctuation than on letters
_MOST_DOUBTFUL = 0.3  # of a font's characters. With more, its whole map is wrong
_ADVANCE_RANGE = (0.6, 1.6)  # of the reference's advance, which allows for narrow and wide designs
_FEW_LETTERS = 5  # too few to tell a font's proportions by, so those are kept near the references'
_USUAL_SCALE, _USUAL_STRETCH = (0.85, 1.15), (0.8, 1.25)
_LEAST_SCALE = 0.05  # guards the division by it
_SAME_ADVANCE = 1.02  # as a ratio, which allows for rounding
_NARROWEST_PITCH = 0.48  # ems. Only in a fixed-pitch font is an i or an l wider
_SAME_LEVEL = 0.06  # ems, which allows for the overshoot of round letters
# In ems. An ideograph is wider or taller, or dips further below the baseline, than a Latin letter.
_LATIN_ADVANCE, _LATIN_TOP, _LATIN_DIP = 0.6, 0.76, 0.02
_LAST_KANA = "\u30ff"  # some kana are as small as a Latin letter, and rest on the baseline


class Shape(NamedTuple):
    """A glyph's extent in ems. Top and bottom are measured up from the baseline."""

    top: float
    bottom: float
    advance: float


class FontCheck(NamedTuple):
    """What the shapes of a font's glyphs say about its Unicode map."""

    is_wrong: bool  # as a whole
    wrong_characters: set[str]  # they cannot be what their glyphs show
    doubtful_characters: set[str]
    fixed_pitch: bool
    stretch: float  # its advances against the references'


def check_font(shapes: dict[str, Shape]) -> FontCheck:
    """Compare the usual shape of each character that a font sets with its shape in the reference fonts."""
    latin = [shape.advance for text, shape in shapes.items() if text.isascii() and text.isalpha()]
    are_alike = len(latin) > 1 and max(latin) < _SAME_ADVANCE * min(latin)
    has_wide_i = any(text in shapes for text in "iljtfrI") and latin[0] > _NARROWEST_PITCH
    fixed_pitch = are_alike and (len(latin) > _FEW_LETTERS or has_wide_i)
    if _is_in_capitals(shapes):
        shapes = {text: shape for text, shape in shapes.items() if not text.islower()}
    known = {text: shape for text, shape in shapes.items() if _references(text)}
    letters = [(shape, _references(text)[0]) for text, shape in known.items() if text.isalnum()]
    scale = _typical([shape.top / usual.top for shape, usual in letters], _USUAL_SCALE)
    stretch = _typical([shape.advance / usual.advance for shape, usual in letters], _USUAL_STRETCH)
    errors = {text: _error(text, known[text], scale, None if fixed_pitch else stretch) for text in known}
    errors |= {text: _ideograph_error(shape) for text, shape in shapes.items() if _is_ideograph(text)}
    doubtful = {text for text, error in errors.items() if error > _DOUBTFUL}
    wrong = {text for text, error in errors.items() if error > _WRONG}
    return FontCheck(len(doubtful) > _MOST_DOUBTFUL * len(errors), wrong, doubtful, fixed_pitch, stretch)


def usual_advance(letters: str) -> float:
    """Return the width of some Latin letters in Times, in ems."""
    return sum(_references(letter)[0].advance for letter in letters)


def _typical(ratios: list[float], usual: tuple[float, float]) -> float:
    """Return the median ratio, kept within the usual range if there are only a few."""
    ratio = median(ratios or [1])
    return min(max(ratio, usual[0]), usual[1]) if len(ratios) < _FEW_LETTERS else max(ratio, _LEAST_SCALE)


def _is_in_capitals(shapes: dict[str, Shape]) -> bool:
    """Return whether the lower case is all of one height, as in small capitals or a font of capitals."""
    lower = {text: shape for text, shape in shapes.items() if text.isascii() and text.islower()}
    tops = [shape.top for shape in lower.values()]
    none_descends = all(shape.bottom > -_SAME_LEVEL for text, shape in lower.items() if text not in "jq")
    return len(lower) > 1 and max(tops) - min(tops) < _SAME_LEVEL and none_descends


def _error(text: str, shape: Shape, scale: float, stretch: float | None) -> float:
    """Return how far a shape is from the nearest reference. Without `stretch`, its advance is ignored."""
    errors, (narrowest, widest) = [], _ADVANCE_RANGE
    for usual in _references(text):
        error = max(abs(shape.top / scale - usual.top), abs(shape.bottom / scale - usual.bottom))
        if stretch and text.isalpha() and not narrowest < shape.advance / stretch / usual.advance < widest:
            error = max(error, _WRONG_WIDTH)
        errors.append(error if text.isalnum() else error - _PUNCTUATION_SLACK)
    return min(errors)


def _is_ideograph(text: str) -> bool:
    is_letter = len(text) == 1 and text > _LAST_KANA and unicodedata.category(text) == "Lo"
    return is_letter and unicodedata.east_asian_width(text) == "W"


def _ideograph_error(shape: Shape) -> float:
    """Return an error for a glyph that claims to be an ideograph and is shaped like a Latin letter."""
    is_on_baseline = abs(shape.bottom) < _LATIN_DIP and shape.top < _LATIN_TOP
    return _WRONG_WIDTH if shape.advance < _LATIN_ADVANCE or is_on_baseline else 0


@cache
def _references(text: str) -> tuple[Shape, ...]:
    """Return a character's shapes in the reference fonts, which have Latin, Greek and Cyrillic."""
    if len(text) != 1 or text in _TOO_VARIED or not (text.isalpha() or "!" <= text <= "~"):
        return ()
    code = ord(text)
    shapes = [
        Shape(font.glyph_bbox(code).y1, font.glyph_bbox(code).y0, font.glyph_advance(code))
        for font in _REFERENCE_FONTS
        if font.has_glyph(code)
    ]
    shapes = [shape for shape in shapes if shape.advance > 0 and shape.top > 0]
    if text.isdecimal():  # old-style figures
        shapes += [Shape(0.48, 0 if text in "012" else -0.2, 0.5)]
    if text in "JQ":  # some fonts hang these below the baseline, and some do not
        shapes += [Shape(0.68, -0.2, 0.4 if text == "J" else 0.75), Shape(0.68, -0.03, 0.65)]
    return tuple(shapes)

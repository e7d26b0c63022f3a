"""Turns a line's glyphs into the characters that a reader sees."""

import re
import unicodedata
from itertools import pairwise
from statistics import median_low
from typing import Any, NamedTuple

NO_EXTENT = 0.01  # points. A smaller width or height is rounding

_NARROWEST_SPACE = 0.11  # ems. A smaller gap is kerning
_WIDEST_STOP = 0.4  # ems. A wider step after a full stop or a comma includes a real space
_OVERSTRIKE = 0.3  # of a glyph's width. A twin that is nearer was struck again, for bold
_LOWEST_INK = 0.3  # ems. A "space" with taller ink is a glyph that has a wrong Unicode map
_SAME_HEIGHT = 0.001  # ems, which allows for rounding
_ACCENT_REACH = 0.15  # ems beside its letter, within which a space is only the step to the accent
# In ems, of the ink of a figure that is drawn raised. A degree sign or a quotation mark is shorter.
_LEAST_RISE, _RAISED_HEIGHTS = 0.2, (0.33, 0.5)
_RAISED_SIZE = 0.62  # of the type's size: that of the usual superscript
_AFTER_CYRILLIC = "\u0530"  # in the scripts from here on, a gap need not be a space

# Each spacing accent, and its combining form. Unicode decomposes most into a space and that form.
_DECOMPOSABLE = "\xa8\xaf\xb4\xb8\u02d8\u02d9\u02da\u02db\u02dc\u02dd"
_ACCENTS = {accent: unicodedata.normalize("NFKD", accent)[1] for accent in _DECOMPOSABLE}
_ACCENTS |= zip("`^~\u02c6\u02c7\u02c9", "\u0300\u0302\u0303\u0302\u030c\u0304", strict=True)
_ACCENT = re.compile(f"[{re.escape(''.join(_ACCENTS))}]")
_NUMBER = re.compile("[0-9]+")
_STOP_IN_NUMBER = re.compile(r"[.,] (?<=\d..)(?=\d)")
_NEGATION = re.compile("\u0338 ?[=∈≡]")  # TeX draws the stroke before the sign that it crosses
_DOTTED = {"\u0131": "i", "\u0237": "j"}
_ALEF_LAM = re.compile("[\u0622\u0623\u0625\u0627]\u0644")
_MATHS_LETTER = re.compile("[\U0001d400-\U0001d7ff]")
_SIGN = re.compile("[\u2190-\u2bff]")  # MuPDF finds no space after an arrow, an operator or a shape
# Nor after a ligature, a letter of Georgian, Vietnamese or ancient Greek, or a sign such as a trade mark's.
_LATE_LETTER = re.compile("[\u10a0-\u10ff\u1e00-\u1fff\u2100-\u218f\ufb00-\ufb06]")
_TWICE_OR_SPACE = re.compile(r"(\S)(?=\1)|\s")


class Glyph(NamedTuple):
    """One character of a line. Left and right are those of its advance, top and bottom those of its ink."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    baseline: float
    span: dict[str, Any]
    origin: tuple[float, float]  # on the page as it is stored
    is_guessed: bool = False  # it is a space that stands for a gap, and is not in the file

    @property
    def is_filler(self) -> bool:
        """Whether it has no width, as all but one do of the characters that a single glyph stands for."""
        return self.right - self.left < NO_EXTENT


def repaired(glyphs: list[Glyph]) -> list[Glyph]:
    """Return a level line's glyphs with accents composed, overstrikes dropped and spaces corrected."""
    text = "".join([glyph.text for glyph in glyphs])
    if len(text) != len(glyphs):
        return glyphs
    for found in _TWICE_OR_SPACE.finditer(text):
        place = found.start()
        glyph = glyphs[place]
        if found[1]:
            twin = glyphs[place + 1]
            if abs(twin.left - glyph.left) < _OVERSTRIKE * (glyph.right - glyph.left):
                glyphs[place] = glyph._replace(text="")
            elif twin.is_filler and _MATHS_LETTER.match(twin.text):  # Word maps each of these to two
                glyphs[place + 1] = twin._replace(text="")
        elif glyph.bottom - glyph.top > _LOWEST_INK * glyph.span["size"] and _is_inked_space(glyph):
            glyphs[place] = glyph._replace(text="\ufffd")
    # A stop that has a replacement text may be given no width, and its advance is then taken for a space.
    for stop in _STOP_IN_NUMBER.finditer(text):
        sign, space = glyphs[stop.start() : stop.end()]
        if sign.is_filler and space.right - sign.left < _WIDEST_STOP * sign.span["size"]:
            glyphs[stop.end() - 1] = space._replace(text="")
    for number in _NUMBER.finditer(text):
        _mark_raised(glyphs, *number.span())
    if not text.isascii():
        _order_pairs(glyphs, text)
    for accent in _ACCENT.finditer(text):
        _compose(glyphs, accent.start())
    return _with_narrow_spaces([glyph for glyph in glyphs if glyph.text])


def _mark_raised(glyphs: list[Glyph], start: int, end: int) -> None:
    """Make a superscript of a number's last figures, if they are a font's own raised forms.

    The file sets those on the baseline and at full size, so a note's mark would join the word before it.
    """
    first, span = end, glyphs[end - 1].span
    while first > start and _is_raised(glyphs[first - 1]):
        first -= 1
    if first < end:
        baseline = max(glyph.bottom for glyph in glyphs[first:end])
        span = span | {"size": _RAISED_SIZE * span["size"]}
        glyphs[first:end] = [glyph._replace(baseline=baseline, span=span) for glyph in glyphs[first:end]]


def _is_raised(glyph: Glyph) -> bool:
    em, (least, most) = glyph.span["size"], _RAISED_HEIGHTS
    return (
        glyph.baseline - glyph.bottom > _LEAST_RISE * em and least * em < glyph.bottom - glyph.top < most * em
    )


def _order_pairs(glyphs: list[Glyph], text: str) -> None:
    """Put right the pairs of characters that come in the wrong order."""
    # Turning an Arabic line into reading order also turns round the two letters of this ligature.
    for pair in _ALEF_LAM.finditer(text):
        alef, lam = glyphs[pair.start() : pair.end()]
        if alef.is_filler:
            glyphs[pair.start() : pair.end()] = lam, alef
    for negation in _NEGATION.finditer(text):
        stroke, sign = glyphs[negation.start()], glyphs[negation.end() - 1]
        glyphs[negation.start()] = stroke._replace(text="")
        glyphs[negation.end() - 1] = sign._replace(text=unicodedata.normalize("NFC", sign.text + stroke.text))


def _with_narrow_spaces(glyphs: list[Glyph]) -> list[Glyph]:
    """Return the glyphs with the spaces that MuPDF misses, after some characters or in a tightly set line."""
    gaps = [b.left - a.right for a, b in pairwise(glyphs)]
    places = [
        place
        for place, gap in enumerate(gaps, 1)
        if gap > NO_EXTENT and gap > _NARROWEST_SPACE * glyphs[place].span["size"]
    ]
    if not places:
        return glyphs
    spacing = max(median_low(gaps), 0)  # between the letters of a word
    for place in reversed(places):
        before, after = glyphs[place - 1 : place + 1]
        is_sign = bool(_SIGN.match(before.text))
        is_alphabetic = max(before.text, after.text) < _AFTER_CYRILLIC and after.text.isalnum()
        is_wide = gaps[place - 1] > _NARROWEST_SPACE * before.span["size"] + spacing * (not is_sign)
        may_part = is_sign or _LATE_LETTER.match(before.text) or (is_alphabetic and before.span is after.span)
        if is_wide and may_part and not (before.is_filler or after.is_filler):
            glyphs.insert(place, before._replace(text=" ", is_guessed=True))
    return glyphs


def _is_inked_space(glyph: Glyph) -> bool:
    """Return whether a space's height is real. One that has no glyph is given its font's full height."""
    rise = (glyph.baseline - glyph.top) / glyph.span["size"]
    is_invented = glyph.is_guessed or abs(rise - glyph.span["ascender"]) < _SAME_HEIGHT
    return not is_invented and not glyph.is_filler


def _compose(glyphs: list[Glyph], place: int) -> None:
    """Merge the accent at `place` into its letter. TeX draws it separately, just before or after that."""
    accent = glyphs[place]
    middle = (accent.left + accent.right) / 2
    for other in (place + 1, place - 1, place + 2, place - 2):
        if not 0 <= other < len(glyphs) or accent.text not in _ACCENTS:
            continue
        letter = glyphs[other]
        if letter.text.isalpha() and letter.text not in _ACCENTS and letter.left < middle < letter.right:
            text = unicodedata.normalize("NFC", _DOTTED.get(letter.text, letter.text) + _ACCENTS[accent.text])
            top, bottom = min(letter.top, accent.top), max(letter.bottom, accent.bottom)
            glyphs[other] = letter._replace(text=text, top=top, bottom=bottom)
            glyphs[place] = accent._replace(text="")
            _drop_false_spaces(glyphs, min(place, other), max(place, other), letter)
            return


def _drop_false_spaces(glyphs: list[Glyph], first: int, last: int, letter: Glyph) -> None:
    """Blank the spaces that MuPDF makes of the steps from a letter to its accent and back."""
    reach = _ACCENT_REACH * letter.span["size"]
    for place in range(max(first - 1, 0), min(last + 2, len(glyphs))):
        space = glyphs[place]
        is_before = place < first and space.left < letter.left - reach
        is_after = place > last and space.right > letter.right + reach
        if space.text == " " and not (is_before or is_after):
            glyphs[place] = space._replace(text="")

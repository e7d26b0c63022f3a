"""Makes a line's glyphs into the characters that a reader sees."""

import re
import unicodedata
from itertools import pairwise
from typing import Any, NamedTuple

import pymupdf

_ACCENTS = {
    "`": "\u0300",
    "\xb4": "\u0301",
    "^": "\u0302",
    "\u02c6": "\u0302",
    "~": "\u0303",
    "\u02dc": "\u0303",
    "\xaf": "\u0304",
    "\u02c9": "\u0304",
    "\u02d8": "\u0306",
    "\u02d9": "\u0307",
    "\xa8": "\u0308",
    "\u02da": "\u030a",
    "\u02dd": "\u030b",
    "\u02c7": "\u030c",
    "\xb8": "\u0327",
    "\u02db": "\u0328",
}
_ACCENT = re.compile(f"[{re.escape(''.join(_ACCENTS))}]")
_SYNTHETIC = pymupdf.mupdf.FZ_STEXT_SYNTHETIC | pymupdf.mupdf.FZ_STEXT_SYNTHETIC_LARGE
_NARROWEST_SPACE = 0.11  # ems
_DOTTED = {"\u0131": "i", "\u0237": "j"}
_ALEF_LAM = re.compile("[\u0622\u0623\u0625\u0627]\u0644")
_TWICE_OR_SPACE = re.compile(r"(?=(\S)\1)|\s")


class Glyph(NamedTuple):
    """Left and right are those of its advance, top and bottom those of its ink."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    baseline: float
    span: dict[str, Any]

    @property
    def is_filler(self) -> bool:
        """Where one glyph stands for several characters, all but one of them have no width."""
        return self.right - self.left < 0.01


def mended(glyphs: list[Glyph]) -> list[Glyph]:
    text = "".join([glyph.text for glyph in glyphs])
    if len(text) != len(glyphs):
        return glyphs
    # Turning an Arabic line into reading order also turns round the two letters of this ligature.
    for pair in _ALEF_LAM.finditer(text):
        alef, lam = glyphs[pair.start() : pair.end()]
        if alef.is_filler:
            glyphs[pair.start() : pair.end()] = lam, alef
    for found in _TWICE_OR_SPACE.finditer(text):
        place = found.start()
        glyph = glyphs[place]
        if found[1]:
            if abs(glyphs[place + 1].left - glyph.left) < 0.3 * (glyph.right - glyph.left):
                glyphs[place] = glyph._replace(text="")  # struck twice, for bold
        elif glyph.bottom - glyph.top > 0.3 * glyph.span["size"] and _is_inked_space(glyph):
            glyphs[place] = glyph._replace(text="\ufffd")
    for accent in _ACCENT.finditer(text):
        _compose(glyphs, accent.start())
    return _with_narrow_spaces([glyph for glyph in glyphs if glyph.text])


def _with_narrow_spaces(glyphs: list[Glyph]) -> list[Glyph]:
    """MuPDF misses the spaces of a tightly set line. In letter-spaced type such gaps are the rule."""
    gaps = [
        place
        for place, (a, b) in enumerate(pairwise(glyphs), start=1)
        if b.left - a.right > _NARROWEST_SPACE * a.span["size"] and a.span is b.span
    ]
    if len(gaps) > len(glyphs) / 3:
        return glyphs
    for place in reversed(gaps):
        before, after = glyphs[place - 1 : place + 1]
        is_alphabetic = max(before.text, after.text) < "\u0530" and after.text.isalnum()
        if is_alphabetic and not (before.is_filler or after.is_filler):
            glyphs.insert(place, before._replace(text=" "))
    return glyphs


def _is_inked_space(glyph: Glyph) -> bool:
    """A space that has no glyph of its own is given its font's full height."""
    rise = (glyph.baseline - glyph.top) / glyph.span["size"]
    is_invented = glyph.span["char_flags"] & _SYNTHETIC or abs(rise - glyph.span["ascender"]) < 0.001
    return not is_invented and not glyph.is_filler


def _compose(glyphs: list[Glyph], place: int) -> None:
    """TeX draws an accent as a glyph of its own, just before or after its letter."""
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
    """The steps to an accent and back are taken for spaces."""
    for place in range(max(first - 1, 0), min(last + 2, len(glyphs))):
        space = glyphs[place]
        if space.text == " ":
            outside = (space.left < letter.left - 0.15 * letter.span["size"] and place < first) or (
                space.right > letter.right + 0.15 * letter.span["size"] and place > last
            )
            glyphs[place] = space if outside else space._replace(text="")

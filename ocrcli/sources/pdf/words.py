"""Reads the words of a page's text layer, with the shapes of their glyphs."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import pymupdf

from ocrcli.core.geometry import moved
from ocrcli.core.words import ASCENT, DESCENT, LEVELLING, Word
from ocrcli.sources.pdf.adapter.reading import PAINTED, glyph_blocks
from ocrcli.sources.pdf.glyphs import NO_EXTENT, Glyph, repaired
from ocrcli.sources.pdf.letter_spacing import closed_up
from ocrcli.sources.pdf.rotation import turn_of

MID_HEIGHT = 0.3  # ems above the baseline: the middle of a line of text

_PRESENTATION_FORM = re.compile("[\ufb00-\ufdff\ufe70-\ufefc]")
_NO_GLYPH = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_BETWEEN_SPACES = re.compile(r"[^\s\uf020]+")  # a symbol font has its space in the private use area
_VERTICAL_ORIGIN = 0.88  # ems, by default in PDF. MuPDF puts a vertical glyph's box this much too far on
_SMALLEST_TYPE = 1.0  # points. Nobody can read smaller type, so it counts as hidden
_LEAST_RISE = 1.5  # points. A superscript may be raised without being set smaller
_TALLEST_INK = 4  # ems. Taller ink shows a Type 3 font, whose stated size may be anything

_new_glyph = partial(tuple.__new__, Glyph)  # it takes a third of the time of `Glyph._make`


@dataclass(eq=False, slots=True, kw_only=True)
class PdfWord(Word):
    """A word on the page as it is stored, with what is needed to judge whether the page shows it."""

    glyphs: list[Glyph]  # in the coordinates of `level_box`
    colour: int = 0
    hidden: bool = False
    painted: bool = True  # if not, it is hidden whatever else the page draws


def read_words(page: pymupdf.Page) -> list[PdfWord]:
    """Return an unrotated page's words, in the order of drawing."""
    lines = [(number, line) for number, block in enumerate(glyph_blocks(page)) for line in block["lines"]]
    words = []
    for number, (block, line) in enumerate(lines):
        turn = None if line["wmode"] else turn_of(line["dir"])
        glyphs = _glyphs(line["spans"], turn)
        glyphs = glyphs if turn is None else closed_up(repaired(glyphs))
        for spaced, run in _runs(glyphs, is_level=turn is not None):
            if (word := _word(run, turn, block, number, spaced)).text:
                if line["wmode"]:
                    word.box = moved(word.box, *(-_VERTICAL_ORIGIN * word.size * way for way in line["dir"]))
                words.append(word)
    return words


def part_of(word: PdfWord, glyphs: list[Glyph]) -> PdfWord:
    """Return some of a word's glyphs as a word of their own."""
    return _word(glyphs, word.turn, word.block, word.line, word.spaced and glyphs[0] is word.glyphs[0])


def _glyphs(spans: list[dict[str, Any]], turn: int | None) -> list[Glyph]:
    """Return a line's glyphs, turned so that they are level."""
    fields = [
        (c["c"], left, top, right, bottom, origin[1], span, origin, c["synthetic"])
        for span in spans
        for c in span["chars"]
        for (left, top, right, bottom), origin in [(c["bbox"], c["origin"])]
    ]
    if turn:
        level = LEVELLING[turn]
        fields = [(f[0], *level(f[1:5]), level(f[7] * 2)[1], *f[6:]) for f in fields]
    return [*map(_new_glyph, fields)]


def _runs(glyphs: list[Glyph], is_level: bool) -> Iterator[tuple[bool, list[Glyph]]]:
    """Yield a line's stretches of one style and baseline, each with whether a space stands before it."""
    is_even = not is_level or len({glyph.baseline for glyph in glyphs}) == 1
    for word in _BETWEEN_SPACES.finditer("".join([glyph.text[0] for glyph in glyphs])):
        start, end = word.span()
        run = glyphs[start:end]
        if is_even and run[0].span is run[-1].span:
            yield start > 0, run
            continue
        cuts = [
            place
            for place, (a, b) in enumerate(pairwise(run), 1)
            if a.span is not b.span or (is_level and abs(a.baseline - b.baseline) > _LEAST_RISE)
        ]
        for first, last in pairwise([0, *cuts, len(run)]):
            yield start > 0 and first == 0, run[first:last]


def spelt_out(characters: Iterable[str]) -> str:
    """Return the characters as a text, with ligatures expanded and invisible control characters dropped."""
    text = "".join(characters)
    if text.isascii():
        return text
    text = _PRESENTATION_FORM.sub(lambda form: unicodedata.normalize("NFKC", form[0]), text)
    return unicodedata.normalize("NFC", _NO_GLYPH.sub("", text))


def _word(glyphs: list[Glyph], turn: int | None, block: int, line: int, spaced: bool) -> PdfWord:
    span = glyphs[0].span
    texts, lefts, tops, rights, bottoms, baselines, _, _, _ = zip(*glyphs, strict=True)
    top, bottom, baseline, size = min(tops), max(bottoms), baselines[0], span["size"]
    has_ink = bottom - top > NO_EXTENT
    if turn is not None:
        if bottom - top > _TALLEST_INK * size:
            size = (bottom - top) / ASCENT
        top, bottom = min(top, baseline - ASCENT * size), max(bottom, baseline + DESCENT * size)
    box = (min(lefts), top, max(rights), bottom)
    box = LEVELLING[turn].inverse(box) if turn else box
    painted = bool(span["char_flags"] & PAINTED and span["alpha"] and has_ink and size >= _SMALLEST_TYPE)
    place = (box, size or 1, baseline, turn, block, line, spaced, span["font"])
    return PdfWord(
        spelt_out(texts), *place, glyphs=glyphs, colour=span["color"], hidden=not painted, painted=painted
    )

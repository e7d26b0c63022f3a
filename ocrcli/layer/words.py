"""The words of a page's text layer, with the shapes of their glyphs."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import pymupdf

from ocrcli.document import Box
from ocrcli.geometry import union
from ocrcli.layer.glyphs import Glyph, mended
from ocrcli.layout.frames import Frame, turn_of

_FLAGS = pymupdf.TEXT_CLIP | pymupdf.TEXT_ACCURATE_BBOXES | pymupdf.TEXT_PRESERVE_LIGATURES
_PAINTED = pymupdf.mupdf.FZ_STEXT_FILLED | pymupdf.mupdf.FZ_STEXT_STROKED
_PRESENTATION_FORM = re.compile("[\ufb00-\ufdff\ufe70-\ufefc]")
_NO_GLYPH = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_SMALLEST_TYPE = 1.0  # points


@dataclass(eq=False, slots=True)
class Word:
    """A run of glyphs in one style. Its box, baseline and glyphs are on the page turned by `turn`."""

    text: str
    box: Box
    baseline: float
    size: float
    stored: Box  # the box on the page as it is stored
    turn: int | None  # None for slanting text, and for writing that runs downwards
    block: int
    line: int  # counted over the page, in the order of drawing
    spaced: bool  # a space stands before it in its line
    font: str
    colour: int
    glyphs: list[Glyph]
    hidden: bool = False
    lie: str | None = None
    fixed_pitch: bool = False
    field: int | None = None  # the form field whose value it is


def read_words(page: pymupdf.Page) -> list[Word]:
    """Of an unrotated page, in the order of drawing."""
    width, height = page.rect.width, page.rect.height
    lines = [(number, line) for number, block in enumerate(_blocks(page)) for line in block["lines"]]
    words = []
    for number, (block, line) in enumerate(lines):
        turn = None if line["wmode"] else turn_of(line["dir"])
        frame = Frame(width, height, turn or 0)
        for spaced, span, glyphs in _runs(line["spans"], frame, is_level=turn is not None):
            if text := _spelt_out(glyphs):
                words.append(_word(text, glyphs, span, frame, turn, block, number, spaced))
    return words


def by_line(words: Iterable[Word]) -> list[list[Word]]:
    return [[*line] for _, line in groupby(words, key=lambda word: word.line)]


def box_of(words: Iterable[Word]) -> Box:
    return union(word.box for word in words)


def plain(words: Iterable[Word]) -> str:
    return "".join(" " * word.spaced + word.text for word in words).strip()


def usual_size(words: list[Word]) -> float:
    """That of the median character."""
    sizes = sorted(word.size for word in words for _ in word.text)
    return sizes[len(sizes) // 2]


def _blocks(page: pymupdf.Page) -> list[dict[str, Any]]:
    tools = pymupdf.TOOLS
    corrections, subsets = tools.unset_quad_corrections(), tools.set_subset_fontnames()
    # The corrections would stretch every glyph's box to its font's height. Each subset has its own map.
    tools.unset_quad_corrections(True)
    tools.set_subset_fontnames(True)
    try:
        return page.get_textpage(flags=_FLAGS).extractRAWDICT()["blocks"]
    finally:
        tools.unset_quad_corrections(corrections)
        tools.set_subset_fontnames(subsets)


def _runs(
    spans: list[dict[str, Any]], frame: Frame, is_level: bool
) -> Iterator[tuple[bool, dict[str, Any], list[Glyph]]]:
    glyphs: list[Glyph] = []
    for span in spans:
        if frame.turn:
            for c in span["chars"]:
                c["bbox"], c["origin"] = frame.turned(c["bbox"]), frame.turned(c["origin"] * 2)
        glyphs += [Glyph._make((c["c"], *c["bbox"], c["origin"][1], span)) for c in span["chars"]]
    run: list[Glyph] = []
    spaced = False
    for glyph in mended(glyphs) if is_level else glyphs:
        is_space = glyph.text.isspace()
        if run and (is_space or glyph.span is not run[0].span or _steps(run[-1], glyph, is_level)):
            yield spaced, run[0].span, run
            run, spaced = [], False
        if is_space:
            spaced = True
        else:
            run.append(glyph)
    if run:
        yield spaced, run[0].span, run


def _steps(before: Glyph, glyph: Glyph, is_level: bool) -> bool:
    """A superscript may be raised without being set smaller."""
    return glyph.baseline != before.baseline and is_level and abs(glyph.baseline - before.baseline) > 1.5


def _spelt_out(glyphs: list[Glyph]) -> str:
    text = "".join([glyph.text for glyph in glyphs])
    if text.isascii():
        return text
    text = _PRESENTATION_FORM.sub(lambda form: unicodedata.normalize("NFKC", form[0]), text)
    return unicodedata.normalize("NFC", _NO_GLYPH.sub("", text))


def _word(
    text: str,
    glyphs: list[Glyph],
    span: dict[str, Any],
    frame: Frame,
    turn: int | None,
    block: int,
    line: int,
    spaced: bool,
) -> Word:
    _, lefts, tops, rights, bottoms, baselines, _ = zip(*glyphs, strict=True)
    top, bottom, baseline, size = min(tops), max(bottoms), baselines[0], span["size"]
    has_ink = bottom - top > 0.01
    # A Type 3 font has units of its own choosing, so its nominal size may be anything.
    if turn is not None and bottom - top > 4 * size:
        size = (bottom - top) / 0.75
    if turn is not None:
        top, bottom = min(top, baseline - 0.75 * size), max(bottom, baseline + 0.2 * size)
    box = (min(lefts), top, max(rights), bottom)
    stored = frame.stored(box) if turn else box
    is_painted = span["char_flags"] & _PAINTED and span["alpha"] and has_ink and size >= _SMALLEST_TYPE
    style = (span["font"], span["color"], glyphs)
    return Word(text, box, baseline, size or 1, stored, turn, block, line, spaced, *style, not is_painted)

"""Finds how a page's words are set: in bold or italics, struck out, or under a link."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from statistics import mode
from typing import Any

import pymupdf

from ocrcli.core.geometry import Box
from ocrcli.core.words import LEVELLING, Style
from ocrcli.sources.pdf.glyphs import Glyph
from ocrcli.sources.pdf.links import find_links
from ocrcli.sources.pdf.rules import find_fills
from ocrcli.sources.pdf.strikes import inked_rules, struck_words
from ocrcli.sources.pdf.word_index import WordIndex
from ocrcli.sources.pdf.words import PdfWord, part_of

# Many fonts state their weight and slant only in their names: in words, abbreviated, or in TeX's codes.
_BOLD = re.compile(
    r"(?i:bold|black(?!letter|adder|chancery)|heavy|(?<!aca)demi(?!light))"
    r"|[-,.](?:BI?|Medi(?:Ital)?|W[6-9])$|(?:Bd|Blk|Hv)(?![a-z])|^(?i:cmb\d|(?:cm|cmss|sf|ec)bx|sf[bs][ix]\d)"
    r"|^Lin(?:Libertine|Biolinum)[OT]?[BZ]"
)
_ITALIC = re.compile(
    r"(?i:italic|oblique|kursiv)|Ital|(?:It|Obl)(?![a-z])|[-,.]B?I$|^(?i:(?:cm|cmbx|sf|ec)(?:ti|sl)\d|sfbi\d)"
    r"|^Lin(?:Libertine|Biolinum)[OT]?[BZ]?I"
)
_SUBSET_TAG = re.compile(r"^[A-Z]{6}\+")


def mark_styles(words: list[PdfWord], page: pymupdf.Page, paths: list[dict[str, Any]]) -> None:
    """Set the style of an unrotated page's words. One that has two styles is split, in place in the list."""
    turns: defaultdict[int, list[PdfWord]] = defaultdict(list)
    for word in words:
        if word.glyphs:
            word.style = _font_style(word.font, word.glyphs[0].span["flags"])
        if word.turn is not None and not word.hidden:
            turns[word.turn].append(word)
    rules, links = inked_rules(paths), find_links(page, words, paths) if turns else []
    if not (rules or links):
        return
    fills = [*find_fills(paths)]
    strokes_of: defaultdict[PdfWord, list[Box]] = defaultdict(list)
    links_of: defaultdict[PdfWord, list[tuple[Box, str]]] = defaultdict(list)
    for turn, alike in turns.items():
        index, level = WordIndex(alike), LEVELLING[turn]
        own_rules, own_fills = ([level(box) for box in boxes] if turn else boxes for boxes in (rules, fills))
        for word, stroke in struck_words(own_rules, own_fills, index):
            strokes_of[word].append(stroke)
        for box, target in links:
            for word in index.within(level(box)):
                links_of[word].append((level(box), target))
    parts = {word: _restyled(word, strokes_of[word], links_of[word]) for word in {*strokes_of, *links_of}}
    words[:] = [part for word in words for part in parts.get(word, [word])]


@lru_cache(maxsize=1024)
def _font_style(font: str, flags: int) -> Style:
    name = _SUBSET_TAG.sub("", font)
    bold = bool(flags & pymupdf.TEXT_FONT_BOLD or _BOLD.search(name))
    return Style(bold, bool(flags & pymupdf.TEXT_FONT_ITALIC or _ITALIC.search(name)))


def _restyled(word: PdfWord, strokes: list[Box], links: list[tuple[Box, str]]) -> list[PdfWord]:
    """Return a word in as many parts as these strokes and links give it styles."""

    def is_under(glyph: Glyph, box: Box) -> bool:
        return box[0] <= (glyph.left + glyph.right) / 2 <= box[2]

    styles: list[Style] = []
    # A link's box is seldom exact, and is not meant to end between two letters.
    for is_whole, group in groupby(word.glyphs, lambda glyph: glyph.text.isascii() and glyph.text.isalnum()):
        glyphs = [*group]
        targets = [next((target for box, target in links if is_under(g, box)), None) for g in glyphs]
        for glyph, target in zip(glyphs, [mode(targets)] * len(glyphs) if is_whole else targets, strict=True):
            is_struck = any(is_under(glyph, stroke) for stroke in strokes)
            styles.append(Style(word.style.bold, word.style.italic, is_struck, target))
    if len(set(styles)) > 1:
        parts = [
            replace(part_of(word, [glyph for _, glyph in group]), style=style, fixed_pitch=word.fixed_pitch)
            for style, group in groupby(zip(styles, word.glyphs, strict=True), key=lambda pair: pair[0])
        ]
        # A word whose text is no longer that of its glyphs cannot be cut.
        if "".join(part.text for part in parts) == word.text and not word.bad_encoding:
            return [part for part in parts if part.text]
    word.style = mode(styles or [word.style])
    return [word]

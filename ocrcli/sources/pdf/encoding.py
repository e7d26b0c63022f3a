"""Finds the visible words whose characters are not those that their glyphs show."""

import unicodedata
from collections import defaultdict

from ocrcli.sources.pdf.glyph_shapes import FontCheck, Shape, check_font
from ocrcli.sources.pdf.ligatures import broken_ligatures, restore_ligatures
from ocrcli.sources.pdf.symbols import UNMAPPED, map_symbols
from ocrcli.sources.pdf.words import PdfWord

NO_MAP = "its font does not say which characters it draws"
WRONG_MAP = "its text layer has other characters than the page shows"
LIGATURE = "its text layer has broken ligatures"

_SAMPLES = 5  # glyphs of each character that are measured, since a font may have two forms of it


def mark_bad_encoding(words: list[PdfWord]) -> None:
    """Set `bad_encoding` and `fixed_pitch` on the words, after restoring symbols and ligatures."""
    map_symbols(words)
    fonts: defaultdict[str, list[PdfWord]] = defaultdict(list)
    for word in words:
        fonts[word.font].append(word)
    for font_words in fonts.values():
        _mark_font(font_words)


def _mark_font(words: list[PdfWord]) -> None:
    shapes = _usual_shapes(words)
    font = check_font(shapes)
    doubtful = {}
    for word in words:
        word.fixed_pitch = font.fixed_pitch
        word.bad_encoding, places = _encoding_problem(word, font, shapes)
        if places and not font.is_wrong and len(word.glyphs) > len(places):
            doubtful[word] = places
    restore_ligatures(doubtful, font)


def _usual_shapes(words: list[PdfWord]) -> dict[str, Shape]:
    """Return each character's median shape, among its first few glyphs."""
    samples: defaultdict[str, list[tuple[float, float, float]]] = defaultdict(list)
    measured: set[str] = set()  # those that have enough samples
    for word in words:
        glyphs, size = word.glyphs, word.size
        if word.turn is None or (len(word.text) == len(glyphs) and measured.issuperset(word.text)):
            continue
        for place, glyph in enumerate(glyphs, 1):
            if glyph.text in measured or glyph.is_filler or (place < len(glyphs) and glyphs[place].is_filler):
                continue
            text, left, top, right, bottom, baseline, _, _, _ = glyph
            samples[text].append(((baseline - top) / size, (baseline - bottom) / size, (right - left) / size))
            if len(samples[text]) == _SAMPLES:
                measured.add(text)
    return {text: Shape(*sorted(found)[len(found) // 2]) for text, found in samples.items()}


def _encoding_problem(
    word: PdfWord, font: FontCheck, shapes: dict[str, Shape]
) -> tuple[str | None, list[int]]:
    """Return what is wrong with a word's text, if anything, and the places of the glyphs to blame."""
    if not word.glyphs:
        return None, []
    if UNMAPPED.search(word.text):
        return NO_MAP, [place for place, glyph in enumerate(word.glyphs) if UNMAPPED.search(glyph.text)]
    if font.is_wrong or _is_gibberish(word):
        return WRONG_MAP, []
    if not font.wrong_characters.isdisjoint(word.text):
        return WRONG_MAP, [place for place, g in enumerate(word.glyphs) if g.text in font.wrong_characters]
    places = broken_ligatures(word, font, shapes)
    return LIGATURE if places else None, places


def _is_gibberish(word: PdfWord) -> bool:
    """Return whether a word has an unassigned code, a vowel sign first, or letters of three scripts."""
    if word.text.isascii():
        return False
    kinds = [unicodedata.category(character) for character in word.text]
    letters = (c for c in word.text if c.isalpha() and unicodedata.east_asian_width(c) not in "WFH")
    scripts = {unicodedata.name(letter, "?").split()[0] for letter in letters}
    return "Cn" in kinds or (kinds[0] == "Mc" and word.spaced) or len(scripts) > 2

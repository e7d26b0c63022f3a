"""Finds the visible words whose characters are not those that their glyphs show."""

import re
import unicodedata
from collections import Counter, defaultdict
from itertools import zip_longest

from ocrcli.core.words import by_line
from ocrcli.sources.pdf.glyph_shapes import FontCheck, Shape, check_font
from ocrcli.sources.pdf.glyphs import Glyph
from ocrcli.sources.pdf.words import PdfWord

NO_MAP = "its font does not say which characters it draws"
WRONG_MAP = "its text layer has other characters than the page shows"
LIGATURE = "its text layer has broken ligatures"

_UNMAPPED = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\uf8ff\ufffd-\uffff\U000f0000-\U0010ffff]")
_SYMBOL_BULLET = "\uf0b7"  # Word's bullet. Its neighbours in private use are Greek and pieces of brackets
_DINGBATS = re.compile("dings|dingbat", re.IGNORECASE)
_WINGDINGS_BOXES = dict.fromkeys(b"opqr\xa8", "☐") | dict.fromkeys(b"x\xfd", "☒") | {0xFE: "☑"}
# What office programs leave of the ligatures ti, tt, ft, tf and tti.
_ODD_LETTER = re.compile("(?<=[a-z])[ƟƩŌƞƫĬİ]|[ƟƩƫ](?=[a-z])")
_NON_LETTER_IN_WORD = re.compile(r"(?<=[a-z])[!-&(-+0-Z\[-^{-~](?=[a-z])")
_NARROWEST_LIGATURE = 0.49  # ems. An f or a t that is this wide is all that is left of one
_SAME_ADVANCE = 0.02  # ems, which allows for rounding
_SAMPLES = 5  # glyphs of each character that are measured, since a font may have two forms of it


def mark_bad_encoding(words: list[PdfWord]) -> None:
    """Set `bad_encoding` and `fixed_pitch` on the words, after mapping those of symbol fonts to Unicode."""
    for line in by_line(words):
        _map_symbols(line)
    fonts: defaultdict[str, list[PdfWord]] = defaultdict(list)
    for word in words:
        fonts[word.font].append(word)
    for font_words in fonts.values():
        shapes = _usual_shapes(font_words)
        font = check_font(shapes)
        for word in font_words:
            word.fixed_pitch = font.fixed_pitch
            word.bad_encoding = _encoding_problem(word, font, shapes)


def _map_symbols(line: list[PdfWord]) -> None:
    """Give the bullets and tick boxes of symbol fonts their Unicode characters."""
    for word in line:
        if len(word.text) > 1:
            continue
        is_dingbat = bool(_DINGBATS.search(word.font))
        is_bullet = word.text == _SYMBOL_BULLET and (len(line) == 1 or line[1].spaced)
        is_coded = "\ue000" <= word.text <= "\uf8ff" or word.text <= "\xff" or word.text == "\ufffd"
        code = ord(word.text) & 0xFF
        if "wingdings" in word.font.lower() and word.text != "\ufffd" and code in _WINGDINGS_BOXES:
            word.text, word.glyphs = _WINGDINGS_BOXES[code] if is_coded else word.text, []
        elif word is line[0] and ((is_dingbat and is_coded) or is_bullet):
            word.text, word.glyphs = "•", []


def _usual_shapes(words: list[PdfWord]) -> dict[str, Shape]:
    """Return each character's median shape, among its first few glyphs."""
    samples: defaultdict[str, list[Shape]] = defaultdict(list)
    for word in words:
        glyphs = word.glyphs if word.turn is not None else []
        for place, glyph in enumerate(glyphs):
            found = samples[glyph.text]
            if len(found) < _SAMPLES and not any(g.is_filler for g in glyphs[place : place + 2]):
                rise, fall = glyph.baseline - glyph.top, glyph.baseline - glyph.bottom
                found.append(Shape(rise / word.size, fall / word.size, _advance(glyph, word)))
    return {text: sorted(found)[len(found) // 2] for text, found in samples.items() if found}


def _advance(glyph: Glyph, word: PdfWord) -> float:
    return (glyph.right - glyph.left) / word.size


def _encoding_problem(word: PdfWord, font: FontCheck, shapes: dict[str, Shape]) -> str | None:
    if not word.glyphs:
        return None
    if _UNMAPPED.search(word.text):
        return NO_MAP
    if font.is_wrong or not font.wrong_characters.isdisjoint(word.text) or _is_gibberish(word):
        return WRONG_MAP
    return LIGATURE if _has_broken_ligature(word, font, shapes) else None


def _is_gibberish(word: PdfWord) -> bool:
    """Return whether a word has an unassigned code, a vowel sign first, or letters of three scripts."""
    if word.text.isascii():
        return False
    kinds = [unicodedata.category(character) for character in word.text]
    letters = (c for c in word.text if c.isalpha() and unicodedata.east_asian_width(c) not in "WFH")
    scripts = {unicodedata.name(letter, "?").split()[0] for letter in letters}
    return "Cn" in kinds or (kinds[0] == "Mc" and word.spaced) or len(scripts) > 2


def _has_broken_ligature(word: PdfWord, font: FontCheck, shapes: dict[str, Shape]) -> bool:
    if _ODD_LETTER.search(word.text):
        return True
    if word.turn is None or font.fixed_pitch:
        return False
    non_letters = _NON_LETTER_IN_WORD.findall(word.text)
    for glyph, following in zip_longest(word.glyphs, word.glyphs[1:]):
        is_narrow = glyph.text in "ft" or (glyph.text in non_letters and glyph.text in "!()[]")
        is_alone = not (following and following.is_filler)
        if is_narrow and is_alone and _advance(glyph, word) > _NARROWEST_LIGATURE * font.stretch:
            return True
        if glyph.text in non_letters and _is_out_of_place(glyph, word, font, shapes):
            return True
    return False


def _is_out_of_place(glyph: Glyph, word: PdfWord, font: FontCheck, shapes: dict[str, Shape]) -> bool:
    """Return whether a digit or sign has the wrong shape, as where it stands for "ti" in "informa5on"."""
    peers = "0123456789" if glyph.text.isdecimal() else glyph.text
    advances = Counter(round(shapes[text].advance, 2) for text in peers if text in shapes)
    usual, count = advances.most_common(1)[0] if advances else (0, 0)
    is_tabular = count > advances.total() / 2  # most digits have one width
    has_odd_width = is_tabular and abs(_advance(glyph, word) - usual) > _SAME_ADVANCE
    return has_odd_width or glyph.text in font.doubtful_characters

"""Finds the visible words whose characters are not those that their glyphs show."""

import re
import unicodedata
from collections import Counter, defaultdict
from itertools import zip_longest

from ocrcli.layer.glyphs import Glyph
from ocrcli.layer.shapes import Shape, Verdict, judge
from ocrcli.layer.words import Word, by_line

NO_MAP = "its font does not say which characters it draws"
WRONG_MAP = "its text layer has other characters than the page shows"
LIGATURE = "its text layer has broken ligatures"

_UNMAPPED = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\uf8ff\ufffd-\uffff\U000f0000-\U0010ffff]")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff]")
_DINGBATS = re.compile("dings|dingbat", re.IGNORECASE)
_WINGDINGS_BOXES = dict.fromkeys(b"opqr\xa8", "☐") | dict.fromkeys(b"x\xfd", "☒") | {0xFE: "☑"}
# What office programs leave of the ligatures ti, tt, ft, tf and tti.
_ODD_LETTER = re.compile("(?<=[a-z])[ƟƩŌƞƫĬİ]|[ƟƩƫ](?=[a-z])")
_INTRUDER = re.compile(r"(?<=[a-z])[!-&(-+0-Z\[-^{-~](?=[a-z])")
_NARROWEST_LIGATURE = 0.49  # ems. An f or a t that is this wide is all that is left of one


def mark_lies(words: list[Word]) -> None:
    """Also gives the bullets and tick boxes of symbol fonts their Unicode characters."""
    for line in by_line(words):
        _name_symbols(line)
    fonts: defaultdict[str, list[Word]] = defaultdict(list)
    for word in words:
        fonts[word.font].append(word)
    for font_words in fonts.values():
        shapes = _shapes(font_words)
        verdict = judge(shapes)
        for word in font_words:
            word.fixed_pitch = verdict.fixed_pitch
            word.lie = _lie(word, verdict, shapes)


def is_right_to_left(words: list[Word]) -> bool:
    return any(not word.text.isascii() and _RIGHT_TO_LEFT.search(word.text) for word in words)


def _name_symbols(line: list[Word]) -> None:
    for word in line:
        if len(word.text) > 1:
            continue
        is_dingbat = bool(_DINGBATS.search(word.font))
        is_private = "\ue000" <= word.text <= "\uf8ff"
        is_coded = is_private or word.text <= "\xff" or word.text == "\ufffd"
        code = ord(word.text) & 0xFF
        if "wingdings" in word.font.lower() and word.text != "\ufffd" and code in _WINGDINGS_BOXES:
            word.text, word.glyphs = _WINGDINGS_BOXES[code] if is_coded else word.text, []
        elif word is line[0] and ((is_dingbat and is_coded) or (is_private and _is_bullet(word, line))):
            word.text, word.glyphs = "•", []


def _is_bullet(word: Word, line: list[Word]) -> bool:
    """Private use also holds the Symbol font's Greek and the pieces of tall brackets."""
    glyph = word.glyphs[0]
    width, height = glyph.right - glyph.left, glyph.bottom - glyph.top
    is_apart = len(line) == 1 or line[1].spaced
    floats = glyph.bottom < glyph.baseline - 0.03 * word.size
    return is_apart and (word.text == "\uf0b7" or (floats and height < min(0.5 * word.size, 1.2 * width)))


def _shapes(words: list[Word]) -> dict[str, Shape]:
    """Of each character, the middle one of its first few: a font may have two forms of a letter."""
    samples: defaultdict[str, list[Shape]] = defaultdict(list)
    for word in words:
        glyphs = word.glyphs if word.turn is not None else []
        for place, glyph in enumerate(glyphs):
            found = samples[glyph.text]
            if len(found) < 5 and not any(g.is_filler for g in glyphs[place : place + 2]):
                rise, fall = glyph.baseline - glyph.top, glyph.baseline - glyph.bottom
                found.append(Shape(rise / word.size, fall / word.size, _advance(glyph, word)))
    return {text: sorted(found)[len(found) // 2] for text, found in samples.items() if found}


def _advance(glyph: Glyph, word: Word) -> float:
    return (glyph.right - glyph.left) / word.size


def _lie(word: Word, verdict: Verdict, shapes: dict[str, Shape]) -> str | None:
    if not word.glyphs:
        return None
    if _UNMAPPED.search(word.text):
        return NO_MAP
    if verdict.is_wrong or not verdict.impostors.isdisjoint(word.text) or _is_soup(word):
        return WRONG_MAP
    return LIGATURE if _has_broken_ligature(word, verdict, shapes) else None


def _is_soup(word: Word) -> bool:
    """It has an unassigned code, a vowel sign before its consonant, or letters of many scripts."""
    if word.text.isascii():
        return False
    kinds = [unicodedata.category(character) for character in word.text]
    letters = (c for c in word.text if c.isalpha() and unicodedata.east_asian_width(c) not in "WFH")
    scripts = {unicodedata.name(letter, "?").split()[0] for letter in letters}
    return "Cn" in kinds or (kinds[0] == "Mc" and word.spaced) or len(scripts) > 2


def _has_broken_ligature(word: Word, verdict: Verdict, shapes: dict[str, Shape]) -> bool:
    if _ODD_LETTER.search(word.text):
        return True
    if word.turn is None or verdict.fixed_pitch:
        return False
    intruders = _INTRUDER.findall(word.text)
    for glyph, following in zip_longest(word.glyphs, word.glyphs[1:]):
        is_narrow = glyph.text in "ft" or (glyph.text in intruders and glyph.text in "!()[]")
        is_alone = not (following and following.is_filler)
        if is_narrow and is_alone and _advance(glyph, word) > _NARROWEST_LIGATURE * verdict.stretch:
            return True
        if glyph.text in intruders and _is_out_of_place(glyph, word, verdict, shapes):
            return True
    return False


def _is_out_of_place(glyph: Glyph, word: Word, verdict: Verdict, shapes: dict[str, Shape]) -> bool:
    """A ligature that has no map is often given some character of ASCII, as in "informa5on"."""
    kin = "0123456789" if glyph.text.isdecimal() else glyph.text
    advances = Counter(round(shapes[text].advance, 2) for text in kin if text in shapes)
    usual, count = advances.most_common(1)[0] if advances else (0, 0)
    is_tabular = count > advances.total() / 2
    return glyph.text in verdict.misfits or (is_tabular and abs(_advance(glyph, word) - usual) > 0.02)

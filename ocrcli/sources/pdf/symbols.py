"""Gives Unicode characters to the glyphs of symbol fonts, and to bullets that have none."""

import re
from collections.abc import Sequence

from ocrcli.sources.pdf.words import PdfWord

# Characters that say nothing of their glyphs.
UNMAPPED = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\uf8ff\ufffd-\uffff\U000f0000-\U0010ffff]")

_SYMBOL_FONT = re.compile(r"(?:^|\+)(?:Symbol(?:MT|PS|Std)?|StandardSym\w*)(?![A-Za-z])")
_DINGBATS = re.compile("dings|dingbat", re.IGNORECASE)
_PRIVATE = 0xF000  # Windows maps a symbol font's codes to this place in the private use area
# Adobe's Symbol encoding, from the codes 0x21 and 0xA1 on.
_SYMBOL_CODES = {
    0x21: "!∀#∃%&∋()\u2217+,\u2212./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾"
    "αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}\u223c",
    0xA1: "\u03d2\u2032≤\u2044∞ƒ♣♦♥♠↔←↑→↓°±″≥\xd7∝∂•÷≠≡≈…⏐⎯↵ℵ\u2111\u211c℘⊗⊕∅∩\u222a⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧\u2228"
    "⇔⇐⇑⇒⇓◊⟨®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪\ufffd⟩∫⌠⎮⌡⎞⎟⎠⎤⎥⎦⎫⎬⎭",
}
_SYMBOL = {
    _PRIVATE + code: character
    for first, characters in _SYMBOL_CODES.items()
    for code, character in enumerate(characters, first)
}
_SYMBOL |= {code: _SYMBOL[_PRIVATE + code] for code in range(128) if chr(code).isalpha()}  # it has no Latin
# The signs that mean more than a bullet does: tick boxes, ticks and crosses.
_WINGDINGS = dict.fromkeys(b"opqr\xa8", "☐") | dict.fromkeys(b"x\xfd", "☒")
_WINGDINGS |= {0xFE: "☑", 0xFC: "✓", 0xFB: "✗"}
_WINGDINGS_FONT = re.compile(r"wingdings(?![ _-]?[23])", re.IGNORECASE)  # the other two have other codes
_ARROWS = dict.fromkeys(b"\xdf\xe7\xef", "←") | dict.fromkeys(b"\xe0\xe8\xf0", "→")  # of Wingdings
_ARROWS |= dict.fromkeys(b"\xe1\xe9\xf1", "↑") | dict.fromkeys(b"\xe2\xea\xf2", "↓")
_WORDS_BULLET = "\uf0b7"  # Microsoft Word's, whose font may have lost its name
# Latin letters and half-width kana, as which a symbol font's codes are mistaken.
_ON_THE_BASELINE = re.compile("[A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\xff\uff66-\uff9d]")

# In ems.
_BULLET_BOTTOM, _BULLET_TOP = 0.03, 0.7  # a bullet floats between the baseline and the top of a capital
_LEAST_BULLET_HEIGHT = 0.15  # a dash or a minus is flatter
_SAME_LINE = 0.3  # between baselines
_BULLET_GAPS = (0.2, 4)  # to its item: from a space to a tab


def map_symbols(words: Sequence[PdfWord]) -> None:
    """Change the text of the words that are symbols."""
    symbol_fonts = {font for font in {word.font for word in words} if _SYMBOL_FONT.search(font)}
    for place, word in enumerate(words):
        if word.font in symbol_fonts:
            word.text = word.text.translate(_SYMBOL)
            word.glyphs = [glyph._replace(text=glyph.text.translate(_SYMBOL)) for glyph in word.glyphs]
        if len(word.text) == 1:
            is_first = place == 0 or words[place - 1].line != word.line
            following = words[place + 1] if place + 1 < len(words) else None
            if sign := _sign(word, is_first, following):
                word.text, word.glyphs = sign, []


def _sign(word: PdfWord, is_first: bool, following: PdfWord | None) -> str | None:
    """Return the character that a lone glyph shows, if its map gives another or none."""
    is_unmapped = bool(UNMAPPED.match(word.text))
    is_dingbat = (is_unmapped or word.text <= "\xff" or word.text.isalpha()) and _DINGBATS.search(word.font)
    opens_item = is_first and following is not None and _is_before_text(word, following)
    if is_dingbat and word.text != "\ufffd" and _WINGDINGS_FONT.search(word.font):
        code = ord(word.text) & 0xFF
        if sign := _WINGDINGS.get(code) or (None if opens_item else _ARROWS.get(code)):
            return sign
    is_apart = following is None or following.line != word.line or following.spaced
    if is_first and (is_dingbat or (word.text == _WORDS_BULLET and is_apart)):
        return "•"
    if not (opens_item and following):
        return None
    if word.text == "o" and "Courier" in word.font and "Courier" not in following.font:
        return "◦"  # as Microsoft Word sets before a nested item
    return "•" if (is_unmapped or _ON_THE_BASELINE.match(word.text)) and _floats(word) else None


def _is_before_text(word: PdfWord, following: PdfWord) -> bool:
    """Return whether a sign stands before a word. Before a figure it may be a minus or a "less than"."""
    gap = (following.level_box[0] - word.level_box[2]) / following.size
    is_level = abs(following.baseline - word.baseline) < _SAME_LINE * following.size
    return is_level and _BULLET_GAPS[0] < gap < _BULLET_GAPS[1] and not following.text[0].isdecimal()


def _floats(word: PdfWord) -> bool:
    glyph = word.glyphs[0]
    top, bottom = ((glyph.baseline - edge) / word.size for edge in (glyph.top, glyph.bottom))
    return _BULLET_BOTTOM < bottom < top - _LEAST_BULLET_HEIGHT and top < _BULLET_TOP

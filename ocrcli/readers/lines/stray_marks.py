"""Undoes what the recogniser makes of marks that are no letters. Most of its characters are Chinese."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

from ocrcli.core.words import GAP, Word, usual_size
from ocrcli.readers.lines.words import SURE, ReadLine

_HAN_OR_KANA = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
_REAL_TEXT = re.compile(f"{_HAN_OR_KANA.pattern}{{2}}")
_BOXES = str.maketrans("\u533a\u56f3\u51f6\u22a0\u53e3\u30ed\u25a1", "☒☒☒☒☐☐☐")
_WIDE_SIGN = re.compile("[\uff01-\uff5e]")
_SPECK_LENGTH, _SPECK_CONFIDENCE = 2, 0.3  # characters at most, and confidence at most
_SHORTEST_UNREAD = 3  # ems, of a line of which nothing was read. A shorter one is more often a logo


def without_stray_marks(lines: Sequence[ReadLine]) -> list[ReadLine]:
    """Return the lines without those that are only a speck or a stroke.

    On a page with no Chinese or Japanese, tick boxes and punctuation also get their own characters.
    """
    words = [word for line in lines for word in line.words]
    is_chinese = any(_REAL_TEXT.search(word.text) and (word.confidence or 0) > 1 / 2 for word in words)
    em = usual_size(words) if words else 0
    lines = [line for line in lines if not _is_speck(line, em)]
    if is_chinese or not any(word.text.isascii() and (word.confidence or 0) >= SURE for word in words):
        return lines
    lines = [replace(line, words=[*map(_in_latin_text, line.words)]) for line in lines]
    return [line for line in lines if not _HAN_OR_KANA.fullmatch(line.text)]


def _is_speck(line: ReadLine, em: float) -> bool:
    if line.text == GAP:
        left, _, right, _ = line.words[0].level_box
        return line.size < em / 2 or right - left < _SHORTEST_UNREAD * line.size
    return len(line.text) <= _SPECK_LENGTH and line.confidence <= _SPECK_CONFIDENCE


def _in_latin_text(word: Word) -> Word:
    text = _WIDE_SIGN.sub(lambda sign: unicodedata.normalize("NFKC", sign[0]), word.text.translate(_BOXES))
    return word if text == word.text else replace(word, text=text)

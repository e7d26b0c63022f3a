"""Cuts a block's text wherever a line of print could end, and estimates the width of each piece."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import Literal, NamedTuple

import pymupdf

# Thai, Lao, Tibetan, Myanmar and Khmer. Chinese and Japanese are known by their wide characters.
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff]")
_UNPRINTED = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\ud800-\udfff\ufeff\ufffe\uffff]")
_COMMAND = re.compile(r"\\[A-Za-z]+")
_LATEX_SYNTAX = re.compile(r"\\(?:math|text|left|right|operator)[a-z]*|[${}^_]")
_FONT = pymupdf.Font("helv")  # only the proportions of its letters matter, and most type has much the same
_PAST_THE_FONT = "\u0530"  # the first character after Latin, Greek and Cyrillic
# In ems.
SPACE_WIDTH, _NARROWEST = 0.28, 0.2  # the second is the least for a piece, whose letters may have no width
_WIDE_PUNCTUATION, _OTHER_LETTER = 0.7, 0.5  # a wide comma or bracket inks only part of its square


class TextPiece(NamedTuple):
    """A word, or one character of a script that has no spaces."""

    text: str
    ending: Literal["", " ", "\n"]  # what follows it
    part: int  # counts the cells of a table, or the lines that the text itself sets apart

    @property
    def width(self) -> float:
        """Its width in ems, with the space after it."""
        printed = self.text
        if "\\" in printed or "{" in printed:
            printed = _COMMAND.sub("x", _LATEX_SYNTAX.sub("", printed))
        return max(sum(map(_advance, printed)), _NARROWEST) + SPACE_WIDTH * bool(self.ending)


def pieces_of(text: str) -> list[TextPiece]:
    pieces = []
    for part, line in enumerate(re.split(r"[\t\n]", _UNPRINTED.sub("", text))):
        words = line.split()
        for count, word in enumerate(words, 1):
            *inner, last = _split(word)
            pieces += [TextPiece(piece, "", part) for piece in inner]
            pieces.append(TextPiece(last, " " if count < len(words) else "\n", part))
    return pieces


def text_of(pieces: Iterable[TextPiece]) -> str:
    return "".join(piece.text + " " * bool(piece.ending) for piece in pieces).strip()


def is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in "WF"


def _split(word: str) -> list[str]:
    pieces = [word[0]]
    for character in word[1:]:
        is_mark = unicodedata.category(character).startswith("M")
        if not is_mark and (_stands_alone(character) or _stands_alone(pieces[-1][0])):
            pieces.append("")
        pieces[-1] += character
    return pieces


def _stands_alone(character: str) -> bool:
    return is_wide(character) or bool(_UNSPACED.match(character))


@cache
def _advance(character: str) -> float:
    kind = unicodedata.category(character)
    if kind in ("Mn", "Me", "Cf"):
        return 0
    if is_wide(character):
        return _WIDE_PUNCTUATION if kind.startswith("P") else 1
    return _FONT.glyph_advance(ord(character)) if character < _PAST_THE_FONT else _OTHER_LETTER

"""A block's text, cut wherever a line of print could end, with the width that each piece should have."""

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
_SPACE_WIDTH = 0.28

Ending = Literal["", " ", "\n"]


class Token(NamedTuple):
    text: str
    ending: Ending
    part: int  # counts the cells of a table, or the lines that the text itself sets apart

    @property
    def width(self) -> float:
        """In ems, with the space after it."""
        printed = self.text
        if "\\" in printed or "{" in printed:
            printed = _COMMAND.sub("x", _LATEX_SYNTAX.sub("", printed))
        return max(sum(map(_advance, printed)), 0.2) + _SPACE_WIDTH * bool(self.ending)


def tokens_of(text: str, first_part: int = 0) -> list[Token]:
    tokens = []
    for part, line in enumerate(re.split(r"[\t\n]", _UNPRINTED.sub("", text)), first_part):
        words = line.split()
        for count, word in enumerate(words, 1):
            *inner, last = _pieces(word)
            tokens += [Token(piece, "", part) for piece in inner]
            tokens.append(Token(last, " " if count < len(words) else "\n", part))
    return tokens


def text_of(tokens: Iterable[Token]) -> str:
    return "".join(token.text + " " * bool(token.ending) for token in tokens).strip()


def is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in "WF"


def _pieces(word: str) -> list[str]:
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
    """Only the proportions matter, and those of most type lie between a serif's and a sans serif's."""
    kind = unicodedata.category(character)
    if kind in ("Mn", "Me", "Cf"):
        return 0
    if is_wide(character):
        return 0.7 if kind.startswith("P") else 1
    if character < "\u0530":
        return sum(font.glyph_advance(ord(character)) for font in _fonts()) / 2
    return 0.5


@cache
def _fonts() -> tuple[pymupdf.Font, pymupdf.Font]:
    return pymupdf.Font("tiro"), pymupdf.Font("helv")

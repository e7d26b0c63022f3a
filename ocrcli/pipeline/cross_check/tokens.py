"""Cuts both readings of a scan into tokens that can be compared, whatever their spacing and punctuation."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate, groupby, pairwise
from typing import TypeVar

from ocrcli.core.document import Block, Cell
from ocrcli.core.geometry import Box
from ocrcli.core.spellings import HYPHENS
from ocrcli.core.text import UNSPACED, join_lines, split_maths
from ocrcli.core.words import Word, box_of
from ocrcli.pipeline.checks.readings import LATEX_COMMAND
from ocrcli.readers.lines.words import ReadLine

_IN_WORD = rf"[^\s:{UNSPACED[1:]}"
# A label's colon ends a token, as the line reader often has no space after it. A time's does not.
_TOKEN = re.compile(rf"{UNSPACED}|{_IN_WORD}+(?:(?<=\d):{_IN_WORD}+)*:*")
_MOST_FOREIGN = 0.2  # of a passage's tokens. With more, it is in a language that the line reader lacks
LOOKALIKES = str.maketrans("oli", "011")  # in a key
_NO_CONTENT = re.compile(r"[^\w$%£¥€]|_")


@dataclass(eq=False, slots=True)
class Passage:
    """One text of the VLM's: a block's content, a list item's number, or a table's cell."""

    text: str
    block: Block
    cell: Cell | None = None
    is_marker: bool = False
    edits: list[tuple[int, int, str]] = field(default_factory=list)  # start, end, and the text to put there

    def edited(self) -> str:
        pieces, done = [], 0
        for start, end, text in sorted(self.edits, key=lambda edit: edit[:2]):
            pieces += [self.text[done:start], text]
            done = max(done, end)
        return ("".join(pieces) + self.text[done:]).strip() if self.edits else self.text


@dataclass(eq=False, slots=True)
class Token:
    """A word, or a character of a script that has no spaces. It has at least one letter or digit."""

    key: str
    start: int  # in the text of its line or passage
    end: int
    stop: int  # where the next one starts
    is_first: bool = field(default=False, kw_only=True)


@dataclass(eq=False, slots=True)
class Written(Token):
    passage: Passage
    is_maths: bool = False  # it is a whole formula
    is_foreign: bool = False  # it has a letter that the line reader cannot write, or many around it do

    @property
    def is_opaque(self) -> bool:
        """Whether the line reader's failure to read it says nothing against it."""
        return self.is_maths or self.is_foreign


@dataclass(eq=False, slots=True)
class Printed(Token):
    line: ReadLine
    text: str  # of the whole line
    index: int  # of its word in that line

    @property
    def word(self) -> Word:
        return self.line.words[self.index]

    @property
    def is_broken(self) -> bool:
        """Whether it ends its line with a hyphen."""
        return self.text[self.end - 1 :] in HYPHENS


_AnyToken = TypeVar("_AnyToken", bound=Token)


@lru_cache(8192)
def key_of(text: str) -> str:
    """Return a text's letters, digits, and signs for money and per cent, without case or ligatures."""
    return _NO_CONTENT.sub("", unicodedata.normalize("NFKC", text).casefold())


def passages_of(block: Block) -> list[Passage]:
    if block.cells:
        return [Passage(cell.text, block, cell) for cell in block.cells]
    marker = [Passage(block.marker, block, is_marker=True)] if block.marker else []
    return [*marker, Passage(block.content, block)]


def written_tokens(passages: Iterable[Passage], alphabet: str) -> list[Written]:
    """Return the passages' tokens. `alphabet` is what the line reader can write."""
    tokens: list[Written] = []
    for passage in passages:
        text, done, own = passage.text, 0, list[Written]()
        for start, end in (*_formulas(passage), (len(text), -1)):
            for found in _TOKEN.finditer(text, done, start):
                if key := key_of(found[0]):
                    is_foreign = not key.isascii() and any(letter not in alphabet for letter in key)
                    own.append(Written(key, *found.span(), len(text), passage, is_foreign=is_foreign))
            if end >= 0:
                key = key_of(LATEX_COMMAND.sub("", text[start:end]).strip("$"))
                own.append(Written(key or "\\", start, end, len(text), passage, is_maths=True))
            done = end
        if sum(token.is_foreign for token in own) > _MOST_FOREIGN * len(own):
            for token in own:  # the line reader may have a script's letters, and yet not be made to read it
                token.is_foreign |= token.key.isalpha()
        tokens += _with_stops(own)
    return tokens


def printed_tokens(lines: Iterable[ReadLine]) -> list[Printed]:
    tokens: list[Printed] = []
    for line in lines:
        text = " ".join([word.text for word in line.words])
        ends = [*accumulate(len(word.text) + 1 for word in line.words)]
        tokens += _with_stops(
            [
                Printed(key, *found.span(), len(text), line, text, bisect_right(ends, found.start()))
                for found in _TOKEN.finditer(text)
                if (key := key_of(found[0]))
            ]
        )
    return tokens


def letters(tokens: Iterable[Token]) -> str:
    return "".join([token.key for token in tokens])


def by_line(tokens: Iterable[Printed]) -> list[list[Printed]]:
    return [[*own] for _, own in groupby(tokens, lambda token: token.line)]


def by_passage(tokens: Iterable[Written]) -> list[list[Written]]:
    return [[*own] for _, own in groupby(tokens, lambda token: token.passage)]


def stretches(places: Iterable[int], group_of: Callable[[int], object]) -> list[range]:
    """Return rising places as ranges, cut wherever one is left out or the group changes."""
    groups = groupby(enumerate(places), lambda both: (both[1] - both[0], group_of(both[1])))
    return [range(own[0][1], own[-1][1] + 1) for own in ([*group] for _, group in groups)]


def printed_text(tokens: Iterable[Printed]) -> str:
    """Return the text from the first token to the last, with its lines joined."""
    return join_lines(own[0].text[own[0].start : own[-1].end] for own in by_line(tokens))


def written_text(tokens: Iterable[Written]) -> str:
    return " ".join(own[0].passage.text[own[0].start : own[-1].end] for own in by_passage(tokens))


def printed_box(tokens: Iterable[Printed]) -> Box:
    return box_of(token.word for token in tokens)


def _formulas(passage: Passage) -> list[tuple[int, int]]:
    """Return where each formula starts and ends, with its dollars."""
    text = passage.text
    if passage.block.type == "formula":
        return [(0, len(text))]
    if text.count("$") < 2 or passage.block.type == "code":
        return []
    dollars, spans, seen = [found.start() for found in re.finditer(r"\$", text)], [], 0
    for place, part in enumerate(split_maths(text)):  # it changes the spaces, so only dollars can be counted
        count = part.count("$") + 2 * (place % 2)
        if place % 2:
            spans.append((dollars[seen], dollars[seen + count - 1] + 1))
        seen += count
    return spans


def _with_stops(tokens: Sequence[_AnyToken]) -> Sequence[_AnyToken]:
    if tokens:
        tokens[0].is_first = True
    for token, following in pairwise(tokens):
        token.stop = following.start
    return tokens

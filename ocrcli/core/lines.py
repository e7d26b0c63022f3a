"""Finds the printed lines that words stand on, and gives each line's text."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise
from statistics import median_low
from typing import NamedTuple, Self

from ocrcli.core.drop_capitals import DROP_CAPITAL, begins_word
from ocrcli.core.geometry import Box, Transform, union
from ocrcli.core.spellings import Spellings
from ocrcli.core.text import join_lines, settle_line_ends
from ocrcli.core.words import ASCENT, GAP, NO_LINE, Word, box_of, by_line, is_right_to_left, usual_size

# In ems, that is, in sizes of the line's type.
_FULL_SIZE = 0.87  # smaller type may be a superscript or a subscript
_OVERSIZE = 1.7  # larger type is a drop capital or a tall sign
_LEAST_RISE, _LEAST_DROP = 0.15, 0.08  # of a superscript and of a subscript, from the baseline
_FULL_SIZE_RISES = (0.25, 0.6)  # less may be uneven typing, and more is a fraction's numerator
_SAME_BASELINE = 0.05  # allows for rounding
_CAPITAL_HEIGHT = 0.7  # in most fonts
_NO_GAP = 0.02  # allows for rounding
_TOUCHING = 0.15  # a narrower gap is kerning
_SURE_SPACE = 0.5  # a wider gap parts two words, even if the source has no space there
_NEARBY = 0.8  # a script stands at least this near to full-size type
_NEXT_CELL = 0.9  # a wider gap is between a table's cells
_WIDEST_SPACE = 1.2  # justified lines stay under it, and a gutter or a tab is wider

_LEAST_OVERLAP = 0.4  # of the shorter one's height, between two pieces of a line. A script has that much
_ALREADY_RAISED = re.compile("[®™©°\u2032\u2033'\u2019\"\u201d\xb2\xb3\xb9\u2070-\u209f]+|[•▪◦●■]")
_ORDINAL = re.compile("st|nd|rd|th")
_LATEX_NAMES = {"\\": r"\backslash ", "^": r"\wedge ", "~": r"\sim ", "$": r"\text{\textdollar}"}


@dataclass(frozen=True, eq=False)
class Line:
    """Words that are printed side by side, in reading order."""

    words: Sequence[Word]
    continues: bool = False  # it belongs to the paragraph of the line before it
    usable: bool = False  # it is from a text layer, and proved to say what the page shows

    def transformed(self, transform: Transform) -> Self:
        return replace(self, words=[word.transformed(transform) for word in self.words])

    @cached_property
    def box(self) -> Box:
        return box_of(self.words)

    @cached_property
    def size(self) -> float:
        """The size of its main type. In a short line, scripts may have more characters than that has."""
        sizes = [word.size for word in self.words]
        if max(sizes) < _OVERSIZE * min(sizes):
            return max(sizes)
        usual = usual_size(self.words)
        return max(size for size in sizes if size < _OVERSIZE * usual)

    @cached_property
    def baseline(self) -> float:
        if self._is_even:
            return self.words[0].baseline
        full = (word for word in self.words if _FULL_SIZE * self.size < word.size <= self.size)
        return max(full, key=lambda word: len(word.text)).baseline

    @cached_property
    def _is_even(self) -> bool:
        """Whether all its words share one baseline, as in most lines, so that none is a script."""
        return len({word.baseline for word in self.words}) == 1

    @cached_property
    def text(self) -> str:
        return self.text_of(self.words)

    def text_of(self, words: Sequence[Word]) -> str:
        """Return the text of some of its words, with scripts as LaTeX and a GAP for each bad encoding."""
        texts = [GAP if word.bad_encoding else word.text for word in words]
        texts[1:] = [
            " " * is_spaced(a, b) + text for a, b, text in zip(words, words[1:], texts[1:], strict=False)
        ]
        if self._is_even:
            return " ".join("".join(texts).split())
        signs = ["" if word.bad_encoding else self.script(word) for word in words]
        text = ""
        for sign, run in groupby(zip(signs, texts, strict=True), key=lambda piece: piece[0]):
            part = "".join(piece for _, piece in run)
            if sign and not (text[-1:].isdecimal() and _ORDINAL.fullmatch(part)):
                text += f"{' ' * part.startswith(' ')}${sign}{{{_latex(part.strip())}}}$"
            else:
                # A digit straight after the closing dollar would make money of it.
                text += " " * (text.endswith("}$") and part[0].isdecimal()) + part
        return " ".join(text.replace("}$$^{", "}^{").replace("}$$_{", "}{}_{").split())

    def split(self, are_apart: Callable[[Word, Word], bool]) -> list[list[Word]]:
        """Return its words in groups, cut between each two neighbours that are apart."""
        starts = [place for place, pair in enumerate(pairwise(self.words), 1) if are_apart(*pair)]
        return [[*self.words[start:end]] for start, end in pairwise([0, *starts, len(self.words)])]

    def split_at_gaps(self, ems: float) -> list[list[Word]]:
        """Return its words in groups, cut at each gap that is wider than this."""
        return self.split(lambda a, b: _gap(a.box, b.box) > ems * self.size)

    def script(self, word: Word) -> str:
        """Return "^" if one of its words is a superscript, "_" if it is a subscript, and otherwise ""."""
        rise = (self.baseline - word.baseline) / self.size
        if -_LEAST_DROP < rise < _LEAST_RISE:
            return ""
        # Only the source's own level text has a size and a baseline that can be trusted.
        if word.turn is None or word.field is not None or not word.font:
            return ""
        if word.is_scanned and not any(w.line == word.line and w.size > word.size for w in self.words):
            return ""  # its place was measured apart from the others'
        if word.size > _FULL_SIZE * self.size:
            # A note's number may be raised without being set smaller, and must not join the figure before it.
            is_drawn_with_line = any(w.line == word.line for w in self.words if w.baseline == self.baseline)
            is_mark = word.text.isdecimal() and not word.spaced and is_drawn_with_line
            return "^" if is_mark and _FULL_SIZE_RISES[0] < rise < _FULL_SIZE_RISES[1] else ""
        if _ALREADY_RAISED.fullmatch(word.text) or not self._is_near_full_size_word(word):
            return ""
        return "^" if rise > 0 else "_"

    def _is_near_full_size_word(self, word: Word) -> bool:
        """Return False for small type that stands apart, as a note, a cell or a bullet's item does."""
        alike = (w for w in self.words if abs(w.baseline - word.baseline) < _SAME_BASELINE * self.size)
        own = union(w.level_box for w in alike if w.line == word.line)
        first, second, *_ = self.words
        has_bullet = len(first.text) == 1 and not first.text.isalnum() and is_spaced(first, second)
        others = (w.level_box for w in self.words[has_bullet:] if w.size > _FULL_SIZE * self.size)
        return any(_gap(own, box) < _NEARBY * self.size for box in others)


class _Piece(NamedTuple):
    """One of the source's own lines, which may be only a part of a printed one."""

    top: float
    bottom: float
    length: int  # in characters
    words: list[Word]

    @classmethod
    def of(cls, words: list[Word], usual: float) -> "_Piece":
        main = max(words, key=lambda word: (len(word.text) > 1, round(word.size), len(word.text)))
        top, length = main.baseline - _CAPITAL_HEIGHT * main.size, sum(len(word.text) for word in words)
        # A drop capital belongs to its first line.
        is_drop_capital = (
            main.size > _OVERSIZE * usual and len(words) == 1 and DROP_CAPITAL.fullmatch(main.text)
        )
        return cls(top, top + _CAPITAL_HEIGHT * usual if is_drop_capital else main.baseline, length, words)

    def is_level_with(self, other: "_Piece") -> bool:
        overlap = min(self.bottom, other.bottom) - max(self.top, other.top)
        return overlap > _LEAST_OVERLAP * min(self.bottom - self.top, other.bottom - other.top)


def find_lines(words: list[Word]) -> list[Line]:
    """Return the printed lines, from the top down, of level words that are given in the order of drawing."""
    if not words:
        return []
    pieces = by_line(words)
    if len(pieces) == 1:
        return [Line(pieces[0])]
    sizes = [word.size for word in words]
    # It serves only to tell drop capitals, so it need not be exact where no type is that large.
    usual = usual_size(words) if max(sizes) > _OVERSIZE * min(sizes) else max(sizes)
    groups: list[list[list[Word]]] = []
    longest = None  # it gives a line its height, so that a superscript does not
    for piece in sorted((_Piece.of(line, usual) for line in pieces), key=lambda piece: piece[:2]):
        if not (longest and piece.is_level_with(longest)):
            groups.append([])
            longest = piece
        elif piece.length > longest.length:
            longest = piece
        groups[-1].append(piece.words)
    return [*map(_line_of, groups)]


def _line_of(pieces: list[list[Word]]) -> Line:
    if len(pieces) == 1:
        return Line(pieces[0])
    backwards = any(map(is_right_to_left, pieces))
    pieces.sort(key=lambda piece: min(word.box[0] for word in piece), reverse=backwards)
    words = [word for piece in pieces for word in piece]
    # A formula's scripts, or a form's values, may be drawn later into the gaps of a line.
    is_interleaved = not backwards and any(a[-1].box[0] > b[0].box[0] for a, b in pairwise(pieces))
    return Line(sorted(words, key=lambda word: word.box[0]) if is_interleaved else words)


def with_line_numbers(words: Sequence[Word]) -> Sequence[Word]:
    """Return bare words in lines, from the top down. Words whose source gave them lines are left alone.

    Boxes that hug the ink differ in height, so each word also takes its line's size and baseline.
    """
    if any(word.line != NO_LINE for word in words):
        return words
    lines = [
        piece
        for line in find_lines([word for word in words if word.turn == 0])
        for piece in line.split(lambda a, b: b.box[0] - a.box[2] > _WIDEST_SPACE * max(a.size, b.size))
    ]
    lines += [[word] for word in words if word.turn != 0]
    numbered = []
    for number, line in enumerate(lines):
        baseline = median_low(word.level_box[3] for word in line)  # most words have no descender
        size = (baseline - min(word.level_box[1] for word in line)) / ASCENT or 1
        numbered += [replace(word, size=size, baseline=baseline, block=number, line=number) for word in line]
    return numbered


def source_lines(words: Iterable[Word]) -> list[Line]:
    """Return the lines that the source itself gives, in its order, marking those that go on a paragraph."""
    lines: list[Line] = []
    for line in by_line(words):
        left, top, _, bottom = union([word.level_box for word in line])
        above = lines[-1].words if lines and lines[-1].words[0].block == line[0].block else []
        # One that stands well to the right of the line before it is a table's next cell.
        lines.append(
            Line(line, any(left < word.level_box[2] + _NEXT_CELL * (bottom - top) for word in above))
        )
    return lines


def paragraph_texts(lines: Iterable[Line]) -> tuple[str, ...]:
    """Return the lines' paragraphs and cells, each on one line as a model would write it."""
    paragraphs: list[list[str]] = []
    for line in lines:
        if not (line.continues and paragraphs):
            paragraphs.append([])
        paragraphs[-1].append(" ".join(line.text.replace(GAP, " ").split()))
    texts = [*filter(None, map(join_lines, paragraphs))]
    spellings = Spellings(texts)
    return tuple(settle_line_ends(text, spellings) for text in texts)


def joined_text(lines: list[Line]) -> str:
    return join_lines(line.text for line in lines)


def words_of(lines: Iterable[Line]) -> list[Word]:
    return [word for line in lines for word in line.words]


def is_spaced(before: Word, word: Word) -> bool:
    """Return whether a space belongs between two neighbours in a printed line."""
    if before.line == word.line:
        return word.spaced or (
            word.level_box[0] - before.level_box[2] > _SURE_SPACE * word.size and before.text[-1] != "_"
        )
    if before.field != word.field:
        return True
    if word.spaced:  # LibreOffice may draw a space over the end of a link, where it takes no room
        gap = abs(word.level_box[0] - before.level_box[2])
        return not word.font or word.is_scanned or gap > _NO_GAP * word.size
    if (
        before.size > _OVERSIZE * word.size
        and before.text[-1].isalpha()
        and DROP_CAPITAL.fullmatch(before.text)
    ):
        return not begins_word(before.text[-1], word.text)
    return abs(_gap(before.level_box, word.level_box)) >= _TOUCHING * word.size


def _gap(a: Box, b: Box) -> float:
    return max(b[0] - a[2], a[0] - b[2])


def _latex(text: str) -> str:
    return re.sub(r"[\\^~$%#&_{}]", lambda sign: _LATEX_NAMES.get(sign[0], f"\\{sign[0]}"), text)

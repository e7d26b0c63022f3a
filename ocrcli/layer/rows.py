"""From words to rows of print, and from rows to text."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise

from ocrcli.document import Box
from ocrcli.layer.lies import is_right_to_left
from ocrcli.layer.words import Word, box_of, by_line, usual_size
from ocrcli.letters import UNSPACED
from ocrcli.sources.base import GAP, Line, passages

_ALREADY_RAISED = re.compile("[®™©°\u2032\u2033'\u2019\"\u201d\xb2\xb3\xb9\u2070-\u209f]+")
_ORDINAL = re.compile("st|nd|rd|th")
_LATEX_NAMES = {"\\": r"\backslash ", "^": r"\wedge ", "~": r"\sim ", "$": r"\text{\textdollar}"}


@dataclass(frozen=True)
class Row:
    words: list[Word]  # in reading order

    @cached_property
    def box(self) -> Box:
        return box_of(self.words)

    @cached_property
    def size(self) -> float:
        usual = usual_size(self.words)
        # A short row may have more characters in its scripts than on its line.
        return max(word.size for word in self.words if word.size < 1.7 * usual)

    @cached_property
    def baseline(self) -> float:
        full = (word for word in self.words if 0.87 * self.size < word.size <= self.size)
        return max(full, key=lambda word: len(word.text)).baseline

    @cached_property
    def text(self) -> str:
        """With a gap for each word that lies."""
        spaces = [False, *(is_spaced(*pair) for pair in pairwise(self.words))]
        pieces = [
            ("", " " * space + GAP) if word.lie else (self.script(word), " " * space + word.text)
            for word, space in zip(self.words, spaces, strict=True)
        ]
        text = ""
        for sign, run in groupby(pieces, key=lambda piece: piece[0]):
            said = "".join(piece for _, piece in run)
            if sign and not (text[-1:].isdecimal() and _ORDINAL.fullmatch(said)):
                text += f"{' ' * said.startswith(' ')}${sign}{{{_latex(said.strip())}}}$"
            else:
                # A digit straight after the closing dollar would make money of it.
                text += " " * (text.endswith("}$") and said[0].isdecimal()) + said
        return " ".join(text.replace("}$$^{", "}^{").replace("}$$_{", "}{}_{").split())

    def script(self, word: Word) -> str:
        """LaTeX's sign for a superscript or a subscript, or nothing."""
        rise = (self.baseline - word.baseline) / self.size
        if -0.08 < rise < 0.15 or word.turn is None or word.field is not None or not word.glyphs:
            return ""
        if word.size > 0.87 * self.size:
            is_raised = 0.25 < rise < 0.6 and word.text.isdecimal() and not word.spaced
            return "^" if is_raised and word.line == self._main_line else ""
        if _ALREADY_RAISED.fullmatch(word.text) or word.text in "•▪◦●■" or not self._touches_another(word):
            return ""
        return "^" if rise > 0 else "_"

    @cached_property
    def _main_line(self) -> int:
        return next(word.line for word in self.words if word.baseline == self.baseline)

    def _touches_another(self, word: Word) -> bool:
        """Small type that stands apart is a note or another cell, on a baseline of its own."""
        own = box_of(w for w in self.words if w.line == word.line and abs(w.baseline - word.baseline) < 0.5)
        others = (w.box for w in self.words if w.size > 0.87 * self.size)
        return any(max(box[0] - own[2], own[0] - box[2]) < 0.8 * self.size for box in others)


def rows_of(words: list[Word]) -> list[Row]:
    """From the top down. The words all run one way, and are in the order of drawing."""
    if not words:
        return []
    usual = usual_size(words)
    pieces = sorted(((*_band(line, usual), line) for line in by_line(words)), key=lambda piece: piece[:2])
    bands: list[tuple[float, float, list[list[Word]]]] = []
    for top, bottom, line in pieces:
        if bands and min(bottom, bands[-1][1]) - top > 0.4 * min(bottom - top, bands[-1][1] - bands[-1][0]):
            *band, lines = bands.pop()
            # The longest piece speaks for the row, so that a superscript does not.
            if sum(len(word.text) for word in line) <= max(
                sum(len(w.text) for w in other) for other in lines
            ):
                top, bottom = band
            bands.append((top, bottom, [*lines, line]))
        else:
            bands.append((top, bottom, [line]))
    rows = []
    for *_, lines in bands:
        backwards = any(map(is_right_to_left, lines))
        lines.sort(key=lambda line: min(word.box[0] for word in line), reverse=backwards)
        row = [word for line in lines for word in line]
        # A formula's scripts, or a form's values, may be drawn later into the gaps of a line.
        is_interleaved = not backwards and any(a[-1].box[0] > b[0].box[0] for a, b in pairwise(lines))
        rows.append(Row(sorted(row, key=lambda word: word.box[0]) if is_interleaved else row))
    return rows


def joined(rows: list[Row]) -> str:
    """On one line, with the words that were broken at the ends of rows made whole."""
    text = ""
    for row in rows:
        is_address = text.endswith(("/", "_")) and "://" in text.rpartition(" ")[2]
        if (
            is_address
            or (re.match(UNSPACED, row.text) and re.match(UNSPACED, text[-1:]))
            or (
                re.search(r"\w[-\u2013\u2014]$", text[-2:])
                and re.match(r"\w", row.text)
                and not _mends(text, row)
            )
        ):
            text += row.text
        elif row.text:
            text = " ".join(passages([Line(text, row.box, False), Line(row.text, row.box, True)]))
    return re.sub("\xad$", "-", text).replace("\xad", "")


def is_spaced(before: Word, word: Word) -> bool:
    if before.line == word.line:
        return word.spaced or (word.box[0] - before.box[2] > 0.5 * word.size and before.text[-1] != "_")
    gap = max(word.box[0] - before.box[2], before.box[0] - word.box[2])
    is_drop_capital = len(before.text) == 1 and before.size > 2 * word.size and before.text not in "AI"
    is_near = abs(gap) < 0.15 * word.size or (is_drop_capital and before.text.isalpha())
    return not is_near or word.spaced or before.field != word.field


def _mends(text: str, row: Row) -> bool:
    return bool(re.match(r"[^\W\d]-[a-z]", text[-2:] + row.text[0]))


def _band(line: list[Word], usual: float) -> tuple[float, float]:
    main = max(line, key=lambda word: (len(word.text) > 1, round(word.size), len(word.text)))
    top = main.baseline - 0.7 * main.size
    is_drop_capital = len(line) == len(main.text) == 1 and main.size > 2 * usual
    return top, top + 0.7 * usual if is_drop_capital else main.baseline


def _latex(text: str) -> str:
    return re.sub(r"[\\^~$%#&_{}]", lambda sign: _LATEX_NAMES.get(sign[0], f"\\{sign[0]}"), text)

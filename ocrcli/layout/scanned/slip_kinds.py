"""Tells a scanned receipt or form, here called a slip, from a page of prose, columns or tables."""

import re
from itertools import pairwise
from statistics import median
from typing import Literal

from ocrcli.core.lines import Line, find_lines, words_of
from ocrcli.core.text import UNSPACED
from ocrcli.core.words import PageWords, box_of, by_line
from ocrcli.layout.tables.drawn import Drawn
from ocrcli.layout.tables.frames import find_frames
from ocrcli.layout.tables.rulings import Rules, level_rules

AMOUNT = re.compile(r"(?:\d[.,]\d\d|[$€£¥\uffe5₩] ?\d[\d,.]*|\d ?[円元원])(?: ?[^\W\d]{1,3}| ?[*#-])?$")
LABEL = re.compile(rf"(?!{UNSPACED}{{9}})(?:[^\s:]+ ){{0,4}}[^\s:]{{0,20}}[^\s\d:] ?[:\uff1a](?!//)")
_WORD = re.compile(r"[^\W\d]{2}")  # a graph's figures also stand before lines
FEWEST_LABELS = 4  # of a form
_FEWEST_AMOUNTS = 2  # of a receipt: a price and a total
_WIDEST_RECEIPT = 66  # characters. A till prints 48 or so, and a letter has more
_SQUATTEST = 1.3  # times as wide as it is high
_FEWEST_LONE = 4  # rows of one piece, such as a shop's name and address. A picture of a table has fewer
_LEAST_LABELLED = 0.25  # labels for each of a form's rows
_MOST_PROSE = 0.3  # of a receipt's words
_MOST_ABREAST = 2  # of a form's rows that have two full lines side by side. With more, it has columns
_FULL_LINE = 6  # words. A shorter line is a label or a value, and did not wrap
# In ems.
_BLANK_AFTER = 3  # from a label to the line on which its value is written, at the most
_UNDER = 0.6  # from a label's baseline down to that line


def slip_kind(page: PageWords) -> Literal["receipt", "form"] | None:
    pieces = [Line(line) for line in by_line(page.words) if line[0].turn == 0]
    rows = find_lines(words_of(pieces))
    prose = [b for a, b in pairwise(pieces) if is_full(a) and is_full(b) and b.text[0].islower()]
    if _is_receipt(rows, prose) and not find_frames(Drawn(page), Rules(level_rules(page.rules))):
        return "receipt"
    return "form" if _is_form(pieces, rows, prose, page) else None


def is_full(line: Line) -> bool:
    return count_words(line) >= _FULL_LINE


def count_words(line: Line) -> int:
    """Return about how many words a line has, even in Chinese or Japanese, which have no spaces."""
    return len(line.words) + len(re.findall(UNSPACED, line.text)) // 2


def _is_receipt(rows: list[Line], prose: list[Line]) -> bool:
    if sum(bool(AMOUNT.search(row.text)) for row in rows) < _FEWEST_AMOUNTS:
        return False
    words = words_of(rows)
    left, top, right, bottom = box_of(words)
    pitch = median((word.box[2] - word.box[0]) / len(word.text) for word in words)
    return (
        right - left < min(_WIDEST_RECEIPT * pitch, _SQUATTEST * (bottom - top))
        and sum(len(by_line(row.words)) == 1 for row in rows) >= _FEWEST_LONE
        and len(words_of(prose)) < _MOST_PROSE * len(words)
    )


def _is_form(pieces: list[Line], rows: list[Line], prose: list[Line], page: PageWords) -> bool:
    """Return whether many rows have a label with a colon or a blank, and no prose stands in columns."""
    rules = Rules(level_rules(page.rules))

    def has_blank(piece: Line) -> bool:
        near = rules.between(piece.baseline - piece.size / 2, piece.baseline + _UNDER * piece.size)
        ends = [word.box[2] for word in piece.words[:_FULL_LINE] if _WORD.search(word.text)]
        return any(
            -piece.size < rule.start - end < _BLANK_AFTER * piece.size for rule in near for end in ends
        )

    wrapped = {*prose}
    count = sum(
        1
        for piece, below in pairwise([*pieces, None])
        if piece and not piece.text[0].islower() and below not in wrapped
        if LABEL.match(piece.text) or has_blank(piece)
    )
    abreast = sum(sum(is_full(Line(piece)) for piece in by_line(row.words)) > 1 for row in rows)
    least = max(FEWEST_LABELS, _LEAST_LABELLED * (len(rows) - len(prose) / 2))
    return count >= least and abreast <= _MOST_ABREAST

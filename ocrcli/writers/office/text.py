"""Text as the office formats need it: fit for XML, measured for a column, and naming a table's pages."""

import re
import unicodedata

from ocrcli.core.page_range import format_ranges, ranges_of
from ocrcli.core.text import right_to_left_share, split_maths
from ocrcli.writers.tables import Table

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_WIDEST, _LONGEST_WORD = 60, 24  # characters, in a column. A longer text or word is wrapped
_HEADER_LINES = 3  # to which a header may wrap before its column is widened


def legal(text: str) -> str:
    """Return the text with the replacement character for each one that XML forbids."""
    return _NOT_IN_XML.sub("\ufffd", text)


def width_of(text: str) -> int:
    """Return a text's width in characters, of which Chinese and Japanese ones count double."""
    return len(text) + sum(unicodedata.east_asian_width(character) in "WF" for character in text)


def column_widths(table: Table) -> tuple[list[int], list[int]]:
    """Return the width that each column needs for its words, and the one that it would like."""
    least, wanted = [1] * len(table.rows[0]), [1] * len(table.rows[0])
    for cell in (cell for cell in table.cells if cell.column_span == 1):
        text, column = table.rows[cell.row][cell.column], cell.column
        words = re.split(r"(?<!\d) | (?!\d)|(?<=\u2013)", text)  # 100 000 is one, and a range two
        least[column] = max(least[column], min(max(map(width_of, words)), _LONGEST_WORD))
        whole = width_of(text) // (_HEADER_LINES if cell.row < table.header_rows else 1)
        wanted[column] = max(wanted[column], least[column], min(whole, _WIDEST))
    return least, wanted


def is_right_to_left(text: str) -> bool:
    return not text.isascii() and right_to_left_share("".join(split_maths(text)[::2])) > 0.5


def pages_of(table: Table) -> str:
    return f"page{'s' * (len(table.pages) > 1)} {format_ranges(ranges_of(table.pages))}"

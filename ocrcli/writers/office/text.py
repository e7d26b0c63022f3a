"""Text as the office formats need it: fit for XML, measured for a column, and naming a table's pages."""

import re
import unicodedata

from ocrcli.core.page_range import format_ranges, ranges_of
from ocrcli.core.text import right_to_left_share, split_maths
from ocrcli.writers.tables import Table

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def legal(text: str) -> str:
    """Return the text with the replacement character for each one that XML forbids."""
    return _NOT_IN_XML.sub("\ufffd", text)


def width_of(text: str) -> int:
    """Return a text's width in characters, of which Chinese and Japanese ones count double."""
    return len(text) + sum(unicodedata.east_asian_width(character) in "WF" for character in text)


def is_right_to_left(text: str) -> bool:
    return not text.isascii() and right_to_left_share("".join(split_maths(text)[::2])) > 0.5


def pages_of(table: Table) -> str:
    return f"page{'s' * (len(table.pages) > 1)} {format_ranges(ranges_of(table.pages))}"

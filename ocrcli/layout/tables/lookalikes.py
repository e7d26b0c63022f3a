"""Tells a table from other text that stands in columns: contents, lists, numbered lines and forms."""

import re
from itertools import pairwise

from ocrcli.core.words import TICK_BOXES
from ocrcli.layout.tables.grid import Grid
from ocrcli.layout.tables.layout import TableLayout
from ocrcli.layout.tables.phrases import PhraseLine

_PAGE_NUMBER = re.compile(r"\d{1,4}|[ivxl]{1,6}|(?i:pages?)")
_MARKER = re.compile(r"\(?(?:\d{1,3}|[A-Za-z]|[ivx]{1,4})[.)]|\[\d{1,3}\]|[^\w\s]")
_FEWEST_BOXED_ROWS = 3  # for a single column to be a table
_MOST_OUT_OF_ORDER = 0.1  # of the page numbers of a table of contents


def is_other_than_table(table: TableLayout, grid: Grid) -> bool:
    lines, columns = table.lines, table.columns
    if len(columns) == 1:
        return sum(map(table.is_closed, range(1, len(lines)))) < _FEWEST_BOXED_ROWS - 1 or not _is_boxed(
            table
        )
    if grid.rows < 2 or _are_numbered_lines(table):
        return True
    if any(columns.is_ruled) and any(map(table.is_closed, range(1, len(lines)))):
        return False
    words = (word for line in lines for phrase in line for word in phrase.words)
    is_form = any(word.field is not None or word.text in TICK_BOXES for word in words)
    is_list = len(columns) == 2 and all(
        _MARKER.fullmatch(line[0].text) for line in lines if not line[0].first
    )
    return is_form or is_list or (len(columns) <= 3 and _is_contents(lines, len(columns) - 1))


def _is_boxed(table: TableLayout) -> bool:
    left, right = table.columns.extents[0]
    reach = (right - left) / 2
    return all(table.upright.parting(left - reach, left + 1, line[0].middle) for line in table.lines)


def _are_numbered_lines(table: TableLayout) -> bool:
    """Return whether every printed line has its number in the margin, and most have only one phrase more."""
    numbers = [line[0].text for line in table.lines if line[0].first == 0]
    return (
        all(map(str.isdecimal, numbers))
        and all(int(b) == int(a) + 1 for a, b in pairwise(numbers))
        and 2 * sum(len(line) > 2 for line in table.lines) < len(numbers)
        and not any(line[-1].is_figure for line in table.lines if len(line) > 1)
        and sum(map(table.is_closed, range(1, len(table.lines)))) < 2
    )


def _is_contents(lines: list[PhraseLine], last: int) -> bool:
    """Return whether titles are followed by page numbers that rise, with no head over them."""
    entries = [line for line in lines if line[-1].first == last]
    if not all(_PAGE_NUMBER.fullmatch(line[-1].text) for line in entries):
        return False
    numbers = [int(line[-1].text) for line in entries if line[-1].text.isdecimal()]
    falls = sum(b < a for a, b in pairwise(numbers))
    has_titles = 2 * sum(len(line) > 1 and not line[-2].is_figure for line in entries) > len(entries)
    return has_titles and len(numbers) > 2 and falls <= _MOST_OUT_OF_ORDER * len(numbers)

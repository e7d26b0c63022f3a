"""Tells a table from other text that stands in columns: lists and forms."""

import re

from ocrcli.core.words import TICK_BOXES
from ocrcli.layout.tables.grid import Grid
from ocrcli.layout.tables.layout import TableLayout

_MARKER = re.compile(r"\(?(?:\d{1,3}|[A-Za-z]|[ivx]{1,4})[.)]|\[\d{1,3}\]|[^\w\s]")
_FEWEST_BOXED_ROWS = 3  # for a single column to be a table


def is_other_than_table(table: TableLayout, grid: Grid) -> bool:
    lines, columns = table.lines, table.columns
    if len(columns) == 1:
        return sum(map(table.is_closed, range(1, len(lines)))) < _FEWEST_BOXED_ROWS - 1 or not _is_boxed(
            table
        )
    if grid.rows < 2:
        return True
    if any(columns.is_ruled) and any(map(table.is_closed, range(1, len(lines)))):
        return False
    words = (word for line in lines for phrase in line for word in phrase.words)
    is_form = any(word.field is not None or word.text in TICK_BOXES for word in words)
    is_list = len(columns) == 2 and all(
        _MARKER.fullmatch(line[0].text) for line in lines if not line[0].first
    )
    return is_form or is_list


def _is_boxed(table: TableLayout) -> bool:
    left, right = table.columns.extents[0]
    reach = (right - left) / 2
    return all(table.upright.parting(left - reach, left + 1, line[0].middle) for line in table.lines)

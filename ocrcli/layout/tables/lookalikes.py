"""Tells a table from other text that stands in columns: prose, lists, forms, indexes and charts."""

import re
from itertools import pairwise

from ocrcli.core.geometry import share_inside
from ocrcli.core.words import TICK_BOXES, Word, box_of
from ocrcli.layout.tables.drawn import Drawn
from ocrcli.layout.tables.grid import Grid
from ocrcli.layout.tables.printed_table import PrintedTable, lay_out
from ocrcli.layout.tables.rows import is_record

_MARKER = re.compile(r"\(?(?:\d{1,3}|[A-Za-z]|[ivx]{1,4})[.)]|\[\d{1,3}\]|[^\w\s]")
_PAGES = re.compile(r"\d{1,3}(?:[-\u2013]\d{1,3})?,?")
_FLUSH = 1  # points by which the ends of justified lines differ
_FEWEST_PROSE_LINES = 3
_SHORTEST_PROSE_LINE = 3  # words, on average
_LONGEST_LABEL = 4  # words, on average, on a chart
_FEWEST_BOXED_ROWS = 3  # for a single column to be a table


def is_other_than_table(table: PrintedTable, grid: Grid) -> bool:
    lines, columns = table.lines, table.columns
    if len(columns) == 1:
        return table.count_rules() < _FEWEST_BOXED_ROWS - 1 or not _is_boxed(table)
    if grid.rows < 2:
        return True
    if any(columns.is_ruled) and table.count_rules():
        return False
    words = (word for line in lines for phrase in line for word in phrase.words)
    is_form = any(word.field is not None or word.text in TICK_BOXES for word in words)
    is_list = len(columns) == 2 and all(
        _MARKER.fullmatch(line[0].text) for line in lines if not line[0].first
    )
    return is_form or is_list


def is_prose(table: PrintedTable) -> bool:
    """Return whether lines that nothing drawn parts run on as sentences, in columns or widely justified."""
    lines, right = table.lines, table.columns.extents[-1][1]
    flush = sum(right - line[-1].right < _FLUSH and not line[-1].is_figure for line in lines)
    return (
        len(lines) >= _FEWEST_PROSE_LINES
        and len(table.words) >= _SHORTEST_PROSE_LINE * len(lines)
        and 2 * sum(line[0].text[0].islower() for line in lines) >= len(lines)
        and sum(map(is_record, lines)) < _FEWEST_PROSE_LINES
        and (not table.is_drawn_by_row or flush >= len(lines) - 1)
        and not table.count_rules()
    )


def is_index(table: PrintedTable) -> bool:
    """Return whether most lines list page numbers after commas, in several columns with no drawn line."""
    words = ([(word.text, phrase.first) for phrase in line for word in phrase.words] for line in table.lines)
    columns = [
        n for line in words for (a, _), (b, n) in pairwise(line) if a.endswith(",") and _PAGES.fullmatch(b)
    ]
    are_many = 2 * len(columns) > len(table.lines) and len({*columns}) > 1
    return are_many and not table.count_rules()


def is_chart(words: list[Word], drawn: Drawn) -> bool:
    """Return whether words lie round bars or curves, with no line across them and few whole rows."""
    box, em = box_of(words), words[0].size
    near = drawn.shapes.meeting(box)
    shapes = (b for b in near if min(b[2] - b[0], b[3] - b[1]) > em and share_inside(b, box) > 1 / 2)
    table = lay_out(words, drawn) if any(shapes) else None
    if not table or table.count_rules():
        return False
    lines = table.lines
    is_terse = len(words) < _LONGEST_LABEL * sum(map(len, lines))
    return is_terse and 2 * sum(len(line) > max(len(table.columns) / 2, 1) for line in lines) < len(lines)


def _is_boxed(table: PrintedTable) -> bool:
    left, right = table.columns.extents[0]
    reach = (right - left) / 2
    return all(table.upright.parting(left - reach, left + 1, line[0].middle) for line in table.lines)

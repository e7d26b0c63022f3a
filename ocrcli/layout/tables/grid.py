"""Builds a table's grid from its words and from what is drawn among them."""

from dataclasses import dataclass, field
from itertools import pairwise
from math import inf

from ocrcli.layout.tables.columns import Columns, is_parted
from ocrcli.layout.tables.heads import count_head_lines, rows_of_head
from ocrcli.layout.tables.phrases import Phrase
from ocrcli.layout.tables.printed_table import PrintedTable
from ocrcli.layout.tables.rows import LEADING, Row, body_rows, rule_between
from ocrcli.layout.tables.rulings import Rules


@dataclass(eq=False)
class GridCell:
    row: int
    first: int  # column
    last: int
    phrases: list[Phrase] = field(default_factory=list)
    last_row: int = 0


@dataclass
class Grid:
    """A table's cells, by row and then by column. They cover every place."""

    cells: list[GridCell]
    rows: int
    head: int  # rows


def build_grid(table: PrintedTable) -> Grid:
    lines, columns, level = table.lines, table.columns, table.level
    count = count_head_lines(table)
    head = rows_of_head(table, count)
    rows = head + body_rows(lines[count:], columns, level)
    cells = [_row_cells(number, row, columns, table.upright) for number, row in enumerate(rows)]
    return Grid(_with_row_spans(cells, rows, table, len(head)), len(rows), len(head))


def _row_cells(number: int, row: Row, columns: Columns, upright: Rules) -> list[GridCell]:
    """Return a row's cells. A cell spans the borders that its text crosses, and those whose line it lacks."""
    held: list[list[Phrase]] = [[] for _ in range(len(columns))]
    crossed: set[int] = set()
    for phrase in (phrase for line in row for phrase in line):
        held[phrase.first].append(phrase)
        crossed.update(range(phrase.first, phrase.last))
    cells: list[GridCell] = []
    for column, phrases in enumerate(held):
        if column - 1 in crossed:
            cells[-1].last = column
            cells[-1].phrases += phrases
        else:
            cells.append(GridCell(number, column, column, phrases, number))
    runs = [cells[:1]]
    for before, cell in pairwise(cells):
        is_open = columns.is_ruled[before.last] and not any(
            is_parted(columns, before.last, line[0].middle, upright) for line in row
        )
        if not is_open:
            runs.append([])
        runs[-1].append(cell)
    cells = []
    for run in runs:
        filled = [cell for cell in run if cell.phrases]
        if len(filled) > 1 or (len(runs) == 1 and not _fills_row(filled[0], columns, upright)):
            cells += run
        else:
            cells.append(GridCell(number, run[0].first, run[-1].last, (filled or run)[0].phrases, number))
    return cells


def _fills_row(cell: GridCell, columns: Columns, upright: Rules) -> bool:
    """Return whether a row's only cell spans it. Rows between shaded ones have no lines of their own."""
    is_framed = upright.parting(-inf, columns.extents[0][0], cell.phrases[0].middle)
    return cell.first < cell.last or bool(is_framed)


def _grouped_rows(cells: list[list[GridCell]], rows: list[Row], table: PrintedTable, head: int) -> set[int]:
    """Return the rows that share the label of the row above: between two lines, only one of them has one."""
    bands = [[head]]
    for number in range(head + 1, len(rows)):
        if rule_between(rows[number - 1][-1], rows[number][0], table.columns, table.level):
            bands.append([])
        bands[-1].append(number)
    return {
        number
        for band in bands
        if sum(bool(cells[n][0].phrases) for n in band) == 1
        and all(cells[n][1:] and cells[n][1].phrases and not cells[n][1].phrases[0].is_figure for n in band)
        for number in band[1:]
    }


def _with_row_spans(
    cells: list[list[GridCell]], rows: list[Row], table: PrintedTable, head: int
) -> list[GridCell]:
    """Join each cell to the one above it where the line that parts the other cells of their rows stops."""
    columns, level, grouped = table.columns, table.level, _grouped_rows(cells, rows, table, head)
    kept = [*cells[0]]
    lowest = {(cell.first, cell.last): cell for cell in kept}
    for number, (upper, lower) in enumerate(pairwise(rows), 1):
        low, high = upper[-1][0].middle, lower[0][0].middle
        are_open = [not level.parting(low, high, columns.centre(c.first, c.last)) for c in cells[number]]
        may_span = number < head or (number > head and any(columns.is_ruled) and not all(are_open))
        is_whole = any(len(line) > 1 or line[0].first for line in upper)  # and so no title of the rows below
        above_row, lowest = lowest, {}
        for cell, is_open in zip(cells[number], are_open, strict=True):
            above = above_row.get((cell.first, cell.last))
            is_free = may_span or (number in grouped and not cell.first)
            if (
                is_open
                and above
                and (
                    (is_free and _are_one(above, cell, number < head))
                    or (is_whole and _reads_on(above, cell, table))
                )
            ):
                above.last_row = number
                above.phrases += cell.phrases
                cell = above
            else:
                kept.append(cell)
            lowest[cell.first, cell.last] = cell
    return kept


def _reads_on(above: GridCell, cell: GridCell, table: PrintedTable) -> bool:
    """Return whether a cell is the rest of a label that wraps beside several rows."""
    if cell.first or not (above.phrases and cell.phrases):
        return False
    is_drawn_next = cell.phrases[0].words[0].line == above.phrases[-1].words[-1].line + 1
    is_smaller = cell.phrases[0].text[0].islower() and not above.phrases[0].text[0].islower()
    return is_drawn_next and is_smaller and table.is_drawn_by_row


def _are_one(above: GridCell, cell: GridCell, is_head: bool) -> bool:
    if not (above.phrases and cell.phrases):
        return True
    a, b = above.phrases[-1], cell.phrases[0]
    is_close = b.baseline - a.baseline < LEADING * b.size
    is_drawn_next = b.words[0].line == a.words[0].line + 1
    return is_close if is_head else (is_close or is_drawn_next) and not (a.is_figure or b.is_figure)

"""Builds a table's grid from its words and from what is drawn among them."""

from dataclasses import dataclass, field
from itertools import pairwise

from ocrcli.layout.tables.columns import Columns, is_parted
from ocrcli.layout.tables.heads import count_head_lines, head_rows
from ocrcli.layout.tables.layout import TableLayout
from ocrcli.layout.tables.phrases import Phrase
from ocrcli.layout.tables.rows import LEADING, Row, body_rows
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


def build_grid(table: TableLayout) -> Grid:
    lines, columns, level = table.lines, table.columns, table.level
    count = count_head_lines(table)
    head = head_rows(lines[:count], columns, level)
    rows = head + body_rows(lines[count:], columns, level)
    cells = [_row_cells(number, row, columns, table.upright) for number, row in enumerate(rows)]
    return Grid(_with_row_spans(cells, rows, len(head), columns, level), len(rows), len(head))


def _row_cells(number: int, row: Row, columns: Columns, upright: Rules) -> list[GridCell]:
    """Return a row's cells. A cell spans the borders that its text crosses, and those whose line it lacks."""
    held: list[list[Phrase]] = [[] for _ in range(len(columns))]
    crossed = set()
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
        is_lone_value = len(runs) == 1 and filled[0].first > 0 and filled[0].first == filled[0].last
        if len(filled) > 1 or is_lone_value:
            cells += run
        else:
            cells.append(GridCell(number, run[0].first, run[-1].last, (filled or run)[0].phrases, number))
    return cells


def _with_row_spans(
    cells: list[list[GridCell]], rows: list[Row], head: int, columns: Columns, level: Rules
) -> list[GridCell]:
    """Join each cell to the one above it where the line that parts the other cells of their rows stops."""
    kept = [*cells[0]]
    lowest = {(cell.first, cell.last): cell for cell in kept}
    for number, (upper, lower) in enumerate(pairwise(rows), 1):
        low, high = upper[-1][0].middle, lower[0][0].middle
        are_open = [not level.parting(low, high, columns.centre(c.first, c.last)) for c in cells[number]]
        may_span = number < head or (number > head and any(columns.is_ruled) and not all(are_open))
        above_row, lowest = lowest, {}
        for cell, is_open in zip(cells[number], are_open, strict=True):
            above = above_row.get((cell.first, cell.last))
            if may_span and is_open and above and _are_one(above, cell, number < head):
                above.last_row = number
                above.phrases += cell.phrases
                cell = above
            else:
                kept.append(cell)
            lowest[cell.first, cell.last] = cell
    return kept


def _are_one(above: GridCell, cell: GridCell, is_head: bool) -> bool:
    if not (above.phrases and cell.phrases):
        return True
    a, b = above.phrases[-1], cell.phrases[0]
    is_close = b.baseline - a.baseline < LEADING * b.size or b.words[0].line == a.words[0].line + 1
    return is_close and (is_head or not (a.is_figure or b.is_figure))

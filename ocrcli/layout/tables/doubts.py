"""Says whether a table's grid is likely to be wrong, by the traces that a wrong border or row leaves."""

import re
from collections import Counter

from ocrcli.layout.tables.grid import Grid, GridCell
from ocrcli.layout.tables.printed_table import PrintedTable

_MOST_ODD = 0.1  # share of a body's rows that may look wrong, as its titles and totals do
_FEWEST_ROWS = 4  # for a column with one cell to be a stray
_FIGURES = re.compile(r"[-\u2212$€£]?\d[\d,]*(?:\.\d+)?%?(?: [-\u2212$€£]?(?!\d{3}\b)\d[\d,]*(?:\.\d+)?%?)+")


def is_in_doubt(table: PrintedTable, grid: Grid) -> bool:
    body = [cell for cell in grid.cells if cell.phrases and cell.row >= max(grid.head, 1)]
    counts = Counter(cell.row for cell in body)
    odd = {cell.row for cell in body if _holds_several_figures(cell)}
    if not all(table.columns.is_ruled):
        odd |= {cell.row for cell in body if cell.first < cell.last and counts[cell.row] > 1}
    odd |= _rows_that_read_on(body)
    return len(odd) > max(_MOST_ODD * len(counts), 1) or _has_stray_column(table, grid)


def _rows_that_read_on(body: list[GridCell]) -> set[int]:
    """Return the rows whose cells all begin in lower case, in columns where others do not."""
    small = Counter(cell.first for cell in body if cell.phrases[0].text[0].islower())
    counts = Counter(cell.first for cell in body)
    starts_anew = (
        cell
        for cell in body
        if not cell.phrases[0].text[0].islower() or small[cell.first] == counts[cell.first]
    )
    return {cell.row for cell in body} - {cell.row for cell in starts_anew}


def _holds_several_figures(cell: GridCell) -> bool:
    plain = [phrase for phrase in cell.phrases if phrase.is_figure and phrase.text[0].isdecimal()]
    are_stacked = len(plain) == len(cell.phrases) > 1
    return are_stacked or any(_FIGURES.fullmatch(phrase.text) for phrase in cell.phrases)


def _has_stray_column(table: PrintedTable, grid: Grid) -> bool:
    """Return whether a column that no line sets apart has one cell and no head."""
    own = [cell for cell in grid.cells if cell.phrases and cell.first == cell.last > 0]
    counts = Counter(cell.first for cell in own)
    return grid.rows >= _FEWEST_ROWS and any(
        counts[cell.first] == 1
        and cell.row >= max(grid.head, 1)
        and not table.columns.is_ruled[cell.first - 1]
        for cell in own
    )

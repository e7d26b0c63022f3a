"""Says whether a table's grid is likely to be wrong, by the traces that a wrong border or row leaves."""

import re
from collections import Counter
from itertools import groupby

from ocrcli.layout.tables.drawing_order import is_drawn_by_cell
from ocrcli.layout.tables.grid import Grid, GridCell
from ocrcli.layout.tables.printed_table import PrintedTable

_MOST_ODD = 0.1  # share of a body's rows that may look wrong, as its titles and totals do
_FEWEST_ITEMS = 3  # lines of a cell, for each to seem a row
_LONGEST_ITEM = 4  # words
_FIGURES = re.compile(r"[-\u2212$€£]?\d[\d,]*(?:\.\d+)?%?(?: [-\u2212$€£]?(?!\d{3}\b)\d[\d,]*(?:\.\d+)?%?)+")


def is_in_doubt(table: PrintedTable, grid: Grid) -> bool:
    cells = [cell for cell in grid.cells if cell.phrases]
    body = [cell for cell in cells if cell.row >= max(grid.head, 1)]
    counts = Counter(cell.row for cell in body)
    across = [cell for cell in body if cell.first < cell.last and not table.columns.is_ruled[cell.first]]
    odd = {cell.row for cell in across if counts[cell.row] > 1}
    odd |= {cell.row for cell in body if _holds_several_figures(cell)}
    odd |= {cell.row for cell in _cells_that_read_on(body) if counts[cell.row] < len(table.columns)}
    odd |= {cell.row for cell in _unruled_lists(body, table)}
    return (
        len(odd) > max(_MOST_ODD * len(counts), 1)
        or any(map(_joins_columns, across))
        or (is_drawn_by_cell(table.lines) and _count_interrupted(cells) > 1)
    )


def _cells_that_read_on(body: list[GridCell]) -> list[GridCell]:
    """Return the cells that begin in mid-sentence, in columns where most do not."""
    small = [cell for cell in body if cell.phrases[0].text[0].islower()]
    are_small, counts = Counter(cell.first for cell in small), Counter(cell.first for cell in body)
    return [c for c in small if 2 * are_small[c.first] < counts[c.first] and c.phrases[0].words[1:]]


def _holds_several_figures(cell: GridCell) -> bool:
    plain = [phrase for phrase in cell.phrases if phrase.is_figure and phrase.text[0].isdecimal()]
    are_stacked = len(plain) == len(cell.phrases) > 1
    return are_stacked or any(_FIGURES.fullmatch(phrase.text) for phrase in cell.phrases)


def _unruled_lists(body: list[GridCell], table: PrintedTable) -> list[GridCell]:
    """Return the cells whose short lines each begin anew, if no drawn line parts the rows."""
    lists = [
        cell
        for cell in body
        if len(cell.phrases) >= _FEWEST_ITEMS
        and all(
            len(p.words) <= _LONGEST_ITEM and (p.text[0].isupper() or p.text[0].isdecimal())
            for p in cell.phrases
        )
    ]
    return lists if lists and 2 * table.count_rules() < len({cell.row for cell in body}) else []


def _joins_columns(cell: GridCell) -> bool:
    """Return whether a cell across columns also has lines that begin in different ones."""
    return len({phrase.first for phrase in cell.phrases}) > 1


def _count_interrupted(cells: list[GridCell]) -> int:
    """Return how many cells have another's text drawn between their lines."""
    order = sorted((phrase.words[0].line, n) for n, cell in enumerate(cells) for phrase in cell.phrases)
    visits = Counter(number for number, _ in groupby(number for _, number in order))
    return sum(count > 1 for count in visits.values())

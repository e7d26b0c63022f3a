"""HTML tables, as GLM-OCR and DeepSeek-OCR write them.

An HTML parser would not do: the models do not escape, so `<answer>` and `x<y` in a cell are its text.
"""

import html
import re
from itertools import product

from ocrcli.core.document import Cell, grid_size
from ocrcli.readers.markup.inline import plain_line
from ocrcli.readers.markup.tables import most_columns, places_of

_NAMES = "table|thead|tbody|tfoot|caption|colgroup|col|tr|td|th"
_ATTRIBUTES = r"(?:\s[^<>]*|/)?"
START = re.compile(rf"<table{_ATTRIBUTES}>(?=\s*(?:<(?:{_NAMES})\b|<\w*\Z|\Z))")
# A tag, or else the end of a reply that was cut off, with any part of a tag before it.
_TAG = re.compile(
    rf"<(?P<close>/?)(?P<name>{_NAMES})(?P<attributes>{_ATTRIBUTES})>|(?:</?(?:t[dhr]?(?: [^<>]*)?)?)?\Z"
)
_NEW_PARAGRAPH = re.compile(r"\s*\n\n\S")  # between rows, it ends a table that the model did not close
_BREAK = re.compile(r"<br\s*/?>")
_STYLED = re.compile(r"<(b|i|u|em|strong)>(.*?)</\1>")
_ENTITY = re.compile(r"&#?\w{1,8};")
_WIDEST_SPAN = 100  # places. More is a model's runaway number, and would fill the memory with empty ones


def read_table(text: str, start: int, end: int) -> tuple[list[Cell], int]:
    """Return the cells of the table that opens at `start`, and where it ends."""
    rows: list[list[Cell]] = [[]]  # whose cells have no places yet
    cell: Cell | None = None
    depth, position = 0, start
    for tag in _TAG.finditer(text, start, end):
        content, name = text[position : tag.start()], tag["name"]
        if cell:
            cell.text += content
        elif _NEW_PARAGRAPH.match(content):
            break
        elif content.strip():
            rows[-1].append(Cell(row=0, column=0, text=content))
        position = tag.end()
        if name == "table":
            depth += -1 if tag["close"] else 1
            if not depth:
                break
        elif depth > 1 and cell:
            cell.text += " "  # a table inside a cell becomes the cell's text
        elif name in ("td", "th") and not tag["close"]:
            down, across = _span("row", tag["attributes"]), _span("col", tag["attributes"])
            cell = Cell(row=0, column=0, row_span=down, column_span=across, header=name == "th")
            rows[-1].append(cell)
        else:
            cell = None
            if name in ("tr", "caption") and (rows[-1] or (tag["close"] and _is_spanned(rows))):
                rows.append([])
    return _place_cells(rows), position


def _is_spanned(rows: list[list[Cell]]) -> bool:
    """Return whether a cell above reaches the last row, which then counts even with no cell of its own."""
    return any(cell.row_span > up for up, row in enumerate(reversed(rows[-_WIDEST_SPAN:])) for cell in row)


def _span(axis: str, attributes: str) -> int:
    number = re.search(rf"\b{axis}span=[\"']?([0-9]{{1,9}})", attributes)
    return min(max(int(number[1]), 1), _WIDEST_SPAN) if number else 1


def _place_cells(rows: list[list[Cell]]) -> list[Cell]:
    """Place the cells so that they cover a rectangle once, however the spans clash or the rows fall short."""
    rows = rows if rows[-1] else rows[:-1]
    limit = most_columns(len(rows))
    cells: list[Cell] = []
    covered: set[tuple[int, int]] = set()
    for row, written in enumerate(rows):
        column = 0
        for cell in written:
            while (row, column) in covered:
                column += 1
            if column >= limit:
                cells[-1].text = f"{cells[-1].text} {_cell_text(cell.text)}".strip()
                continue
            width = min(cell.column_span, limit - column)
            cell.column_span = next((n for n in range(width) if (row, column + n) in covered), width)
            cell.row_span = min(cell.row_span, len(rows) - row)
            cell.row, cell.column, cell.text = row, column, _cell_text(cell.text)
            covered |= places_of(cell)
            cells.append(cell)
    gaps = set(product(range(len(rows)), range(grid_size(cells)[1]))) - covered
    cells += [Cell(row=row, column=column) for row, column in gaps]
    return sorted(cells, key=lambda cell: (cell.row, cell.column))


def _cell_text(source: str) -> str:
    text = _STYLED.sub(r"\2", _BREAK.sub(" ", source))
    return plain_line(_ENTITY.sub(lambda entity: html.unescape(entity[0]), text), markdown=True)

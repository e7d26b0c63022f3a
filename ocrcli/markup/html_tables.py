"""HTML tables, as GLM-OCR and DeepSeek-OCR write them.

Not an HTML parser's job: the models do not escape, so `<answer>` and `x<y` in a cell are its text.
"""

import html
import re
from dataclasses import dataclass

from ocrcli.document import Cell
from ocrcli.markup.inline import plain_line
from ocrcli.markup.otsl import most_columns

_NAMES = "table|thead|tbody|tfoot|caption|colgroup|col|tr|td|th"
_ATTRIBUTES = r"(?:\s[^<>]*|/)?"
START = re.compile(rf"<table{_ATTRIBUTES}>(?=\s*(?:<(?:{_NAMES})\b|<\w*\Z|\Z))")
# Or the stump of one, where the reply was cut off.
_TAG = re.compile(
    rf"<(?P<close>/?)(?P<name>{_NAMES})(?P<attributes>{_ATTRIBUTES})>|</?(?:t[dhr]?(?: [^<>]*)?)?\Z"
)
_BREAK = re.compile(r"<br\s*/?>")
_STYLED = re.compile(r"<(b|i|u|em|strong)>(.*?)</\1>")
_ENTITY = re.compile(r"&#?\w{1,8};")
# A span beyond this is a model's runaway number, and would fill the memory with empty places.
_WIDEST_SPAN = 100


@dataclass
class _Written:
    header: bool = False
    row_span: int = 1
    column_span: int = 1
    text: str = ""


def read_table(text: str, start: int, end: int) -> tuple[list[Cell], int]:
    """The cells of the table that opens at `start`, and where it ends."""
    rows: list[list[_Written]] = [[]]
    cell: _Written | None = None
    depth, position = 0, start
    for tag in _TAG.finditer(text, start, end):
        if _is_past(text[position : tag.start()], cell):
            return _tile(rows), position
        content, position, name = text[position : tag.start()], tag.end(), tag["name"]
        _add_text(rows, cell, content)
        if name == "table":
            depth += -1 if tag["close"] else 1
            if not depth:
                return _tile(rows), position
        elif depth > 1 and cell:
            cell.text += " "  # a table inside a cell becomes the cell's text
        elif name in ("td", "th") and not tag["close"]:
            cell = _Written(name == "th", _span("row", tag["attributes"]), _span("col", tag["attributes"]))
            rows[-1].append(cell)
        else:
            cell = None
            if name in ("tr", "caption") and (rows[-1] or (tag["close"] and _is_spanned(rows))):
                rows.append([])
    if _is_past(text[position:end], cell):
        return _tile(rows), position
    _add_text(rows, cell, text[position:end])
    return _tile(rows), end


def _is_past(content: str, cell: _Written | None) -> bool:
    """A new paragraph between rows ends a table that the model did not close."""
    return cell is None and re.match(r"\s*\n\n\S", content) is not None


def _add_text(rows: list[list[_Written]], cell: _Written | None, content: str) -> None:
    if cell:
        cell.text += content
    elif content.strip():
        rows[-1].append(_Written(text=content))


def _is_spanned(rows: list[list[_Written]]) -> bool:
    """Whether a cell above reaches the last row, which then counts though it has no cell of its own."""
    return any(cell.row_span > up for up, row in enumerate(reversed(rows[-_WIDEST_SPAN:])) for cell in row)


def _span(axis: str, attributes: str) -> int:
    number = re.search(rf"\b{axis}span=[\"']?([0-9]{{1,9}})", attributes)
    return min(max(int(number[1]), 1), _WIDEST_SPAN) if number else 1


def _tile(rows: list[list[_Written]]) -> list[Cell]:
    """Cells that cover a rectangle once, however the spans clash or the rows fall short."""
    rows = rows if rows[-1] else rows[:-1]
    cells: list[Cell] = []
    covered: set[tuple[int, int]] = set()
    for row, written in enumerate(rows):
        column, limit = 0, most_columns(len(rows))
        for cell in written:
            while (row, column) in covered:
                column += 1
            if column >= limit:
                cells[-1].text = f"{cells[-1].text} {_cell_text(cell.text)}".strip()
                continue
            cell.column_span = min(cell.column_span, limit - column)
            width = next(
                (n for n in range(cell.column_span) if (row, column + n) in covered), cell.column_span
            )
            height = min(cell.row_span, len(rows) - row)
            covered.update((row + down, column + across) for down in range(height) for across in range(width))
            cells.append(
                Cell(
                    row=row,
                    column=column,
                    row_span=height,
                    column_span=width,
                    header=cell.header,
                    text=_cell_text(cell.text),
                )
            )
    columns = 1 + max((column for _, column in covered), default=-1)
    places = ((row, column) for row in range(len(rows)) for column in range(columns))
    cells += [Cell(row=row, column=column) for row, column in places if (row, column) not in covered]
    return sorted(cells, key=lambda cell: (cell.row, cell.column))


def _cell_text(source: str) -> str:
    text = _STYLED.sub(r"\2", _BREAK.sub(" ", source))
    return plain_line(_ENTITY.sub(lambda entity: html.unescape(entity[0]), text), markdown=True)

"""A document's tables as an Excel workbook, with a sheet for each."""

import io
import math
import re
from functools import cache
from typing import Any

from xlsxwriter import Workbook

from ocrcli.core.document import Cell, DocumentRecord
from ocrcli.core.errors import OutputError
from ocrcli.writers.doubts import doubts_in_brief
from ocrcli.writers.office.numbers import Numbers, numbers_in
from ocrcli.writers.office.text import column_widths, legal, pages_of, width_of
from ocrcli.writers.tables import Table, tables_of
from ocrcli.writers.text import to_text

_TOP = 3  # rows above a table: its caption, its source and an empty one
# Excel's own limits. It counts some characters twice, so a cell is filled only to half of its 32,767.
_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT, _LONGEST_NAME, _TALLEST_ROW = 2**20, 2**14, 16_000, 31, 409
_NOT_IN_A_NAME = re.compile(r"[][:*?/\\'\U00010000-\U0010ffff]")
_NARROWEST, _PADDING, _TEXT_WIDTH = 8, 2, 120  # of a column, in characters
_LINE_HEIGHT = 15  # points
_MOST_FROZEN = 12  # lines, down to the header's last. More would leave little of the screen to scroll
_DOUBTFUL = {"bg_color": "#FFE699"}
_HEADER = {"bold": True, "bg_color": "#EDEDED"}
_CELL = {"border": 1, "border_color": "#BFBFBF", "valign": "top"}


def to_xlsx(document: DocumentRecord) -> bytes:
    file = io.BytesIO()
    # Otherwise the library writes the sheets to temporary files, without the source's permissions.
    with Workbook(file, {"in_memory": True}) as book:
        formats = cache(lambda **properties: book.add_format(properties))
        tables = tables_of(document)
        for number, table in enumerate(tables, start=1):
            name = _NOT_IN_A_NAME.sub(
                " ", legal(f"{number}. {table.caption or f'Table on {pages_of(table)}'}")
            )
            sheet = _Sheet(book.add_worksheet(" ".join(name.split())[:_LONGEST_NAME].strip()), formats)
            sheet.write_table(table, document.source.name)
        if not tables:
            _Sheet(book.add_worksheet("No tables"), formats).write_lines(
                [f"No table was found in {document.source.name}. Its text follows.", "", *_text_of(document)]
            )
        # A table may be missing from such a page, and no other sheet would show that.
        shown = {page for table in tables for page in table.pages}
        if pages := [
            p for p in document.pages if p.status in ("suspect", "failed") and p.number not in shown
        ]:
            _Sheet(book.add_worksheet("Pages to check"), formats).write_lines(
                [f"Page {page.number} {page.status}: {doubts_in_brief(page)}" for page in pages]
            )
    return file.getvalue()


class _Sheet:
    def __init__(self, sheet: Any, formats: Any) -> None:
        self._sheet = sheet
        self._format = formats
        self._widths = [_TEXT_WIDTH]
        self._heights: dict[int, int] = {}  # of each row, in lines
        self._free_columns: dict[int, int] = {}  # of the rows that run past the table

    def write_lines(self, lines: list[str]) -> None:
        for row, line in enumerate(lines):
            self._write_across(row, line)
        self._set_sizes()

    def write_table(self, table: Table, source: str) -> None:
        if len(table.rows) + _TOP > _MOST_ROWS or len(table.rows[0]) > _MOST_COLUMNS:
            raise OutputError(
                f"{source}: The table on {pages_of(table)} is too large for Excel. Give -f csv."
            )
        numbers = numbers_in(table)
        self._widths = [max(width, _NARROWEST) + _PADDING for width in column_widths(table)[1]]
        self._write_across(0, table.caption or "Table", bold=True)
        about = [f"{source}, {pages_of(table)}", *(f"Check {doubt}" for doubt in table.doubts)]
        examples = {reason: table.rows[r][c] for (r, c), reason in reversed(numbers.unclear.items())}
        about += [f"Figures such as {text} are text, because {reason}" for reason, text in examples.items()]
        self._write_across(1, "\n".join(about), **(_DOUBTFUL if about[1:] else {"font_color": "#595959"}))
        for cell in table.cells:
            self._write_cell(cell, table, numbers)
        top_lines = sum(self._heights.get(row, 1) for row in range(_TOP + table.header_rows))
        if table.header_rows and top_lines <= _MOST_FROZEN:
            self._sheet.freeze_panes(_TOP + table.header_rows, 0)
            self._sheet.repeat_rows(_TOP, _TOP + table.header_rows - 1)
        self._set_sizes()

    def _write_cell(self, cell: Cell, table: Table, numbers: Numbers) -> None:
        place, row = (cell.row, cell.column), _TOP + cell.row
        number, doubts = numbers.by_place.get(place), table.cell_doubts.get(place)
        style: dict[str, object] = _CELL | (_HEADER if cell.row < table.header_rows else {})
        if cell.runs and all(run.bold for run in cell.runs if run.text.strip()):
            style |= {"bold": True}
        if doubts:
            style |= _DOUBTFUL
            self._sheet.write_comment(
                row, cell.column, legal("\n".join(doubts))[:_LONGEST_TEXT], {"author": "ocr"}
            )
        if cell.column and (cell.column_span > 1 or cell.row < table.header_rows):
            style |= {"align": "center"}
        elif place in numbers.unclear:
            style |= {"align": "right"}
        if cell.row_span * cell.column_span > 1:
            last = (row + cell.row_span - 1, cell.column + cell.column_span - 1)
            self._sheet.merge_range(row, cell.column, *last, "", self._format(**style))
        if number:
            self._sheet.write_number(
                row, cell.column, number.value, self._format(**style, num_format=number.format)
            )
        else:
            self._write_text(
                cell.model_copy(update={"row": row, "text": table.rows[cell.row][cell.column]}), style
            )

    def _write_across(self, row: int, text: str, **style: object) -> None:
        if (width := len(self._widths)) > 1:
            self._sheet.merge_range(row, 0, row, width - 1, "")
        self._write_text(Cell(row=row, column=0, column_span=width, text=text), style | {"valign": "top"})

    def _write_text(self, cell: Cell, style: dict[str, object]) -> None:
        """Write a cell as text. What does not fit in one goes on in the same row, past the table's edge."""
        text = legal(cell.text)
        first, *rest = [text[at : at + _LONGEST_TEXT] for at in range(0, len(text) or 1, _LONGEST_TEXT)]
        self._put(cell.row, cell.column, first, style)
        for piece in rest:
            column = self._free_columns.get(cell.row, len(self._widths) + 1)
            self._free_columns[cell.row] = column + 1
            self._put(cell.row, column, piece, _DOUBTFUL)
            about = f"This continues the text in column {cell.column + 1}, which is too long for one cell."
            self._sheet.write_comment(cell.row, column, about, {"author": "ocr"})
        room = sum(self._widths[cell.column : cell.column + cell.column_span]) - _PADDING
        lines = sum(math.ceil(width_of(line) / room) for line in first.split("\n"))
        for row in range(cell.row, cell.row + cell.row_span):
            self._heights[row] = max(self._heights.get(row, 1), math.ceil(lines / cell.row_span))

    def _put(self, row: int, column: int, text: str, style: dict[str, Any]) -> None:
        # The prefix keeps it text even when someone edits the cell.
        format = self._format(**style, text_wrap=True, quote_prefix=text.startswith(("=", "+", "-", "@")))
        if not text:
            self._sheet.write_blank(row, column, None, format)
        else:
            self._sheet.write_string(row, column, text, format)

    def _set_sizes(self) -> None:
        for column, width in enumerate(self._widths):
            self._sheet.set_column(column, column, width)
        # Excel fits a row to its text, but not to a merged cell's.
        for row, lines in self._heights.items():
            if lines > 1:
                self._sheet.set_row(row, min(lines * _LINE_HEIGHT, _TALLEST_ROW))
        self._sheet.fit_to_pages(1, 0)


def _text_of(document: DocumentRecord) -> list[str]:
    """Return a line for each block. A receipt or a form has figures that are wanted, though no table."""
    return [*filter(None, to_text(document, page_markers=False).split("\n"))][: _MOST_ROWS - _TOP]

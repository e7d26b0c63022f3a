"""A table in Word, with merged cells, and a header that is repeated on each page."""

from typing import Any

from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.shared import Emu, Pt
from docx.text.paragraph import Paragraph

from ocrcli.core.document import Cell
from ocrcli.writers.office.printed_number import PrintedNumber
from ocrcli.writers.office.text import column_widths
from ocrcli.writers.office.word.inline import write_text
from ocrcli.writers.office.word.template import TABLE_SIZES, WordFile, element
from ocrcli.writers.tables import Place, Table

_MOST_COLUMNS = 63  # Word refuses a file with a wider table, so such a one is written in parts
_CHARACTER = 0.6  # ems: a digit's width, with some to spare
_ROOMY = 1.3  # times a column's wanted width, which it gets if there is room: capitals and bold are wider
_CELL_MARGINS = Pt(11)  # on both sides together
_HEADER_FILL = "EDEDED"


def write_table(file: WordFile, table: Table) -> dict[Place, Paragraph]:
    """Add a table to the file, and return each cell's paragraph."""
    paragraphs: dict[Place, Paragraph] = {}
    least, wanted = column_widths(table)
    for first in range(0, len(least), _MOST_COLUMNS):
        columns = range(len(least))[first : first + _MOST_COLUMNS]
        style, widths = _fitted([least[c] for c in columns], [wanted[c] for c in columns], file.text_width)
        made = file.table(len(table.rows), len(columns))
        made.autofit = False
        for column, width in zip(made._tbl.tblGrid.gridCol_lst, widths, strict=True):
            column.w = Emu(width)
        grid = [row.tc_lst for row in made._tbl.tr_lst]
        for row in made._tbl.tr_lst[: table.header_rows]:
            row.get_or_add_trPr().append(element("w:tblHeader"))
        for row in grid:
            for box, width in zip(row, widths, strict=True):
                box.width, box.p_lst[0].style = Emu(width), file.style_id(style)
        for cell in (cell for cell in table.cells if cell.column in columns):
            box = _merged(grid, cell, cell.column - first, widths)
            paragraphs[cell.row, cell.column] = paragraph = Paragraph(box.p_lst[0], made)
            _write_cell(box, paragraph, cell, table)
    return paragraphs


def _fitted(least: list[int], wanted: list[int], room: int) -> tuple[str, list[int]]:
    """Return the largest style in which no word is broken, and each column's width."""
    for style, size in TABLE_SIZES.items():  # noqa: B007
        narrow, wide = ([n * Pt(size) * _CHARACTER + _CELL_MARGINS for n in own] for own in (least, wanted))
        if sum(narrow) <= room:
            break
    else:
        return style, [int(width * room / sum(narrow)) for width in narrow]
    wide = [_ROOMY * width for width in wide]
    spare = min((room - sum(narrow)) / (sum(wide) - sum(narrow)), 1)
    return style, [int(low + spare * (high - low)) for low, high in zip(narrow, wide, strict=True)]


def _merged(grid: list[list[Any]], cell: Cell, column: int, widths: list[int]) -> Any:
    """Merge the boxes that a cell spans, and return the first. The library's `merge` is far slower."""
    columns = slice(column, column + cell.column_span)
    for down, row in enumerate(grid[cell.row : cell.row + cell.row_span]):
        box, *covered = row[columns]
        if covered:
            box.grid_span, box.width = 1 + len(covered), Emu(sum(widths[columns]))
        for other in covered:
            other.getparent().remove(other)
        if cell.row_span > 1:
            box.vMerge = "continue" if down else "restart"
    return grid[cell.row][column]


def _write_cell(box: Any, paragraph: Paragraph, cell: Cell, table: Table) -> None:
    is_head = cell.row < table.header_rows
    write_text(paragraph, cell.text, cell.runs, is_head)
    if cell.column and (is_head or cell.column_span > 1):
        paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
    elif cell.column and PrintedNumber.parse(table.rows[cell.row][cell.column]):
        paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    if is_head:
        box.get_or_add_tcPr().append(element("w:shd", val="clear", fill=_HEADER_FILL))
        paragraph.paragraph_format.keep_with_next = True
        for run in paragraph.runs:
            run.font.bold = run.font.cs_bold = True

"""Tables in Markdown: pipes where they will do, and HTML where cells span."""

import html
from collections.abc import Callable

import nh3

from ocrcli.document import Cell, grid_size
from ocrcli.writers.escaping import pipe_cell

TABLE_TAGS = {"table", "tbody", "tr", "th", "td"}
TABLE_ATTRIBUTES = {tag: {"rowspan", "colspan"} for tag in ("th", "td")}


def rows_of(cells: list[Cell]) -> list[list[Cell]]:
    rows: list[list[Cell]] = [[] for _ in range(grid_size(cells)[0])]
    for cell in cells:
        rows[cell.row].append(cell)
    return rows


def head_rows(cells: list[Cell]) -> int:
    """The first row, those under it that are all headers, and those that a cell of these reaches into."""
    rows, count = rows_of(cells), 1
    for place, row in enumerate(rows):
        is_marked = (
            place < len(rows) - 1
            and all(cell.header for cell in row if cell.text)
            and any(c.header for c in row)
        )
        if place > count or (place == count and not is_marked):
            break
        count = max(count, place + 1, *(place + cell.row_span for cell in row))
    return count


def table_markdown(cells: list[Cell]) -> str:
    if any(cell.row_span > 1 or cell.column_span > 1 for cell in cells):
        # A model's table has been parsed into cells and is written afresh. The sanitiser makes sure of it.
        written = table_html(cells, lambda text: html.escape(" ".join(text.split()), quote=False))
        return nh3.clean(written, tags=TABLE_TAGS, attributes=TABLE_ATTRIBUTES)

    # A pipe table must have a head, so the first row serves whether or not it was marked as one.
    texts = [[pipe_cell(cell.text) for cell in row] for row in rows_of(cells)]
    # Cells past the width of the head would not be shown.
    texts[0] += [""] * (max(map(len, texts)) - len(texts[0]))
    texts.insert(1, ["---"] * len(texts[0]))
    return "\n".join(f"| {' | '.join(row)} |" for row in texts)


def table_html(cells: list[Cell], as_html: Callable[[str], str]) -> str:
    lines = [f"<tr>{''.join(_html_cell(cell, as_html) for cell in row)}</tr>" for row in rows_of(cells)]
    return "\n".join(["<table>", *lines, "</table>"])


def _html_cell(cell: Cell, as_html: Callable[[str], str]) -> str:
    tag = "th" if cell.header else "td"
    spans = {"rowspan": cell.row_span, "colspan": cell.column_span}
    attributes = "".join(f' {name}="{span}"' for name, span in spans.items() if span > 1)
    return f"<{tag}{attributes}>{as_html(cell.text)}</{tag}>"

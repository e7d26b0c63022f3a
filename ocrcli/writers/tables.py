"""Tables in Markdown: pipes where they will do, and HTML where cells span."""

import html

from ocrcli.document import Cell
from ocrcli.writers.escaping import pipe_cell


def table_markdown(cells: list[Cell]) -> str:
    rows: list[list[Cell]] = [[] for _ in range(max(cell.row + cell.row_span for cell in cells))]
    for cell in cells:
        rows[cell.row].append(cell)
    if any(cell.row_span > 1 or cell.column_span > 1 for cell in cells):
        lines = [f"<tr>{''.join(map(_html_cell, row))}</tr>" for row in rows]
        return "\n".join(["<table>", *lines, "</table>"])

    # A pipe table must have a head, so the first row serves whether or not it was marked as one.
    texts = [[pipe_cell(cell.text) for cell in row] for row in rows]
    texts.insert(1, ["---"] * len(texts[0]))
    return "\n".join(f"| {' | '.join(row)} |" for row in texts)


def _html_cell(cell: Cell) -> str:
    tag = "th" if cell.header else "td"
    spans = {"rowspan": cell.row_span, "colspan": cell.column_span}
    attributes = "".join(f' {name}="{span}"' for name, span in spans.items() if span > 1)
    return f"<{tag}{attributes}>{html.escape(' '.join(cell.text.split()), quote=False)}</{tag}>"

"""Rows of cells between bars: a Markdown table, or PaddleOCR-VL's reading of a chart."""

import re

from ocrcli.document import Cell
from ocrcli.markup.inline import plain_line
from ocrcli.markup.otsl import most_columns

RULE = r"(?=[^\n]*\|)[ |:]*-[- |:]*"
_BAR = re.compile(r"(?<!\\)\|")


def read_rows(text: str, markdown: bool) -> list[Cell]:
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    if len(lines) > 1 and re.fullmatch(RULE, lines[1]) and (markdown or "--" in lines[1]):
        del lines[1]
    rows = [_BAR.split(line, maxsplit=most_columns(len(lines))) for line in lines]
    # A bar at the edge is a border only if every row has it. Otherwise it follows an empty corner.
    if all(not row[0] for row in rows):
        rows = [row[1:] for row in rows]
    if all(len(row) > 1 and not row[-1] for row in rows[:-1] or rows):
        rows = [row if row[-1] else row[:-1] for row in rows]
    width = max(map(len, rows), default=0)
    return [
        Cell(row=row, column=column, header=row == 0, text=plain_line(cell.replace(r"\|", "|"), markdown))
        for row, cells in enumerate(rows)
        for column, cell in enumerate(cells + [""] * (width - len(cells)))
    ]

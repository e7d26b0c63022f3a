"""Tables written as a grid: in OTSL, with a tag for each place, or as rows of cells between bars."""

import re
from collections import Counter
from itertools import product

from ocrcli.core.document import Cell
from ocrcli.readers.markup.inline import plain_line

OTSL_TAG = re.compile(r"<(fcel|ecel|lcel|ucel|xcel|ched|rhed|srow|nl)>")
PIPE_RULE = r"(?=[^\n]*\|)[ |:]*-[- |:]*"  # the line under a Markdown table's head
_BAR = re.compile(r"(?<!\\)\|")
_HEADERS = ("ched", "rhed")
_EMPTY = ("ecel", "")
_MOST_PLACES = 20_000  # far more than a reply has tokens. Only padding to a runaway row comes to this

Place = tuple[str, str]  # tag and text


def parse_otsl(text: str) -> list[Cell]:
    """Return cells that tile a rectangle, in reading order, however ragged or cut off the reply is."""
    grid = _make_rectangular(_split_rows(text))
    cells: list[Cell] = []
    covered: set[tuple[int, int]] = set()

    def continues(row: int, column: int, tags: tuple[str, ...]) -> bool:
        inside = row < len(grid) and column < len(grid[row])
        return inside and grid[row][column][0] in tags and (row, column) not in covered

    for row, places in enumerate(grid):
        for column, (tag, content) in enumerate(places):
            if (row, column) in covered:
                continue
            cell = Cell(row=row, column=column, header=tag in _HEADERS, text=content)
            while continues(row, column + cell.column_span, ("lcel", "xcel")):
                cell.column_span += 1
            while continues(below := row + cell.row_span, column, ("ucel", "xcel")) and all(
                continues(below, column + n, ("ucel", "xcel", "lcel")) for n in range(cell.column_span)
            ):
                cell.row_span += 1
            covered |= places_of(cell)
            cells.append(cell)
    return cells


def places_of(cell: Cell) -> set[tuple[int, int]]:
    """Return the row and column of each place in the grid that a cell covers."""
    rows = range(cell.row, cell.row + cell.row_span)
    return set(product(rows, range(cell.column, cell.column + cell.column_span)))


def most_columns(rows: int) -> int:
    """Return how many columns a table of so many rows may have. The rest goes into a row's last cell."""
    return max(_MOST_PLACES // max(rows, 1), 1)


def _split_rows(text: str) -> list[list[Place]]:
    rows: list[list[Place]] = [[]]
    parts = ["nl", *OTSL_TAG.split(text)]
    for tag, content in zip(parts[::2], parts[1::2], strict=True):
        content = " ".join(content.split())
        if tag == "nl":
            rows.append([])
        # Text is kept wherever it stands, even after a tag that should have none.
        if content:
            rows[-1].append((tag if tag in _HEADERS else "fcel", content))
        elif tag != "nl":
            rows[-1].append((tag, ""))
    return [row for row in rows if row]


def _make_rectangular(rows: list[list[Place]]) -> list[list[Place]]:
    """Pad or cut the rows to the width that changes the fewest places, but cut no text."""
    last = most_columns(len(rows)) - 1
    for row in rows:
        if overflow := " ".join(text for _, text in row[last:] if text):
            row[last:] = [("fcel", overflow)]
        del row[last + 1 :]
    needed = max((column + 1 for row in rows for column, (_, text) in enumerate(row) if text), default=1)
    lengths = Counter(map(len, rows))
    width = min(
        sorted({needed, *(length for length in lengths if length > needed)}),
        key=lambda width: sum(abs(length - width) * count for length, count in lengths.items()),
    )
    return [(row + [_EMPTY] * width)[:width] for row in rows]


def parse_pipes(text: str, markdown: bool) -> list[Cell]:
    """Return the cells of a Markdown table, or of PaddleOCR-VL's reading of a chart."""
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    if len(lines) > 1 and re.fullmatch(PIPE_RULE, lines[1]) and (markdown or "--" in lines[1]):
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

"""OTSL tables: a tag for each place in the grid, and `<nl>` after each row."""

import re
from collections import Counter

from ocrcli.document import Cell, grid_size

TAG = re.compile(r"<(fcel|ecel|lcel|ucel|xcel|ched|rhed|srow|nl)>")
_HEADERS = ("ched", "rhed")
_EMPTY = ("ecel", "")
# Far more places than a reply has tokens for. Only padding to a runaway row comes to this.
_MOST_PLACES = 20_000

Place = tuple[str, str]  # tag and text


def parse_cells(text: str) -> list[Cell]:
    """Cells that tile a rectangle, in reading order, however ragged or cut off the reply is."""
    grid = _square_off(_split_rows(text))
    cells: list[Cell] = []
    covered: set[tuple[int, int]] = set()

    def continues(row: int, column: int, tags: tuple[str, ...]) -> bool:
        inside = row < len(grid) and column < len(grid[row])
        return inside and grid[row][column][0] in tags and (row, column) not in covered

    for row, places in enumerate(grid):
        for column, (tag, content) in enumerate(places):
            if (row, column) in covered:
                continue
            width = height = 1
            while continues(row, column + width, ("lcel", "xcel")):
                width += 1
            while continues(row + height, column, ("ucel", "xcel")) and all(
                continues(row + height, column + across, ("ucel", "xcel", "lcel"))
                for across in range(1, width)
            ):
                height += 1
            covered.update((row + down, column + across) for down in range(height) for across in range(width))
            cells.append(
                Cell(
                    row=row,
                    column=column,
                    row_span=height,
                    column_span=width,
                    header=tag in _HEADERS,
                    text=content,
                )
            )
    return cells


def plain_text(cells: list[Cell]) -> str:
    """A line a row and a tab between columns. A spanning cell's text stands in its first place."""
    rows, columns = grid_size(cells)
    grid = [[""] * columns for _ in range(rows)]
    for cell in cells:
        grid[cell.row][cell.column] = cell.text
    return "\n".join("\t".join(row) for row in grid)


def most_columns(rows: int) -> int:
    """What lies beyond goes into a row's last cell."""
    return max(_MOST_PLACES // max(rows, 1), 1)


def _split_rows(text: str) -> list[list[Place]]:
    rows: list[list[Place]] = [[]]
    parts = ["nl", *TAG.split(text)]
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


def _square_off(rows: list[list[Place]]) -> list[list[Place]]:
    """Pad or cut to the width that changes the fewest places, but cut no text."""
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

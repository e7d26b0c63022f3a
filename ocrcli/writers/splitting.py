"""Cuts a block whose Markdown is too long for one chunk."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from ocrcli.document import Block, Cell
from ocrcli.writers.markdown import block_markdown, is_item
from ocrcli.writers.tables import head_rows, rows_of

# From the best place for a cut to the worst.
_CUTS = (r"\n", r"(?<=[.!?])\s+|(?<=[\u3002\uff01\uff1f])", r"\s+")


class Piece(NamedTuple):
    text: str
    start: int  # characters of the block, or rows of a table
    end: int


def pieces_of(block: Block, limit: int) -> Iterator[Piece]:
    return _table_pieces(block, block.cells, limit) if block.cells else _text_pieces(block, limit)


def _text_pieces(block: Block, limit: int) -> Iterator[Piece]:
    content, start = block.content, 0
    block = block.model_copy(update={"image": None, "language": None})

    def written(end: int) -> str:
        return block_markdown(block.model_copy(update={"content": content[start:end].strip("\n")}))

    while start < len(content):
        ends = range(start + 1, min(start + limit, len(content)) + 1)
        end = ends[max(bisect_right(ends, limit, key=lambda end: len(written(end))) - 1, 0)]
        if end < len(content):
            found = ([*re.compile(cut).finditer(content, (start + end) // 2 + 1, end)] for cut in _CUTS)
            end = next((cuts[-1].end() for cuts in found if cuts), end)
        while len(written(end)) > limit and end > start + 1:  # a cut can add escapes
            end -= 1
        yield Piece(written(end), start, end)
        start = end
        if is_item(block):
            block.type = "text"


def _table_pieces(table: Block, cells: list[Cell], limit: int) -> Iterator[Piece]:
    """Each has the head. A cell that spans rows below it is repeated in each, so that any cut will do."""
    depth = head_rows(cells)
    head = [cell for cell in cells if cell.row < depth]
    spread = [
        cell.model_copy(update={"row": cell.row + down, "row_span": 1})
        for cell in cells
        if cell.row >= depth
        for down in range(cell.row_span)
    ]
    rows = rows_of(sorted(head + spread, key=lambda cell: (cell.row, cell.column)))
    start = depth

    def written(end: int) -> str:
        body = [
            cell.model_copy(update={"row": cell.row - start + depth})
            for row in rows[start:end]
            for cell in row
        ]
        return block_markdown(table.model_copy(update={"cells": head + body}))

    def as_prose(lines: list[str], first: int) -> Iterator[Piece]:
        block = Block(type="text", bbox=table.bbox, content="; ".join(filter(None, lines)))
        return (Piece(piece.text, first, first + 1) for piece in _text_pieces(block, limit))

    if start == len(rows) or len(written(start + 1)) > limit:
        yield from as_prose([cell.text for cell in head], 0)
    while start < len(rows):
        reach = 8
        while start + reach < len(rows) and len(written(start + reach)) <= limit:
            reach *= 2
        ends = range(start + 1, min(start + reach, len(rows)) + 1)
        if count := bisect_right(ends, limit, key=lambda end: len(written(end))):
            yield Piece(written(start + count), start, start + count)
        else:  # one row is too long, so each of its cells is named instead
            yield from as_prose([_named(cell, head) for cell in rows[start] if cell.text], start)
        start += count or 1


def _named(cell: Cell, head: list[Cell]) -> str:
    over = (h.text for h in head if h.column <= cell.column < h.column + h.column_span and h.text)
    return f"{' '.join(over)}: {cell.text}".removeprefix(": ")

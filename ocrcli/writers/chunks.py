"""A document as JSON lines for a search index: cut at headings, and between blocks under a size limit."""

import json
import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from ocrcli.core.document import Block, Cell, DocumentRecord, head_rows, rows_of
from ocrcli.core.runs import joined_runs, runs_of, styles_of
from ocrcli.pipeline.assemble.captions import FLOATS
from ocrcli.pipeline.assemble.passages import Part, Passage, passages_by_page
from ocrcli.writers.inline.plain import plain_block, with_unicode_scripts
from ocrcli.writers.markdown import block_markdown, is_item, list_items

_HEADINGS = ("title", "heading")
_LONGEST_LEAD = 0.5  # of a chunk. A split block leaves room for its headings or caption if they take less
_LONGEST_TARGET = 0.5  # of a chunk
_FIRST_WINDOW = 8  # rows. It is doubled until too long, so that a huge table is never rendered whole
# Where to cut a long block, best first: at a line, a sentence or a word.
_CUTS = (r"\n", r"(?<=[.!?])\s+|(?<=[\u3002\uff01\uff1f])", r"\s+")


class _Chunk(NamedTuple):
    text: str
    types: tuple[str, str]  # of its first block and its last
    headings: tuple[str, ...]
    parts: tuple[Part, ...]


def to_chunks(document: DocumentRecord, limit: int) -> str:
    passages = [passage for _, passages in passages_by_page(document) for passage in passages]
    units = _packed(_block_chunks(passages, limit), limit, _belong_together)
    chunks = _packed(units, limit, lambda _, later: later.types[0] not in _HEADINGS)
    # A page that failed has no chunk of its own, so the chunk before it lists it as suspect.
    suspect_pages = [page.number for page in document.pages if page.warnings]
    starts = [0, *(chunk.parts[0].page.number for chunk in chunks[1:]), math.inf]
    lines = []
    for index, chunk in enumerate(chunks):
        end = max(starts[index + 1], *(part.page.number + 1 for part in chunk.parts))
        suspect = suspect_pages[bisect_left(suspect_pages, starts[index]) : bisect_left(suspect_pages, end)]
        # Escaped, because some readers of JSON lines also break at Unicode's own line separators.
        lines.append(json.dumps(_record(document, index, chunk) | {"suspect_pages": suspect}) + "\n")
    return "".join(lines)


def _block_chunks(passages: list[Passage], limit: int) -> Iterator[_Chunk]:
    """Yield a chunk for each block, or several for a block that is over the limit."""
    path: list[tuple[int, str]] = []
    lead = 0  # the length of the headings and captions just before
    for passage, text in _with_markdown(passages):
        block = passage.block
        if block.type in _HEADINGS:
            level = (block.level or 1) if block.type == "heading" else 0
            path = [
                *(outer for outer in path if outer[0] < level),
                (level, with_unicode_scripts(plain_block(block))),
            ]
        types, headings = (block.type, block.type), tuple(title for _, title in path)
        if len(text) <= limit:
            yield _Chunk(text, types, headings, tuple(passage.parts))
        else:
            room = limit - lead if lead < _LONGEST_LEAD * limit else limit
            pieces = _table_pieces(block, block.cells, room) if block.cells else _text_pieces(block, room)
            for piece in pieces:
                ends = [part.start for part in passage.parts[1:]] + [piece.end]
                spans = zip(passage.parts, ends, strict=True)
                parts = tuple(part for part, end in spans if part.start < piece.end and end > piece.start)
                yield _Chunk(piece.text, types, headings, parts)
        lead = lead + len(text) + 2 if block.type in (*_HEADINGS, "caption") else 0


def _with_markdown(passages: list[Passage]) -> Iterator[tuple[Passage, str]]:
    for is_list, group in groupby(passages, key=lambda passage: is_item(passage.block)):
        run = [*group]
        blocks = [passage.block for passage in run]
        texts = list_items(blocks) if is_list else map(block_markdown, blocks)
        yield from ((passage, text) for passage, text in zip(run, texts, strict=True) if text)


def _belong_together(earlier: _Chunk, later: _Chunk) -> bool:
    """Return whether the two are a heading and what follows it, or a figure or table and its caption."""
    last, first = earlier.types[1], later.types[0]
    if first in _HEADINGS:
        return last in _HEADINGS and later.headings[:-1] == earlier.headings
    if last == "caption":
        return first in FLOATS and earlier.types[0] not in FLOATS
    return last in _HEADINGS or (last in FLOATS and first == "caption" and earlier.types[0] != "caption")


def _packed(chunks: Iterable[_Chunk], limit: int, may_join: Callable[[_Chunk, _Chunk], bool]) -> list[_Chunk]:
    """Join neighbouring chunks while `may_join` allows it and the text stays within the limit."""
    packed: list[_Chunk] = []
    for later in chunks:
        if packed and may_join(earlier := packed[-1], later):
            separator = "\n" if earlier.types[1] == later.types[0] == "list_item" else "\n\n"
            if len(text := earlier.text + separator + later.text) <= limit:
                types = (earlier.types[0], later.types[1])
                packed[-1] = _Chunk(text, types, later.headings, earlier.parts + later.parts)
                continue
        packed.append(later)
    return packed


def _record(document: DocumentRecord, index: int, chunk: _Chunk) -> dict[str, object]:
    boxes = dict.fromkeys((part.page.number, part.bbox) for part in chunk.parts)
    return {
        "id": f"{document.source.sha256[:16]}-{index}",
        "source": document.source.name,
        "headings": chunk.headings,
        # An item that begins a chunk has no list above it, and its indent would make it code.
        "text": chunk.text.lstrip(),
        "pages": sorted({page for page, _ in boxes}),
        "boxes": [{"page": page, "bbox": bbox} for page, bbox in boxes],
    }


class _Piece(NamedTuple):
    text: str
    start: int  # characters of the block, or rows of a table
    end: int


def _text_pieces(block: Block, limit: int) -> Iterator[_Piece]:
    content, start = block.content, 0
    block = block.model_copy(update={"image": None, "language": None})

    # A target cannot be cut, so one that leaves little room for its words is dropped.
    styles = styles_of(content, block.runs)
    styles = [
        s._replace(link=None) if s.link and len(s.link) > _LONGEST_TARGET * limit else s for s in styles
    ]

    def markdown(end: int) -> str:
        text = content[start:end]
        runs = block.runs and runs_of(text, styles[start:end])
        return block_markdown(block.model_copy(update={"content": text.strip("\n"), "runs": runs}))

    while start < len(content):
        ends = range(start + 1, min(start + limit, len(content)) + 1)
        end = ends[max(bisect_right(ends, limit, key=lambda end: len(markdown(end))) - 1, 0)]
        if end < len(content):
            found = ([*re.compile(cut).finditer(content, (start + end) // 2 + 1, end)] for cut in _CUTS)
            end = next((cuts[-1].end() for cuts in found if cuts), end)
        while len(markdown(end)) > limit and end > start + 1:  # a cut can add escapes
            end -= 1
        yield _Piece(markdown(end), start, end)
        start = end
        if is_item(block):
            block.type = "text"


def _table_pieces(table: Block, cells: list[Cell], limit: int) -> Iterator[_Piece]:
    """Split a table between rows. Each piece repeats the header, and any cell that spans the cut."""
    depth = head_rows(cells)
    head = [cell for cell in cells if cell.row < depth]
    body_cells = [
        cell.model_copy(update={"row": cell.row + down, "row_span": 1})
        for cell in cells
        if cell.row >= depth
        for down in range(cell.row_span)
    ]
    rows = rows_of(sorted(head + body_cells, key=lambda cell: (cell.row, cell.column)))
    start = depth

    def markdown(end: int) -> str:
        chosen = (cell for row in rows[start:end] for cell in row)
        body = [cell.model_copy(update={"row": cell.row - start + depth}) for cell in chosen]
        return block_markdown(table.model_copy(update={"cells": head + body}))

    def as_text(lines: list[Cell], first: int) -> Iterator[_Piece]:
        whole = _joined(lines, "; ")
        block = Block(type="text", bbox=table.bbox, content=whole.text, runs=whole.runs)
        return (_Piece(piece.text, first, first + 1) for piece in _text_pieces(block, limit))

    if start == len(rows) or len(markdown(start + 1)) > limit:
        yield from as_text(head, 0)
    while start < len(rows):
        window = _FIRST_WINDOW
        while start + window < len(rows) and len(markdown(start + window)) <= limit:
            window *= 2
        ends = range(start + 1, min(start + window, len(rows)) + 1)
        if count := bisect_right(ends, limit, key=lambda end: len(markdown(end))):
            yield _Piece(markdown(start + count), start, start + count)
        else:  # one row is too long, so it becomes text, with each cell after its column's header
            yield from as_text([_labelled(cell, head) for cell in rows[start] if cell.text], start)
        start += count or 1


def _labelled(cell: Cell, head: list[Cell]) -> Cell:
    over = [h for h in head if h.column <= cell.column < h.column + h.column_span]
    return _joined([_joined(over, " "), cell], ": ")


def _joined(cells: list[Cell], separator: str) -> Cell:
    parts = [(cell.text, cell.runs) for cell in cells if cell.text]
    return Cell(
        row=0, column=0, text=separator.join(text for text, _ in parts), runs=joined_runs(parts, separator)
    )

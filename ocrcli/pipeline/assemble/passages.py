"""Gives the writers a document's text: split paragraphs and tables as one, and no headers or footers."""

from dataclasses import dataclass
from typing import NamedTuple

from ocrcli.core.document import MARGIN_TYPES, Block, DocumentRecord, Page, grid_size, table_text
from ocrcli.core.geometry import Box
from ocrcli.core.runs import joined_runs
from ocrcli.core.spellings import Spellings
from ocrcli.core.text import join_two
from ocrcli.pipeline.assemble.running_heads import body_of


class Part(NamedTuple):
    """Where one part of a passage is printed."""

    page: Page
    bbox: Box
    start: int  # its first character in the passage, or its first row in a table


@dataclass
class Passage:
    """A whole block, which may be printed in parts over several columns or pages."""

    block: Block
    parts: list[Part]
    rows: int = 0  # of a table


def passages_by_page(document: DocumentRecord) -> list[tuple[Page, list[Passage]]]:
    """Return each page, with the passages that begin on it."""
    spellings = Spellings(block.content for page in document.pages for block in page.blocks)
    latest: dict[str, Passage] = {}  # of each type
    pages: list[tuple[Page, list[Passage]]] = [(page, []) for page in document.pages]
    for page, passages in pages:
        may_go_on = {*map(id, body_of(page))}
        for block in (block for block in page.blocks if block.type not in MARGIN_TYPES):
            whole = latest.get(block.type)
            # The page that held its beginning may have been left out.
            if block.continues and whole and page.number - whole.parts[-1].page.number <= 1:
                whole.parts.append(Part(page, block.bbox, _extend(whole, block, spellings)))
            else:
                copy = block.model_copy(update={"cells": block.cells and [*block.cells]})
                passages.append(Passage(copy, [Part(page, block.bbox, 0)], grid_size(block.cells or [])[0]))
                if id(block) in may_go_on:
                    latest[block.type] = passages[-1]
    for passage in (passage for _, passages in pages for passage in passages):
        if passage.block.cells and passage.parts[1:]:
            passage.block.content = table_text(passage.block.cells)
    return pages


def _extend(passage: Passage, part: Block, spellings: Spellings) -> int:
    """Append a block to a passage, and return the character or row at which it begins there."""
    whole = passage.block
    if whole.cells and part.cells:
        start, skipped = passage.rows, part.repeated_rows or 0
        for cell in part.cells:
            if cell.row >= skipped:
                moved = {"row": start + cell.row - skipped, "header": cell.header and cell.row > 0}
                whole.cells.append(cell.model_copy(update=moved))
        passage.rows += max(grid_size(part.cells)[0] - skipped, 0)
        return start
    whole.runs = joined_runs([(whole.content, whole.runs), (part.content, part.runs)])
    whole.content = join_two(whole.content, part.content, spellings)
    return len(whole.content) - len(part.content)

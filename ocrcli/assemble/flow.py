"""A document as it is read: the parts of a paragraph or a table as one, without headers and footers."""

from dataclasses import dataclass
from typing import NamedTuple

from ocrcli.assemble.furniture import body_of
from ocrcli.assemble.hyphens import Words
from ocrcli.checks.margins import FURNITURE
from ocrcli.document import Block, Box, Document, Page, grid_size
from ocrcli.markup.otsl import plain_text


class Part(NamedTuple):
    page: Page
    bbox: Box
    start: int  # in the whole: a character, or a table's row


@dataclass
class Passage:
    block: Block
    parts: list[Part]
    rows: int = 0  # of a table


def flow(document: Document) -> list[tuple[Page, list[Passage]]]:
    """Each page, with the passages that begin on it."""
    words = Words(document.pages)
    latest: dict[str, Passage] = {}  # of each type
    pages: list[tuple[Page, list[Passage]]] = [(page, []) for page in document.pages]
    for page, passages in pages:
        may_go_on = {*map(id, body_of(page))}
        for block in (block for block in page.blocks if block.type not in FURNITURE):
            whole = latest.get(block.type)
            # The page that held its beginning may have been left out.
            if block.continues and whole and page.number - whole.parts[-1].page.number <= 1:
                whole.parts.append(Part(page, block.bbox, _extend(whole, block, words)))
            else:
                copy = block.model_copy(update={"cells": block.cells and [*block.cells]})
                passages.append(Passage(copy, [Part(page, block.bbox, 0)], grid_size(block.cells or [])[0]))
                if id(block) in may_go_on:
                    latest[block.type] = passages[-1]
    for passage in (passage for _, passages in pages for passage in passages):
        if passage.block.cells and passage.parts[1:]:
            passage.block.content = plain_text(passage.block.cells)
    return pages


def _extend(passage: Passage, part: Block, words: Words) -> int:
    """Returns where the part begins."""
    whole = passage.block
    if whole.cells and part.cells:
        start, skipped = passage.rows, part.repeated_rows or 0
        moved = (
            cell.model_copy(
                update={"row": start + cell.row - skipped, "header": cell.header and cell.row > 0}
            )
            for cell in part.cells
            if cell.row >= skipped
        )
        whole.cells += moved
        passage.rows += max(grid_size(part.cells)[0] - skipped, 0)
        return start
    whole.content = words.joined(whole.content, part.content)
    return len(whole.content) - len(part.content)

"""Gives the writers a document's text: split paragraphs and tables as one, and no headers or footers."""

from dataclasses import dataclass
from functools import reduce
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
    block: Block  # as it stands on its page


@dataclass
class Passage:
    """A whole block, which may be printed in parts over several columns or pages."""

    block: Block
    parts: list[Part]
    rows: int = 0  # of a table


def passages_by_page(document: DocumentRecord) -> list[tuple[Page, list[Passage]]]:
    """Return each page, with the passages that begin on it."""
    wholes = _wholes(document.pages)
    # Joined without spellings, the words broken between parts show whether the document hyphenates.
    spellings = Spellings(reduce(join_two, (block.content for _, block in whole)) for whole in wholes)
    passages: dict[int, list[Passage]] = {id(page): [] for page in document.pages}
    for (first_page, first), *rest in wholes:
        copy = first.model_copy(update={"cells": first.cells and [*first.cells]})
        passage = Passage(copy, [Part(first_page, first.bbox, 0, first)], grid_size(first.cells or [])[0])
        passage.parts += [Part(page, b.bbox, _extend(passage, b, spellings), b) for page, b in rest]
        if copy.cells and rest:
            copy.content = table_text(copy.cells)
        passages[id(first_page)].append(passage)
    return [(page, passages[id(page)]) for page in document.pages]


def _wholes(pages: list[Page]) -> list[list[tuple[Page, Block]]]:
    """Return the parts of each passage, with their pages."""
    wholes: list[list[tuple[Page, Block]]] = []
    latest: dict[str, list[tuple[Page, Block]]] = {}  # of each type
    for page in pages:
        may_go_on = {*map(id, body_of(page))}
        for block in (block for block in page.blocks if block.type not in MARGIN_TYPES):
            whole = latest.get(block.type)
            # The page that held its beginning may have been left out.
            if block.continues and whole and page.number - whole[-1][0].number <= 1:
                whole.append((page, block))
            else:
                wholes.append([(page, block)])
                if id(block) in may_go_on:
                    latest[block.type] = wholes[-1]
    return wholes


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

"""A document's tables as values: each joined across its pages, with its caption and its doubts."""

from dataclasses import dataclass, field
from itertools import product, takewhile

from ocrcli.core.document import Block, Cell, DocumentRecord, Doubt, Page, grid_size, head_rows
from ocrcli.pipeline.assemble.captions import owner_of
from ocrcli.pipeline.assemble.passages import Part, Passage, passages_by_page
from ocrcli.writers.doubt_places import doubted_blocks, doubted_word
from ocrcli.writers.doubts import doubts_on
from ocrcli.writers.inline.plain import plain_line

Place = tuple[int, int]  # a row and a column, from 0


@dataclass(frozen=True)
class Table:
    """A table, joined across its pages."""

    caption: str | None  # or else the heading just above it
    pages: list[int]
    rows: list[list[str]]  # all of one length. A cell that spans several places has its text in the first
    header_rows: int  # how many of the rows are its header
    cells: list[Cell] = field(repr=False)  # with their spans and styles
    doubts: list[str]  # about the whole table, or a place in it that is not known
    cell_doubts: dict[Place, list[str]]


def tables_of(document: DocumentRecord) -> list[Table]:
    passages = (passage for _, passages in passages_by_page(document) for passage in passages)
    return [table_of(passage) for passage in passages if is_table(passage.block)]


def is_table(block: Block) -> bool:
    return block.type == "table" and bool(block.cells or block.content.strip())


def table_of(passage: Passage) -> Table:
    cells = _without_overlaps(passage.block.cells or _cells_of(passage.block.content))
    height, width = grid_size(cells)
    rows = [[""] * width for _ in range(height)]
    for cell in cells:
        rows[cell.row][cell.column] = plain_line(cell.text, cell.runs)
    caption = _caption(passage.parts[0]) or _caption(passage.parts[-1]) or _heading(passage.parts[0])
    pages = sorted({part.page.number for part in passage.parts})
    header_rows = head_rows(cells) if any(cell.header for cell in cells if not cell.row) else 0
    return Table(caption, pages, rows, header_rows, cells, *_doubts(passage.parts, cells))


def _cells_of(content: str) -> list[Cell]:
    """Return the cells of a table that has only its text, as one in an edited result may."""
    rows = enumerate(line.split("\t") for line in content.split("\n"))
    return [Cell(row=r, column=c, text=text) for r, row in rows for c, text in enumerate(row)]


def _without_overlaps(cells: list[Cell]) -> list[Cell]:
    """Return the cells in order, with none hidden by another. A model's table may have such spans."""
    by_place: dict[Place, Cell] = {}
    for cell in sorted(cells, key=lambda cell: (cell.row, cell.column)):
        if earlier := by_place.get((cell.row, cell.column)):
            cell = earlier.model_copy(update={"text": f"{earlier.text} {cell.text}".strip()})
        by_place[cell.row, cell.column] = cell
    taken = set(by_place)
    for (row, column), cell in by_place.items():
        _, *covered = product(range(row, row + cell.row_span), range(column, column + cell.column_span))
        if taken.isdisjoint(covered):
            taken.update(covered)
        else:
            by_place[row, column] = cell.model_copy(update={"row_span": 1, "column_span": 1})
    return [*by_place.values()]


def _doubts(parts: list[Part], cells: list[Cell]) -> tuple[list[str], dict[Place, list[str]]]:
    general: list[str] = []
    by_place: dict[Place, list[str]] = {}
    known = {(cell.row, cell.column) for cell in cells}
    for part in parts:
        for doubt in doubts_on(part.page):
            if doubt.bbox and place_on_page(part) not in doubted_blocks(part.page, doubt):
                continue
            if not (places := known & {_joined_place(cell, part) for cell in _doubted_cells(part, doubt)}):
                general.append(f"page {part.page.number}: {doubt.reason}")
            for place in sorted(places):
                by_place.setdefault(place, []).append(doubt.reason)
    return [*dict.fromkeys(general)], by_place


def _doubted_cells(part: Part, doubt: Doubt) -> list[Cell]:
    """Return the cell that has a doubt's word, or all that have it if it is not sure which is meant."""
    cells, word = part.block.cells or [], doubted_word(part.page, doubt)
    if word and word.cell is not None and word.block == place_on_page(part):
        return [cells[word.cell]]
    return [cell for cell in cells if doubt.text and f" {doubt.text} " in f" {cell.text} "]


def _joined_place(cell: Cell, part: Part) -> Place:
    """Return where a part's cell is in the whole table. A repeated header is the one at the top."""
    repeated = (part.block.repeated_rows or 0) if part.start else 0
    return cell.row if cell.row < repeated else part.start + cell.row - repeated, cell.column


def _caption(part: Part) -> str | None:
    """Return the captions that stand just before a part of a table, or else those just after it."""
    page, place = part.page, place_on_page(part)
    for side, order in ((page.blocks[:place][::-1], -1), (page.blocks[place + 1 :], 1)):
        captions = [*takewhile(lambda block: _is_caption_of(block, part.block, page), side)]
        if captions:
            return " ".join(plain_line(block.content, block.runs) for block in captions[::order])
    return None


def _is_caption_of(block: Block, table: Block, page: Page) -> bool:
    # A model that gives no boxes gives every block the whole page.
    return block.type == "caption" and (block.bbox == table.bbox or owner_of(block, page) in (table, None))


def _heading(part: Part) -> str | None:
    before = part.page.blocks[: place_on_page(part)][-1:]
    return next((plain_line(b.content, b.runs) for b in before if b.type in ("title", "heading")), None)


def place_on_page(part: Part) -> int:
    """Return the number of a part's block among its page's."""
    return next(place for place, block in enumerate(part.page.blocks) if block is part.block)

"""Where the review page shows each doubt among a page's blocks, and the data that its script is given."""

from collections import defaultdict
from typing import NamedTuple

from ocrcli.core.document import Doubt, Page, grid_size
from ocrcli.writers.doubt_places import doubted_blocks, doubted_word
from ocrcli.writers.doubts import doubts_on
from ocrcli.writers.review.scans import Scan


class Place(NamedTuple):
    """The text that a doubt is about."""

    blocks: list[int]
    cell: int | None = None  # of the one block: the word's, or else the nearest
    start: int | None = None  # of the word


class PageMarks:
    """A page's doubts by their numbers: those shown `inside` each block, and those `before` each."""

    def __init__(self, page: Page) -> None:
        doubts = doubts_on(page)
        if not doubts and page.status in ("suspect", "failed"):  # as in a result that was edited by hand
            doubts = [Doubt(reason=f"the page is {page.status}")]
        self.page = page.model_copy(update={"doubts": doubts, "warnings": [*map(str, doubts)]})
        self._places = [_place(page, doubt) for doubt in doubts]
        self.doubted = {number for place in self._places for number in place.blocks}
        self.inside: defaultdict[int, list[int]] = defaultdict(list)
        self.before: defaultdict[int, list[int]] = defaultdict(list)
        for number, place in sorted(enumerate(self._places), key=lambda p: (p[1].cell or 0, p[1].start or 0)):
            if len(place.blocks) == 1:
                self.inside[place.blocks[0]].append(number)
            else:
                self.before[place.blocks[0] if place.blocks else _next_block(page, doubts[number])].append(
                    number
                )

    def data(self, scan: Scan) -> dict[str, object]:
        page = self.page.model_dump(mode="json", exclude_none=True)
        places, patches = ([each._asdict() for each in own] for own in (self._places, scan.patches))
        return {"page": page, "places": places, "patches": patches}


def _place(page: Page, doubt: Doubt) -> Place:
    if word := doubted_word(page, doubt):
        return Place([word.block], word.cell, word.start)
    blocks = doubted_blocks(page, doubt)
    return Place(blocks, _nearest_cell(page, doubt, blocks[0]) if len(blocks) == 1 else None)


def _nearest_cell(page: Page, doubt: Doubt, number: int) -> int | None:
    """Return the cell at a doubt's corner if the table's rows and columns were even. Cells have no boxes."""
    block = page.blocks[number]
    if not (block.cells and doubt.bbox):
        return None
    cells, (left, top, right, bottom), (rows, columns) = block.cells, block.bbox, grid_size(block.cells)
    row = rows * (doubt.bbox[1] - top) / (bottom - top or 1)
    column = columns * (doubt.bbox[0] - left) / (right - left or 1)
    return min(range(len(cells)), key=lambda n: abs(cells[n].row - row) + abs(cells[n].column - column))


def _next_block(page: Page, doubt: Doubt) -> int:
    """Return the block before which unread writing belongs: the one after the last above it in its column."""
    if not doubt.bbox:
        return 0
    left, top, right, bottom = doubt.bbox
    above = [(n, block.bbox) for n, block in enumerate(page.blocks, 1) if block.bbox[1] < (top + bottom) / 2]
    in_column = [(n, box) for n, box in above if box[0] < right and box[2] > left]
    return max((n for n, _ in in_column or above), default=0)

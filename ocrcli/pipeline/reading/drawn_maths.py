"""Reads each expression that a paragraph draws as shapes from a crop of its own.

That is quicker than reading the paragraph, and gives LaTeX, where a model reading prose drops roots and bars.
"""

from collections.abc import Sequence

from ocrcli.core.document import Block
from ocrcli.core.geometry import grown, intersection, share_inside
from ocrcli.core.words import DRAWN_MATHS, GAP, Word
from ocrcli.layout.regions import Region
from ocrcli.pipeline.reading.context import PageContext
from ocrcli.pipeline.reading.from_model import read_regions
from ocrcli.pipeline.reading.queries import Steps

_PADDING = (0.1, 0.2)  # ems, across and down. A root or a script stands out of its line


def drawn_expressions(context: PageContext, region: Region) -> list[Word]:
    """Return the placeholders of a paragraph's drawn mathematics, in order, if those are all its gaps."""
    if region.needs_model != DRAWN_MATHS or any(block.cells for block in region.blocks):
        return []
    words = (word for line in context.draft_lines for word in line.words if word.bad_encoding == DRAWN_MATHS)
    own = [word for word in words if share_inside(word.box, region.box) > 1 / 2]
    is_all = len(own) == sum(block.content.count(GAP) for block in region.blocks)
    return sorted(own, key=lambda word: (round(word.baseline), word.box[0])) if is_all else []


def with_expressions(context: PageContext, blocks: Sequence[Block], words: list[Word]) -> Steps[list[Block]]:
    """Return copies of the blocks, with the model's LaTeX in each gap that it could read."""
    page = (0, 0, *context.sheet.image.size)
    boxes = [intersection(grown(word.box, *(word.size * side for side in _PADDING)), page) for word in words]
    readings = yield from read_regions(context, [Region("inline_formula", box) for box in boxes])
    texts = (
        f"${r.blocks[0].content}$"
        if len(r.blocks) == 1 and r.blocks[0].content and not r.reply_problem
        else GAP
        for r in readings.values()
    )
    filled = [block.model_copy(deep=True) for block in blocks]
    for block in filled:
        first, *rest = block.content.split(GAP)
        block.content = first + "".join(next(texts) + part for part in rest)
    return filled

"""Turns the blocks that a model read from each region's crop into the blocks of the page."""

import re

from ocrcli.core.document import MARGIN_TYPES, Block
from ocrcli.core.geometry import Size, area, intersection, union
from ocrcli.layout.margins import in_margin
from ocrcli.layout.regions import Region
from ocrcli.readers.markup.labels import apply_label

_EQUATION_NUMBER = re.compile(r"\$?\(\s*([A-Za-z0-9.'-]+)\s*\)\$?")


def region_blocks(region: Region, read: list[Block], page_size: Size) -> list[Block]:
    """Return a region's blocks, given those that were `read` from its crop, in the same units."""
    box = region.box
    kind = region.block_type
    if region.label == "number" and box[3] < page_size[1] / 2:
        kind = "header"
    if region.is_picture:
        # A logo may be a header or a footer, but only in a margin.
        kind = kind if in_margin(box, page_size) else "figure"
        content = "\n".join(block.content for block in read if block.content)
        return [Block(type=kind, bbox=box, content=content)]

    # To a model that reads pages, a lone line looks like a running head, and a crop's edge like a margin.
    read = [block for block in read if block.content.strip()]
    for block in read:
        block.type = "text" if block.type in (*MARGIN_TYPES, "figure") else block.type
        placed = intersection(block.bbox, box)
        block.bbox = placed if area(placed) and len(read) > 1 else box
    return apply_label(read, kind) or [Block(type=kind, bbox=box, content="")]


def is_equation_number(block: Block) -> bool:
    """Return whether a block looks like "(3)", for pages where no layout model has labelled it."""
    number = _EQUATION_NUMBER.fullmatch(block.content)
    return block.type == "text" and number is not None and any(map(str.isdigit, number[1]))


def number_formulas(blocks: list[Block], numbers: list[Block]) -> list[Block]:
    """Return the blocks with each of `numbers` made the tag of the formula beside it, if it has one."""
    blocks = [*blocks]
    for number in numbers:
        tag, middle = _EQUATION_NUMBER.fullmatch(number.content), (number.bbox[1] + number.bbox[3]) / 2
        place = next(index for index, block in enumerate(blocks) if block is number)
        for block in (*blocks[place - 1 : place], *blocks[place + 1 : place + 2]):
            is_untagged = block.type == "formula" and block.content and r"\tag" not in block.content
            if tag and is_untagged and block.bbox[1] <= middle <= block.bbox[3]:
                block.content += rf" \tag{{{tag[1]}}}"
                block.bbox = union([block.bbox, number.bbox])
                del blocks[place]
                break
    return blocks

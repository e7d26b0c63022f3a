"""From the blocks of each region's reply to the blocks of the page."""

import re

from ocrcli.checks.margins import FURNITURE, in_margin
from ocrcli.document import Block, Page
from ocrcli.geometry import area, intersection, union
from ocrcli.layout.regions import Region
from ocrcli.markup.labels import apply_label

_EQUATION_NUMBER = re.compile(r"\$?\(\s*([A-Za-z0-9.'-]+)\s*\)\$?")


def region_blocks(region: Region, read: list[Block], page: Page) -> list[Block]:
    """`read` is from its crop. All boxes are in the same units."""
    box = region.box
    kind = region.block_type
    if region.label == "number" and box[3] < page.height / 2:
        kind = "header"
    if region.is_picture:
        # A logo in the margin is furniture like the words there.
        kind = kind if in_margin(box, page) else "figure"
        content = "\n".join(block.content for block in read if block.content)
        return [Block(type=kind, bbox=box, content=content)]

    # To a model that reads pages, a lone line looks like a running head, and a crop's edge like a margin.
    read = [block for block in read if block.content.strip()]
    for block in read:
        block.type = "text" if block.type in (*FURNITURE, "figure") else block.type
        placed = intersection(block.bbox, box)
        block.bbox = placed if area(placed) and len(read) > 1 else box
    return apply_label(read, kind) or [Block(type=kind, bbox=box, content="")]


def is_equation_number(block: Block) -> bool:
    """By its look alone, where no layout model has said so."""
    number = _EQUATION_NUMBER.fullmatch(block.content)
    return block.type == "text" and number is not None and any(map(str.isdigit, number[1]))


def number_formulas(blocks: list[Block], numbers: list[Block]) -> list[Block]:
    """Each of `numbers` becomes the tag of the formula beside it. One that has none stays as text."""
    used: set[int] = set()
    for number in numbers:
        middle = (number.bbox[1] + number.bbox[3]) / 2
        place = next(index for index, block in enumerate(blocks) if block is number)
        beside = [
            block
            for block in (*blocks[place - 1 : place], *blocks[place + 1 : place + 2])
            if block.type == "formula"
            and block.content
            and r"\tag" not in block.content
            and block.bbox[1] <= middle <= block.bbox[3]
        ]
        if beside and (tag := _EQUATION_NUMBER.fullmatch(number.content)):
            beside[0].content += rf" \tag{{{tag[1]}}}"
            beside[0].bbox = union([beside[0].bbox, number.bbox])
            used.add(place)
    return [block for place, block in enumerate(blocks) if place not in used]

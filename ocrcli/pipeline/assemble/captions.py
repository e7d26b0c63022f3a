"""Puts each caption next to its figure or table: before it if it is printed above, and else after."""

import re

from ocrcli.core.document import Block, Page

FLOATS = ("figure", "table")
_FARTHEST = 0.05  # of the page's height, between a caption and its owner: about three lines
# With a stop or a colon, which "Figure 3 shows" has not.
_NAMES = r"(?:fig(?:ure|ura)?|abb(?:ildung)?|tab(?:le|leau|elle|la)?)\.?|图|表"
_LABELLED = re.compile(rf"(?:{_NAMES}) ?[\dIVX]+(?:[.-]\d+)*[.:](?!\d)", re.IGNORECASE)


def place_captions(page: Page) -> None:
    for caption in [*page.blocks]:
        is_named = caption.type == "text" and _LABELLED.match(caption.content)
        if (caption.type == "caption" or is_named) and (owner := owner_of(caption, page)):
            caption.type = "caption"
            others = [block for block in page.blocks if block is not caption]
            place = next(place for place, block in enumerate(others) if block is owner)
            if not is_above(caption, owner):
                place += 1
                while place < len(others) and _comes_first(others[place], caption, owner, page):
                    place += 1
            page.blocks = [*others[:place], caption, *others[place:]]


def owner_of(caption: Block, page: Page) -> Block | None:
    """Return the nearest figure or table above or below a caption, if one is near enough."""
    near = [
        block
        for block in page.blocks
        if block.type in FLOATS
        and _overlap(block, caption) > 0
        and _gap(block, caption) < _FARTHEST * page.height
    ]
    return min(near, key=lambda block: _gap(block, caption), default=None)


def is_above(block: Block, other: Block) -> bool:
    return block.bbox[1] + block.bbox[3] < other.bbox[1] + other.bbox[3]


def _comes_first(block: Block, caption: Block, owner: Block, page: Page) -> bool:
    """Return whether a block is an earlier line of this caption, or another panel of its figure."""
    if block.type == "caption":
        return owner_of(block, page) is owner and not is_above(caption, block)
    return block.type in FLOATS and is_above(block, caption) and _overlap(block, caption) > 0


def _overlap(first: Block, second: Block) -> float:
    return min(first.bbox[2], second.bbox[2]) - max(first.bbox[0], second.bbox[0])


def _gap(first: Block, second: Block) -> float:
    return max(first.bbox[1] - second.bbox[3], second.bbox[1] - first.bbox[3])

"""The boxes that the review page draws on a scan: one for each block and each doubt, with its reasons."""

from typing import Literal, NamedTuple

from ocrcli.core.document import Block, Page
from ocrcli.core.geometry import Box, area, clipped, grown, share_inside
from ocrcli.pipeline.checks.legibility import UNSURE

Highlight = Literal["doubt", "unsure", ""]
_MARGIN = 0.003  # of the page's shorter side. It keeps an outline off the letters
_MIN_OVERLAP = 0.5  # of the smaller box, for a doubt to mark a block. Neighbours often overlap a little


class Rectangle(NamedTuple):
    x: float
    y: float
    width: float
    height: float


class BlockMark(NamedTuple):
    key: str  # ties its box on the scan to its text
    block: Block
    rectangle: Rectangle | None
    highlight: Highlight
    reasons: list[str]


def doubt_marks(page: Page) -> dict[str, list[Rectangle]]:
    """Return each reason for doubt, with the places that it applies to."""
    # A result that was saved without `doubts` still has their sentences.
    places: dict[str, list[Rectangle]] = {} if page.doubts else {warning: [] for warning in page.warnings}
    for doubt in page.doubts:
        rectangles = places.setdefault(doubt.reason, [])
        if doubt.bbox and (rectangle := _rectangle(doubt.bbox, page)):
            rectangles.append(rectangle)
    return places


def block_marks(page: Page) -> list[BlockMark]:
    return [_block_mark(f"b{index}", block, page) for index, block in enumerate(page.blocks)]


def largest_first(marks: list[BlockMark]) -> list[BlockMark]:
    """Return the marks that have a box, largest first, so that the pointer can reach one inside another."""
    return sorted((mark for mark in marks if mark.rectangle), key=lambda mark: -area(mark.block.bbox))


def _block_mark(key: str, block: Block, page: Page) -> BlockMark:
    reasons = [doubt.reason for doubt in page.doubts if doubt.bbox and _coincide(doubt.bbox, block.bbox)]
    highlight: Highlight = "doubt" if reasons else ""
    # With no text, the confidence is only that of the box's position.
    if block.content and block.confidence is not None and block.confidence < UNSURE:
        highlight = highlight or "unsure"
        reasons.append(f"low confidence: {block.confidence:.2f}")
    return BlockMark(key, block, _rectangle(block.bbox, page), highlight, list(dict.fromkeys(reasons)))


def _coincide(a: Box, b: Box) -> bool:
    return max(share_inside(a, b), share_inside(b, a)) > _MIN_OVERLAP


def _rectangle(box: Box, page: Page) -> Rectangle | None:
    margin = _MARGIN * min(page.width, page.height)
    left, top, right, bottom = box = clipped(grown(box, margin, margin), page.width, page.height)
    if not area(box):
        return None
    return Rectangle(*(round(length, 2) for length in (left, top, right - left, bottom - top)))

"""What is marked on a page: its doubts and its blocks, with their boxes and any reason to look twice."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from ocrcli.checks.legibility import UNSURE
from ocrcli.document import Block, Box, Page
from ocrcli.geometry import area, clipped, grown, share_inside

Concern = Literal["doubt", "unsure", ""]
# Of the page's shorter side. It keeps an outline off the letters.
_MARGIN = 0.003


class Rectangle(NamedTuple):
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class DoubtMark:
    key: str  # which its boxes and its text share
    reason: str
    rectangles: list[Rectangle]  # of all the places that have this reason


@dataclass(frozen=True)
class BlockMark:
    key: str
    block: Block
    rectangle: Rectangle | None
    concern: Concern
    reasons: list[str]


def doubt_marks(page: Page) -> list[DoubtMark]:
    # A result that was saved without `doubts` still has their sentences.
    places: dict[str, list[Rectangle]] = {} if page.doubts else {warning: [] for warning in page.warnings}
    for doubt in page.doubts:
        rectangles = places.setdefault(doubt.reason, [])
        if doubt.bbox and (rectangle := _rectangle(doubt.bbox, page)):
            rectangles.append(rectangle)
    return [DoubtMark(f"d{index}", *place) for index, place in enumerate(places.items())]


def block_marks(page: Page) -> list[BlockMark]:
    return [_block_mark(f"b{index}", block, page) for index, block in enumerate(page.blocks)]


def stacked(marks: list[BlockMark]) -> list[BlockMark]:
    """Those with a box, largest first, so that the pointer can reach one that lies inside another."""
    return sorted((mark for mark in marks if mark.rectangle), key=lambda mark: -area(mark.block.bbox))


def _block_mark(key: str, block: Block, page: Page) -> BlockMark:
    reasons = [doubt.reason for doubt in page.doubts if doubt.bbox and _coincide(doubt.bbox, block.bbox)]
    concern: Concern = "doubt" if reasons else ""
    # With no text, the confidence is only that of where the box lies.
    if block.content and block.confidence is not None and block.confidence < UNSURE:
        concern = concern or "unsure"
        reasons.append(f"low confidence: {block.confidence:.2f}")
    return BlockMark(key, block, _rectangle(block.bbox, page), concern, list(dict.fromkeys(reasons)))


def _coincide(a: Box, b: Box) -> bool:
    """Neighbouring boxes often overlap a little."""
    return max(share_inside(a, b), share_inside(b, a)) > 0.5


def _rectangle(box: Box, page: Page) -> Rectangle | None:
    margin = _MARGIN * min(page.width, page.height)
    left, top, right, bottom = box = clipped(grown(box, margin, margin), page.width, page.height)
    if not area(box):
        return None
    return Rectangle(*(round(length, 2) for length in (left, top, right - left, bottom - top)))

"""Finds list items among lines of words by their bullets and numbers, and nests them by their indents."""

import re
from collections.abc import Sequence
from itertools import pairwise, zip_longest

from ocrcli.core.document import MARGIN_TYPES, Block, Page
from ocrcli.core.lines import Line, find_lines
from ocrcli.core.text import right_to_left_share
from ocrcli.core.words import plain
from ocrcli.layout.regions import Region
from ocrcli.readers.markup.lists import split_markers

BULLET = re.compile(r"[•▪▫◦‣∙\u2043●○■◾◆◇♦►▶▸▹➢➣➤➔➜⮚❖❑❒✦]\s*(?=\S)")
# Unlike a bullet, one of these may also begin a line in the middle of a sentence.
_MARKER = re.compile(r"(\(?([0-9]{1,3}|[a-z]|[ivx]{1,4})[.)]|\[[0-9]{1,3}\]|[-*·\u2013\u2014\u2212✓✔✗✘])\s")
_DASH = re.compile(r"^[-\u2013\u2212]\s+(?![0-9])")
_ALIGNED = 0.7  # ems. A marker that is indented further than the last one is in that item's text
# Of the page's width. "9." and "10." differ by less than the first, and columns by more than the second.
_LEAST_INDENT, _MOST_INDENT = 0.014, 0.12


def unlabel_lone_items(regions: list[Region]) -> None:
    """Relabel as text each "list item" that has no marker and no item beside it, unless it opens the page.

    First, a "heading" that has a bullet and the type of the item after it is made an item.
    """
    body = [region for region in regions if region.label not in MARGIN_TYPES]
    for region, after in pairwise(body):
        if region.label == "paragraph_title" and _is_set_like_item(region, after):
            region.label = "list_item"
    for before, region, after in zip_longest(body[:-1], body[1:], body[2:]):
        if region.label == "list_item" and "list_item" not in (before.label, after and after.label):
            has_items = any(map(is_item, find_lines(region.words)))
            region.label = "text" if plain(region.words)[:3].isalpha() and not has_items else "list_item"


def _is_set_like_item(region: Region, after: Region) -> bool:
    if not (BULLET.match(plain(region.words)) and BULLET.match(plain(after.words))):
        return False
    own, other = region.words[-1], after.words[-1]
    return (own.font, round(own.size), own.style.bold) == (other.font, round(other.size), other.style.bold)


def has_markers(lines: list[Line]) -> bool:
    """Return whether these lines hold a list that the layout model did not label."""
    return sum(bool(_MARKER.match(line.text)) for line in lines) > 1


def is_item(line: Line) -> bool:
    return bool(BULLET.match(line.text) or _MARKER.match(line.text))


def starts_item(line: Line, first: Line, after_break: bool) -> bool:
    """Return whether a line in a list begins an item. `first` began the paragraph or item above it."""
    is_aligned = _MARKER.match(first.text) and line.box[0] < first.box[0] + _ALIGNED * line.size
    return bool(_MARKER.match(line.text) and (is_aligned or after_break))


def mark_items(blocks: list[Block]) -> None:
    """Make a list item of each of a region's blocks that has a bullet, and take the markers off the items."""
    for block in blocks:
        if block.type in ("text", "list_item") and (bullet := BULLET.match(block.content)):
            block.type, block.level, block.content = "list_item", 1, block.content[bullet.end() :]
        elif block.type == "list_item":
            block.level, block.content = 1, _DASH.sub("", block.content)
    split_markers([block for block in blocks if block.type == "list_item"], ordered=False)


def nest_items(items: Sequence[tuple[Page, Block]]) -> None:
    """Set the levels of one list's items, unless a model has. It may run over columns and pages."""
    if any((item.level or 1) > 1 for _, item in items):
        return
    edges: list[float] = []  # of the latest item at each level
    before = None
    for page, item in items:
        edge = (-item.bbox[2] if right_to_left_share(item.content) > 0.5 else item.bbox[0]) / page.width
        outer = [other for other in edges if edge - other >= _LEAST_INDENT]
        if before and before[0] is page and before[1].bbox[1] < item.bbox[1]:
            is_nested = bool(outer) and edge - outer[-1] < _MOST_INDENT
        else:  # on a new page or in a new column, the margin itself may have moved
            is_nested = any(abs(edge - other) < _LEAST_INDENT for other in edges)
        edges = [*outer, edge] if is_nested else [edge]
        item.level, before = len(edges), (page, item)

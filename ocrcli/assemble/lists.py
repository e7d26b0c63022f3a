"""Nests list items by their indents, where the reader gave them all one level."""

import unicodedata
from itertools import groupby

from ocrcli.assemble.furniture import body_of
from ocrcli.document import Block, Page

# Of the page's width. "9." and "10." differ by less than the first, and columns by more than the second.
_LEAST_INDENT, _MOST_INDENT = 0.014, 0.12


def nest_lists(pages: list[Page]) -> None:
    body = ((page, b) for page in pages for b in body_of(page))
    for is_list, run in groupby(body, key=lambda placed: placed[1].type == "list_item"):
        items = [*run]
        if is_list and all((item.level or 1) == 1 for _, item in items):
            _nest(items)


def _nest(items: list[tuple[Page, Block]]) -> None:
    edges: list[float] = []  # of the latest item at each level
    before = None
    for page, item in items:
        edge = (-item.bbox[2] if _is_right_to_left(item.content) else item.bbox[0]) / page.width
        # On a new page or in a new column the margin itself may have moved.
        is_beneath = before and before[0] is page and before[1].bbox[1] < item.bbox[1]
        if is_beneath and _LEAST_INDENT <= edge - edges[-1] < _MOST_INDENT:
            edges.append(edge)
        else:
            same = next((n for n, outer in enumerate(edges) if abs(edge - outer) < _LEAST_INDENT), 0)
            edges[same:] = [edge]
        item.level, before = len(edges), (page, item)


def _is_right_to_left(text: str) -> bool:
    return unicodedata.bidirectional(next(filter(str.isalpha, text), "a")) in ("R", "AL")

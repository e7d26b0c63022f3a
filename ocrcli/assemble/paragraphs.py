"""Marks the paragraphs that go on from the page or the column before."""

import re

from ocrcli.assemble.captions import FLOATS
from ocrcli.assemble.furniture import body_of
from ocrcli.document import Block, Page

# A paragraph runs on past these.
_ASIDE = (*FLOATS, "caption")
_NOTE_MARK = r"\$\^\{[^$]*\$|\[[\d, ]+\]|\d{1,2}"
_STOPS = ".!?:\u2026\u3002\uff01\uff1f\uff1a\u061f\u0964"
_ENDED = re.compile(rf"[{_STOPS}][)\]\"'\u2019\u201d\u300d]*(?:{_NOTE_MARK})?$")
_ITEM = re.compile(r"\(?[a-z]{1,4}\)|[a-z]\.\s|[\w.+-]+(?:@|://)|www\.")
# Shorter ones are labels, addresses and lines of verse, which end without a stop.
_SHORTEST, _SHORTEST_BEFORE_A_CAPITAL = 40, 150


def mark_continued_paragraphs(pages: list[Page]) -> None:
    last: tuple[Page, Block] | None = None
    for page in pages:
        for block in (block for block in body_of(page) if block.type not in _ASIDE):
            if last and _follows_a_break(*last, page, block):
                before = last[1]
                if _runs_on(before, block) if block.type == "text" else _is_rest_of_item(before, block, page):
                    block.type, block.level, block.continues = before.type, before.level, True
            last = (page, block)


def _is_rest_of_item(before: Block, block: Block, page: Page) -> bool:
    """It has no bullet, so it begins a little to the right of the item that it goes on with."""
    is_open = len(before.content) >= _SHORTEST_BEFORE_A_CAPITAL and not _ENDED.search(before.content[-40:])
    most = 0.04 if block.content[:1].islower() else 0.02  # or it is the first item of an inner list
    indent = (block.bbox[0] - before.bbox[0]) / page.width
    return before.type == block.type == "list_item" and is_open and not block.marker and 0.008 < indent < most


def _follows_a_break(page_before: Page, before: Block, page: Page, block: Block) -> bool:
    if "failed" in (page_before.status, page.status):  # what came between may be lost
        return False
    if page is not page_before:
        return page.number == page_before.number + 1
    is_beside = block.bbox[0] >= before.bbox[2] or block.bbox[2] <= before.bbox[0]
    return is_beside and block.bbox[1] < before.bbox[1] - 0.1 * page.height


def _runs_on(before: Block, block: Block) -> bool:
    first, second = before.content, block.content
    if (
        before.type not in ("text", "list_item")
        or not second
        or _ENDED.search(first[-40:])
        or _ITEM.match(second)
    ):
        return False
    if len(second) < _SHORTEST and not _ENDED.search(second):  # a label, as in a figure
        return False
    if second[0].islower():
        return len(first) >= _SHORTEST or bool(re.search(r"\w[-\xad,]$", first))
    # A name, a figure or a script without capitals begins it, so it is for the first part to look broken off.
    is_broken_off = re.search(r"[,\uff0c\u3001]$|\w-$", first) or (
        first[-1:].isalpha() and not first.split()[-1][0].isupper()
    )
    weight = len(first.encode())  # a Chinese character says as much as three letters
    return before.type == "text" and bool(is_broken_off) and weight >= _SHORTEST_BEFORE_A_CAPITAL

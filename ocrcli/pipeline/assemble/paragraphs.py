"""Marks the paragraphs that go on from the page or the column before."""

import re

from ocrcli.core.document import Block, Page
from ocrcli.pipeline.assemble.captions import FLOATS
from ocrcli.pipeline.assemble.running_heads import body_of

# A paragraph runs on past these.
_ASIDE = (*FLOATS, "caption")
_NOTE_MARK = r"\$\^\{[^$]*\$|\[[\d, ]+\]|\d{1,2}"
_STOPS = ".!?:\u2026\u3002\uff01\uff1f\uff1a\u061f\u0964"
_ENDED = re.compile(rf"[{_STOPS}][)\]\"'\u2019\u201d\u300d]*(?:{_NOTE_MARK})?$")
_ITEM = re.compile(r"\(?[a-z]{1,4}\)|[a-z]\.\s|[\w.+-]+(?:@|://)|www\.")
# In characters. Shorter ones are labels, addresses and lines of verse, which end without a stop.
_SHORTEST, _SHORTEST_BEFORE_A_CAPITAL = 40, 150
_NEW_COLUMN = 0.1  # of the page's height. The next column starts at least this much higher
# Of the page's width: the room that a bullet takes. Before a capital, more would begin an inner list.
_LEAST_HANG, _MOST_HANG, _MOST_HANG_BEFORE_A_CAPITAL = 0.008, 0.04, 0.02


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
    """Return whether an item has no bullet, and so begins a little to the right of the one before it."""
    is_open = len(before.content) >= _SHORTEST_BEFORE_A_CAPITAL and not _has_ended(before.content)
    most = _MOST_HANG if block.content[:1].islower() else _MOST_HANG_BEFORE_A_CAPITAL
    is_hanging = _LEAST_HANG < (block.bbox[0] - before.bbox[0]) / page.width < most
    return before.type == block.type == "list_item" and is_open and is_hanging and not block.marker


def _follows_a_break(page_before: Page, before: Block, page: Page, block: Block) -> bool:
    if "failed" in (page_before.status, page.status):  # what came between may be lost
        return False
    if page is not page_before:
        return page.number == page_before.number + 1
    is_beside = block.bbox[0] >= before.bbox[2] or block.bbox[2] <= before.bbox[0]
    return is_beside and block.bbox[1] < before.bbox[1] - _NEW_COLUMN * page.height


def _runs_on(before: Block, block: Block) -> bool:
    first, second = before.content, block.content
    if before.type not in ("text", "list_item") or _has_ended(first) or not second or _ITEM.match(second):
        return False
    if len(second) < _SHORTEST and not _has_ended(second):  # a label, as in a figure
        return False
    if second[0].islower():
        return len(first) >= _SHORTEST or bool(re.search(r"\w[-\xad,]$", first))
    # A name, a figure or a script without capitals begins it, so it is for the first part to look broken off.
    ends_in_a_common_word = first[-1:].isalpha() and not first.split()[-1][0].isupper()
    is_broken_off = ends_in_a_common_word or bool(re.search(r"[,\uff0c\u3001]$|\w-$", first))
    weight = len(first.encode())  # a Chinese character says as much as three letters
    return before.type == "text" and is_broken_off and weight >= _SHORTEST_BEFORE_A_CAPITAL


def _has_ended(text: str) -> bool:
    return bool(_ENDED.search(text[-_SHORTEST:]))

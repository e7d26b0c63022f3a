"""Marks the paragraphs that go on from the page or the column before."""

import math
import re

from ocrcli.core.document import Block, Page
from ocrcli.core.text import UNSPACED
from ocrcli.pipeline.assemble.captions import FLOATS
from ocrcli.pipeline.assemble.running_heads import body_of

# A paragraph runs on past these.
_ASIDE = (*FLOATS, "caption")
_NOTE_MARK = r"\$\^\{[^$]*\$|\[[\d, ]+\]|\d{1,2}"
_STOPS = ".!?:\u2026\u3002\uff01\uff1f\uff1a\u061f\u0964"
_ENDED = re.compile(rf"[{_STOPS}][)\]\"'\u2019\u201d\u300d]*(?:{_NOTE_MARK})?$")
_ITEM = re.compile(r"\(?[a-z]{1,4}\)|[a-z]\.\s|[\w.+-]+(?:@|://)|www\.")
_TABLE_NOTE = re.compile(r"(?i:notes?|sources?|abbreviations?)[:.]|[*†‡§]|\$\^")
# In characters. Shorter ones are labels, addresses and lines of verse, which end without a stop.
_SHORTEST, _SHORTEST_BEFORE_A_CAPITAL = 40, 150
_SHORTEST_UNSPACED = 20  # in Chinese or Japanese, where a character says as much as a short word
_MOST_INTERRUPTING = 6  # blocks
_SAME_WIDTH = 0.08  # of a column's. Ragged lines differ by about this much
_NEW_COLUMN = 0.1  # of the page's height. The next column starts at least this much higher
# Of the page's width: the room that a bullet takes. Before a capital, more would begin an inner list.
_LEAST_HANG, _MOST_HANG, _MOST_HANG_BEFORE_A_CAPITAL = 0.008, 0.04, 0.02


def mark_continued_paragraphs(pages: list[Page]) -> None:
    flow = [(page, block) for page in pages for block in body_of(page) if block.type not in _ASIDE]
    for place, (page_before, before) in enumerate(flow):
        if before.running:
            continue
        following = flow[place + 1 : place + 2 + _MOST_INTERRUPTING]
        if count := _interrupting(page_before, before, following):
            for _, block in following[:count]:
                block.running = block.type == "text" or None
        for page, block in following[count : count + 1]:
            goes_on = (
                _runs_on(before, block) if block.type == "text" else _is_rest_of_item(before, block, page)
            )
            if goes_on and _follows_a_break(page_before, before, page, block):
                block.type, block.level, block.continues = before.type, before.level, True


def _interrupting(page_before: Page, before: Block, following: list[tuple[Page, Block]]) -> int:
    """Return how many blocks stand in the middle of a sentence, as a masthead or a boxed note may.

    The sentence must go on in lower case in a column of its own width, and they must have other widths or
    be the notes of a table.
    """
    if (
        before.type != "text"
        or len(before.content) < _SHORTEST_BEFORE_A_CAPITAL
        or _has_ended(before.content)
    ):
        return 0
    for count, (page, block) in enumerate(following):
        if block.type == "text" and block.content[:1].islower():
            is_rest = _is_as_wide(before, block) and _runs_on(before, block)
            has_text = any(other.type == "text" for _, other in following[:count])
            return count if is_rest and has_text and _follows_a_break(page_before, before, page, block) else 0
        is_apart = _TABLE_NOTE.match(block.content) or not _is_as_wide(before, block)
        if block.type not in ("text", "heading", "title") or not is_apart:
            break
    return 0


def _is_as_wide(a: Block, b: Block) -> bool:
    return math.isclose(a.bbox[2] - a.bbox[0], b.bbox[2] - b.bbox[0], rel_tol=_SAME_WIDTH)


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
    if _is_vertical(before) and block.bbox[1] >= before.bbox[3]:  # the next tier begins at the right
        return block.bbox[2] > before.bbox[2]
    is_beside = block.bbox[0] >= before.bbox[2] or block.bbox[2] <= before.bbox[0]
    # Panels side by side begin at one height too, but not in lower case.
    start = before.bbox[3 if block.content[:1].islower() else 1]
    return is_beside and block.bbox[1] < start - _NEW_COLUMN * page.height


def _is_vertical(block: Block) -> bool:
    left, top, right, bottom = block.bbox
    return bottom - top > right - left and bool(re.match(UNSPACED, block.content[-1:]))


def _runs_on(before: Block, block: Block) -> bool:
    first, second = before.content, block.content
    if before.type not in ("text", "list_item") or _has_ended(first) or not second or _ITEM.match(second):
        return False
    is_label = len(second) < _SHORTEST and not _has_ended(second)  # as in a figure
    if is_label or (_TABLE_NOTE.match(second) and not second[0].islower()):
        return False
    if second[0].islower():
        return len(first) >= _SHORTEST or bool(re.search(r"\w[-\xad,]$", first))
    # A name, a figure or a script without capitals begins it, so it is for the first part to look broken off.
    if re.fullmatch(2 * UNSPACED, first[-1:] + second[0]):
        return before.type == "text" and len(first) >= _SHORTEST_UNSPACED
    ends_in_a_common_word = first[-1:].isalpha() and not first.split()[-1][0].isupper()
    is_broken_off = ends_in_a_common_word or bool(re.search(r"[,\uff0c\u3001]$|\w-$", first))
    # Prose that ends a column with a name, and no stop, is also broken off.
    is_broken_off |= first[-1:].isalpha() and ". " in first and _is_as_wide(before, block)
    weight = len(first.encode())  # a Chinese character says as much as three letters
    return before.type == "text" and is_broken_off and weight >= _SHORTEST_BEFORE_A_CAPITAL


def _has_ended(text: str) -> bool:
    return bool(_ENDED.search(text[-_SHORTEST:]))

"""Finds the text that a doubt is about: its blocks and, if it quotes a word, where that word stands."""

import re
from typing import NamedTuple

from ocrcli.core.document import Doubt, Page
from ocrcli.core.geometry import Box, Transform, share_inside
from ocrcli.core.text import UNSPACED

_MIN_OVERLAP = 0.5  # of the smaller box, for two boxes to be about the same text. Neighbours overlap a little


class WordPlace(NamedTuple):
    block: int  # in the page's blocks
    cell: int | None  # in the block's cells
    start: int  # in the cell's text, or else in the block's content


def doubted_blocks(page: Page, doubt: Doubt) -> list[int]:
    """Return the numbers of the blocks that a doubt lies on. One about the whole page has none."""
    box = doubt.bbox
    return [number for number, block in enumerate(page.blocks) if box and _coincide(box, block.bbox)]


def doubted_word(page: Page, doubt: Doubt) -> WordPlace | None:
    """Return where a doubt's `text` stands, or None unless it is sure which occurrence is meant."""
    if not (doubt.text and doubt.bbox):
        return None
    pattern, numbers = _whole_word(doubt.text), doubted_blocks(page, doubt)
    found: list[WordPlace] = []
    for number in numbers:
        block = page.blocks[number]
        texts = [*enumerate(cell.text for cell in block.cells)] if block.cells else [(None, block.content)]
        found += [WordPlace(number, cell, m.start()) for cell, text in texts for m in pattern.finditer(text)]
    if len(found) < 2:
        return found[0] if found else None
    # The line reader's words have boxes, so they tell how many equal words come before this one.
    others = [
        word.bbox
        for line in page.lines or ()
        for word in line.words
        if not _coincide(word.bbox, doubt.bbox)
        and any(_coincide(word.bbox, page.blocks[number].bbox) for number in numbers)
        for _ in pattern.finditer(word.text)
    ]
    if len(others) + 1 != len(found):
        return None
    level = Transform.rotation(page.skew or 0)
    return found[sum(_comes_before(level(box), level(doubt.bbox)) for box in others)]


def _whole_word(text: str) -> re.Pattern[str]:
    """Return a pattern that finds "20" in "20 kg", but not in "120" or "20.5"."""
    letter = rf"(?!{UNSPACED})[^\W_]"
    before = rf"(?<!{letter})(?<!\d[.,])" if re.match(letter, text[0]) else ""
    after = rf"(?!{letter}|[.,]\d)" if re.match(letter, text[-1]) else ""
    return re.compile(before + re.escape(text) + after)


def _comes_before(a: Box, b: Box) -> bool:
    is_same_line = b[1] < (a[1] + a[3]) / 2 < b[3]
    return a[0] < b[0] if is_same_line else a[1] < b[1]


def _coincide(a: Box, b: Box) -> bool:
    return max(share_inside(a, b), share_inside(b, a)) > _MIN_OVERLAP

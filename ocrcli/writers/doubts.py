"""A page's doubts for the writers: in one short line, or each with the blocks or cells that it is about."""

import re
from collections import Counter

from ocrcli.core.document import Cell, Doubt, Page
from ocrcli.core.geometry import Box, share_inside

_MOST_REASONS = 5
_LONGEST_REASON = 240  # characters. Some quote the page, or an error
_MOSTLY = 0.5  # of a box. Neighbours often overlap a little
_QUOTED = re.compile(r'"([^"]+?)(?:\.\.\.)?"')


def doubts_in_brief(page: Page) -> str:
    """Return each reason once, with the number of its places if it has several."""
    counts = Counter(doubt.reason for doubt in doubts_on(page))
    named = [
        (reason if len(reason) <= _LONGEST_REASON else f"{reason[:_LONGEST_REASON]}…")
        + (f" ({count} places)" if count > 1 else "")
        for reason, count in counts.items()
    ]
    if len(named) > _MOST_REASONS + 1:
        named[_MOST_REASONS:] = [f"and {len(named) - _MOST_REASONS} more reasons"]
    return "; ".join(named)


def doubts_on(page: Page) -> list[Doubt]:
    # A result that was saved without `doubts` still has their sentences.
    return page.doubts or [Doubt(reason=warning) for warning in page.warnings]


def is_about(doubt: Doubt, box: Box) -> bool:
    """Return whether a doubt has a place, and that lies mostly in the box or the box mostly in it."""
    return bool(doubt.bbox and max(share_inside(doubt.bbox, box), share_inside(box, doubt.bbox)) > _MOSTLY)


def doubted_cells(doubt: Doubt, page: Page, table: Box, cells: list[Cell]) -> list[Cell]:
    """Return the cells that a doubt in a table is about, or none if they cannot be told.

    Cells have no boxes. They are known by the words that the doubt quotes, or that a scan has in its place.
    """
    if not (place := doubt.bbox):
        return []
    printed = [word for line in page.lines or () for word in line.words if share_inside(word.bbox, table)]
    inside = [word for word in printed if share_inside(word.bbox, place) > _MOSTLY]
    is_one_line = all(word.bbox[1] < (place[1] + place[3]) / 2 < word.bbox[3] for word in inside)
    wanted = _QUOTED.findall(doubt.reason) or [word.text for word in inside if is_one_line]
    whole_words = re.compile(rf"(?<!\w)(?<!\d[.,])(?:{'|'.join(map(re.escape, wanted))})(?!\w|[.,]\d)")
    found = [cell for cell in cells if wanted and whole_words.search(cell.text)]
    # Of several rows that have the word, it is the one with most of the words that are printed level with it.
    level = {word.text for word in printed if place[1] < (word.bbox[1] + word.bbox[3]) / 2 < place[3]}
    shared = Counter(cell.row for cell in cells for word in cell.text.split() if word in level)
    most = max((shared[cell.row] for cell in found), default=0)
    return [cell for cell in found if shared[cell.row] == most or not is_one_line]

"""Marks the tables that go on from the page before. In doubt, two tables stay two."""

import re
from itertools import pairwise

from ocrcli.core.document import Block, Cell, Page, grid_size, head_rows, rows_of
from ocrcli.pipeline.assemble.captions import is_above, owner_of
from ocrcli.pipeline.assemble.running_heads import body_of

_WORDS = r"continued|cont\.|cont['\u2019]?d\.?|continuación|fortsetzung|suite|续"
# As a note, and not as in "continued operations" or "Suite 400".
_CONTINUED = re.compile(
    rf"[(\uff08\[](?:{_WORDS})[)\uff09\]]|(?:^|[-\u2013\u2014,:] ?)(?:{_WORDS})\W*$"
    r"|^续表|\bcontinued (?:on|from) (?:the )?\w+ page",
    re.IGNORECASE,
)
_MOST_ROOM_BELOW = 0.25  # of the page. A table that left more than this had ended
_SAME_WIDTH = 0.15  # of the wider part. A box hugs its page's longest cells
_LONGEST_NOTE = 150  # characters. A longer text that says "continued" is prose
_LOOK_ALIKES = str.maketrans("l10", "iio", " .,")  # a model may misread one copy of a head


def mark_continued_tables(pages: list[Page]) -> None:
    beginnings: dict[int, Block] = {}  # of each table that continues, its first part
    for before, page in pairwise(pages):
        if page.number != before.number + 1 or "failed" in (before.status, page.status):
            continue
        upper, lower = _table_at_edge(before, -1), _table_at_edge(page, 0)
        if upper and lower and _could_be_one(before, upper, page, lower):
            first = beginnings.get(id(upper), upper)
            repeated = _repeated_rows(first.cells or [], lower.cells or [])
            opening = body_of(page)[0]
            has_note = opening is not lower and _CONTINUED.search(opening.content)
            if repeated or has_note or _goes_on_alike(upper.cells or [], lower.cells or []):
                lower.continues, lower.repeated_rows = True, repeated or None
                beginnings[id(lower)] = first


def _table_at_edge(page: Page, end: int) -> Block | None:
    """Return the table that opens (0) or closes (-1) a page, ignoring a note that it is continued."""
    body = [block for block in body_of(page) if block.cells or not _is_note(block.content)]
    return body[end] if body and body[end].type == "table" and body[end].cells else None


def _is_note(text: str) -> bool:
    return len(text) < _LONGEST_NOTE and bool(_CONTINUED.search(text))


def _could_be_one(before: Page, upper: Block, page: Page, lower: Block) -> bool:
    floor = min((block.bbox[1] for block in before.blocks if block.type == "footnote"), default=before.height)
    widths = [(b.bbox[2] - b.bbox[0]) / p.width for b, p in ((upper, before), (lower, page))]
    captions = [b for b in page.blocks if b.type == "caption" and not _CONTINUED.search(b.content)]
    has_own_caption = any(owner_of(b, page) is lower and is_above(b, lower) for b in captions)
    return (
        floor - upper.bbox[3] < _MOST_ROOM_BELOW * before.height
        and abs(widths[0] - widths[1]) <= _SAME_WIDTH * max(widths)
        and grid_size(upper.cells or [])[1] == grid_size(lower.cells or [])[1]
        and not has_own_caption
    )


def _repeated_rows(first: list[Cell], later: list[Cell]) -> int:
    """Return how many rows repeat the first part's head. A row of data that recurs is still data."""
    count = head_rows(first)
    head, again = (
        "|".join(cell.text for cell in cells if cell.row < count).casefold().translate(_LOOK_ALIKES)
        for cells in (first, later)
    )
    reaches_below = any(cell.row < count < cell.row + cell.row_span for cell in later)
    is_head = not _goes_on_alike(first, first)
    return count if head == again and is_head and not reaches_below else 0


def _goes_on_alike(upper: list[Cell], lower: list[Cell]) -> bool:
    """Return whether `lower` opens with figures of the kinds above them. Words could be a new head."""
    row = rows_of(lower)[0]
    has_figures = any(_kind(cell.text) not in ("", "words") for cell in row)
    seen = {(cell.column, _kind(cell.text)) for cell in upper if cell.row}
    return has_figures and all((cell.column, _kind(cell.text)) in seen for cell in row if cell.text.strip())


def _kind(text: str) -> str:
    if re.fullmatch(r"(?:19|20)\d\d", text.strip()):
        return "year"
    has_digits, has_letters = any(map(str.isdigit, text)), any(map(str.isalpha, text))
    return ("code" if has_letters else "number") if has_digits else "words" if has_letters else ""

"""Finds running heads and page numbers by their repeating. They leave the Markdown, so the rules are shy."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ocrcli.checks.margins import FURNITURE, keep_body_text
from ocrcli.document import Block, Page

_MARGIN = 0.12
_LONGEST = 200
_FEWEST_PAGES = 3
_LEAST_SHARE = 0.4  # of the pages from its first to its last: it may be on left-hand pages alone
_MOST_FRONT_MATTER = 50  # pages
_SAME_HEIGHT = 0.015
_NUMBER = re.compile(r"\d{1,9}")
_ORNAMENT = r"[-\u2013\u2014 .|()\[\]\xb7]{0,4}"
_ONLY_A_PAGE_NUMBER = re.compile(
    rf"{_ORNAMENT}(?:(?:page|p\.?|seite|página|pagina|стр\.?|第) ?)?#(?: ?/ ?#| \w{{2,3}} #| ?页)?{_ORNAMENT}"
)


class _Place(NamedTuple):
    page: Page
    block: Block

    @property
    def height(self) -> float:
        return (self.block.bbox[1] + self.block.bbox[3]) / 2 / self.page.height


def find_running_heads(pages: list[Page]) -> None:
    alike: dict[tuple[str, str], list[_Place]] = defaultdict(list)
    for page in pages:
        for kind, block in _outermost(page):
            alike[kind, _pattern(block)].append(_Place(page, block))
    for (kind, pattern), places in alike.items():
        middle = sorted(place.height for place in places)[len(places) // 2]
        running = _running([p for p in places if abs(p.height - middle) < _SAME_HEIGHT], pattern)
        is_furniture = _ONLY_A_PAGE_NUMBER.fullmatch(pattern) or any(
            p.block.type in FURNITURE for p in running
        )
        for before, place in zip([None, *running], running, strict=False):
            # Of words that the reader took for text, the first stay, and those that come back after a gap.
            if is_furniture or (before and place.page.number - before.page.number <= 2):
                place.block.type, place.block.level = kind, None
            else:
                place.block.running = True
    for page in pages:
        keep_body_text(page)
        page.blocks.sort(key=lambda block: (block.type == "footer") - (block.type == "header"))


def body_of(page: Page) -> list[Block]:
    """Without its footnotes, and without the heads and page numbers that stay in the text."""
    body = [
        block for block in page.blocks if block.type not in (*FURNITURE, "footnote") and not block.running
    ]
    ends = body[:1] + body[-1:]
    return [
        b for b in body if not (b.type == "text" and b in ends and _ONLY_A_PAGE_NUMBER.fullmatch(_pattern(b)))
    ]


def _pattern(block: Block) -> str:
    return _NUMBER.sub("#", " ".join(block.content.casefold().split()))


def _outermost(page: Page) -> Iterator[tuple[str, Block]]:
    for block in page.blocks:
        if block.type in ("text", "heading", "title", *FURNITURE) and 0 < len(block.content) <= _LONGEST:
            if block.bbox[3] < _MARGIN * page.height:
                yield "header", block
            elif block.bbox[1] > (1 - _MARGIN) * page.height:
                yield "footer", block


def _running(places: list[_Place], pattern: str) -> list[_Place]:
    numbers = {place.page.number for place in places}
    is_known = any(place.block.type in FURNITURE for place in places)
    if len(numbers) < max(_FEWEST_PAGES - is_known, _LEAST_SHARE * (max(numbers) - min(numbers) + 1)):
        return []
    # Each figure in it must stand still, or keep step with the page. A total or a date does neither.
    columns = [*zip(*(map(int, _NUMBER.findall(place.block.content)) for place in places), strict=False)]
    moving = [column for column in columns if len(set(column)) > 1]
    if any(len({n - p.page.number for n, p in zip(column, places, strict=True)}) > 1 for column in moving):
        return []
    if _ONLY_A_PAGE_NUMBER.fullmatch(pattern):
        return places if moving or is_known else []
    # "Invoice 1001" keeps step too, "Name: Ann" is data, and slides share headings.
    is_paged = all(abs(column[0] - places[0].page.number) <= _MOST_FRONT_MATTER for column in moving)
    if (moving and not (is_known and is_paged)) or (":" in pattern and not is_known):
        return []
    kinds = ("text", *FURNITURE, *["heading"] * (is_known and not moving))
    return [place for place in places if place.block.type in kinds]

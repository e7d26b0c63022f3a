"""Sets heading levels: from the PDF's outline, else from numbering, else from the size of the type."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from rapidfuzz import fuzz

from ocrcli.core.document import Block, Page
from ocrcli.core.geometry import area
from ocrcli.sources.base import Bookmark

# Not a year or an amount, and not the article in "A study of".
_DECIMAL = re.compile(r"(?:[0-9]{1,2}|[A-Z](?=\.[0-9]))((?:\.[0-9]{1,2})*)\.?\s+(?![a-z%0-9])")
_ROMAN = re.compile(r"(?=[IVX])X{0,3}(?:IX|IV|V?I{0,3})\.\s")
_LETTER = re.compile(r"[A-Z]\.\s")
_SAME_TITLE = 88  # out of 100, which allows for a few misread letters
_LONGEST_TITLE = 300  # characters. Comparing longer blocks would only cost time
_TALLEST_HEADING = 0.25  # of the page's height. A taller box is not the heading's own
# Sizes within this ratio are one. A size that is guessed from a model's box is far less sure.
_STEP, _GUESSED_STEP = 1.06, 1.3


def set_levels(pages: list[Page], outline: Sequence[Bookmark]) -> None:
    known = {id(block): level for block, level in _bookmarked(pages, outline)}
    headings = [(page, block) for page in pages for block in page.blocks if block.type == "heading"]
    depths = _depths([block for _, block in headings])
    # An outline may put the numbered chapters under parts.
    shifts = Counter(known[key] - depth for key, depth in depths.items() if key in known)
    shift = max(shifts.most_common(1)[0][0], 0) if shifts else 0
    known = {key: depth + shift for key, depth in depths.items()} | known
    # A model that writes Markdown has given its own levels.
    are_marked = any(id(block) not in known and (block.level or 1) > 1 for _, block in headings)
    level = 0
    for same_size in _by_size(headings):
        levels = Counter(known[id(block)] for block in same_size if id(block) in known)
        level = min(levels, key=lambda level: (-levels[level], level)) if levels else level + 1
        for block in same_size:
            block.level = known.get(id(block)) or (block.level if are_marked else level)


def _bookmarked(pages: list[Page], outline: Sequence[Bookmark]) -> Iterator[tuple[Block, int]]:
    """Yield each block that matches a bookmark to its page, with its level, and make it a heading."""
    # One bookmark over all the others is the document's name.
    has_root = len(outline) > 1 and [mark.level for mark in outline].count(1) == 1 and outline[0].page <= 1
    by_page = defaultdict(list)
    for mark in outline:
        by_page[mark.page].append(mark)
    for page in pages:
        free = [
            b
            for b in page.blocks
            if b.type in ("heading", "text", "title") and len(b.content) < _LONGEST_TITLE
        ]
        for mark in by_page[page.number]:
            similarity, _, place = max(
                ((_likeness(b.content, mark.title), b.type != "text", -n) for n, b in enumerate(free)),
                default=(0, False, 0),
            )
            if similarity < _SAME_TITLE:
                continue
            block, level = free.pop(-place), mark.level - has_root
            if not level:
                block.type, block.level = "title", None
            elif block.type != "title" or page.number > 1:
                block.type = "heading"
                yield block, level


def _likeness(printed: str, title: str) -> float:
    """Return how alike a text and a bookmark are, out of 100. A bookmark often lacks the number."""
    forms = (printed, printed[number.end() :] if (number := _DECIMAL.match(printed)) else printed)
    bare = re.sub(r"\W", "", title.casefold())
    return max(fuzz.ratio(re.sub(r"\W", "", form.casefold()), bare) for form in forms) if bare else 0


def _depths(headings: list[Block]) -> dict[int, int]:
    """Return the depth of each numbered heading, by its id. Under "II." comes "A.", and then "1."."""
    has_romans = sum(bool(_ROMAN.match(block.content)) for block in headings) > 1
    depths, above = {}, 0
    for block in headings:
        if has_romans and _ROMAN.match(block.content):
            depths[id(block)] = above = 1
        elif has_romans and _LETTER.match(block.content):
            depths[id(block)] = above = 2
        elif number := _DECIMAL.match(block.content):
            dots = number[1].count(".")
            depths[id(block)] = 1 + (dots or above)
    return depths


def _by_size(headings: list[tuple[Page, Block]]) -> list[list[Block]]:
    """Return the headings in groups of one size, from the largest type down."""
    sized = [(_size(page, block), block) for page, block in headings]
    groups: list[list[Block]] = []
    largest = 0.0
    for size, block in sorted(sized, key=lambda pair: -pair[0]):
        is_exact = groups and block.type_size and groups[-1][0].type_size
        if not groups or size * (_STEP if is_exact else _GUESSED_STEP) < largest:
            groups.append([])
            largest = size
        groups[-1].append(block)
    return groups


def _size(page: Page, block: Block) -> float:
    """Return a heading's type size, guessed from its box if the text layer did not give it."""
    if block.type_size:
        return block.type_size
    _, top, _, bottom = block.bbox
    if bottom - top > _TALLEST_HEADING * page.height:
        return 0.0
    # A letter takes about half of a square of its size, on however many lines.
    return min(bottom - top, math.sqrt(area(block.bbox) / (len(block.content) / 2 or 1)))

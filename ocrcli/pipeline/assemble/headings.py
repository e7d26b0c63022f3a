"""Settles the title, and sets heading levels: from the outline or tags, else from numbering and type."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, takewhile

from rapidfuzz import fuzz

from ocrcli.core.document import Block, Page
from ocrcli.pipeline.assemble.heading_ranks import DECIMAL, Rank, number_depths, numbered_ranks, type_ranks
from ocrcli.pipeline.assemble.running_heads import body_of
from ocrcli.sources.base import Bookmark

_HEADINGS = ("title", "heading")
_CHAPTER_LABEL = re.compile(r"(\w+ )?(?:[0-9]{1,2}|[IVX]+|[A-Z])\.?")  # "Chapter 4", or "4" alone
_SAME_TITLE = 88  # out of 100, which allows for a few misread letters
_LONGEST_TITLE = 300  # characters. Comparing longer blocks would only cost time


def set_levels(pages: list[Page], outline: Sequence[Bookmark]) -> None:
    labels = dict(_chapter_labels(pages))
    _settle_title(pages, labels)
    bookmarked = {id(block): level for block, level in _bookmarked(pages, outline)}
    placed = [(page, b) for page in pages for b in page.blocks if b.type == "heading" and id(b) not in labels]
    headings = [block for _, block in placed]
    depths = number_depths(headings)
    ranks = type_ranks(placed)
    known = _tagged(headings) | bookmarked
    if any(block.type_size for block in headings):
        ranks = numbered_ranks(headings, ranks, depths)
    else:
        known = _read_levels(headings, depths, bookmarked)
    _fill_in(headings, ranks, known)
    for page in pages:
        for block in page.blocks:
            if block.type == "title":
                block.level = None
            elif id(block) in labels:
                block.level = bookmarked.get(id(block)) or labels[id(block)].level or 1


def _chapter_labels(pages: list[Page]) -> Iterator[tuple[int, Block]]:
    """Yield the id of each heading such as "Chapter 4" that stands over a chapter's name, and that name."""
    for page in pages:
        for block, name in pairwise(page.blocks):
            if block.type in _HEADINGS and name.type in _HEADINGS and block.type_size and name.type_size:
                label = _CHAPTER_LABEL.fullmatch(block.content)
                if label and (not label[1] or block.type_size < name.type_size):
                    yield id(block), name


def _settle_title(pages: list[Page], labels: dict[int, Block]) -> None:
    """Among headings from a text layer, leave as the title only one that comes early and has no like."""
    placed = [(page, b) for page in pages for b in page.blocks if b.type in _HEADINGS and b.type_size]
    if not placed:
        return
    first_page = placed[0][0]
    proposed = [block for page, block in placed if page is first_page and block.type == "title"]
    has_title = any(b.type == "title" and not b.type_size for page in pages for b in page.blocks)
    if not (proposed or has_title) and first_page.number == 1 and len(placed) > 1:
        # A heading that opens the document is under no other, however small it is.
        opening = takewhile(lambda b: b.type == "heading", (b for b in body_of(first_page) if b.content))
        proposed = [block for block in opening if block.type_size]
        proposed = [] if number_depths(proposed[:1]) else proposed
    title = max(proposed, key=lambda block: block.type_size or 0, default=None)
    ranks = type_ranks(placed)
    alike = [block for _, block in placed if title and ranks[id(block)] == ranks[id(title)]]
    is_chapter = any(id(title) in (label, id(name)) for label, name in labels.items())
    if title and _is_cover(first_page) and len(pages) > 1:
        alike = [block for block in alike if block.content == title.content]
    is_title = len({block.content for block in alike}) == 1 and not is_chapter
    for _, block in placed:
        block.type = "heading"
    for block in alike if is_title else ():
        block.type = "title"


def _is_cover(page: Page) -> bool:
    """Return whether a page has one heading, and under it no sentence, list or table."""
    rest = [block for block in body_of(page) if block.type != "figure"]
    details = [block for block in rest if block.type == "text" and not block.content.endswith(".")]
    return page.number == 1 and len(details) == len(rest) - 1


def _tagged(headings: list[Block]) -> dict[int, int]:
    """Return the levels that the file's tags give, by id, less those that it does not use."""
    tagged = {id(block): block.level for block in headings if block.source == "text-layer" and block.level}
    used = sorted({*tagged.values()})
    return {key: used.index(level) + 1 for key, level in tagged.items()}


def _read_levels(headings: list[Block], depths: dict[int, int], bookmarked: dict[int, int]) -> dict[int, int]:
    """Return the levels that are known of headings from a model, whose sizes are too unsure to count."""
    # An outline may put the numbered chapters under parts.
    shift = max(
        _commonest([bookmarked[key] - depth for key, depth in depths.items() if key in bookmarked]), 0
    )
    known = {key: depth + shift for key, depth in depths.items()} | bookmarked
    # A model that writes Markdown has given its own levels.
    if any(id(block) not in known and (block.level or 1) > 1 for block in headings):
        return {id(block): block.level or 1 for block in headings} | known
    return known


def _fill_in(headings: list[Block], ranks: dict[int, Rank], known: dict[int, int]) -> None:
    """Give each heading its known level, or that of its like, or one more than their parents have."""
    by_rank, parents = defaultdict(list), {}
    open_sections: list[Block] = []
    for block in headings:
        while open_sections and ranks[id(open_sections[-1])] >= ranks[id(block)]:
            open_sections.pop()
        parents[id(block)] = open_sections[-1:]
        open_sections.append(block)
        by_rank[ranks[id(block)]].append(block)
    level = 0
    for rank, alike in sorted(by_rank.items()):
        over = _commonest(parent.level or 1 for block in alike for parent in parents[id(block)])
        # An extract may begin with "2.3", and have "3" only after it.
        own = 1 + (over or (level if rank.depth > 1 else 0))
        level = _commonest(known[id(block)] for block in alike if id(block) in known) or own
        for block in alike:
            block.level = known.get(id(block), level)


def _commonest(numbers: Iterable[int]) -> int:
    """Return the commonest number, the least of equally common ones, or 0 if there are none."""
    counts = Counter(numbers)
    return min(counts, key=lambda number: (-counts[number], number), default=0)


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
    forms = (printed, printed[number.end() :] if (number := DECIMAL.match(printed)) else printed)
    bare = re.sub(r"\W", "", title.casefold())
    return max(fuzz.ratio(re.sub(r"\W", "", form.casefold()), bare) for form in forms) if bare else 0

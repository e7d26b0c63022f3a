"""Decides which lines near a page's edge are headers and footers, and so are left out of the text.

A label from layout or from a model is never enough. A line must be a page number, recur on other pages, or
plainly be a running head. In doubt it stays, as a stray header costs less than a lost total.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

from ocrcli.core.document import MARGIN_TYPES, Block, Page
from ocrcli.layout.margins import keep_body_text, looks_like_page_number
from ocrcli.pipeline.assemble.page_numbers import (
    FEWEST_PAGES,
    YEAR,
    Candidate,
    candidates,
    on_one_line,
    page_numbers,
    take_out_page_numbers,
)

_LONGEST = 200  # characters. A longer text that no reader labelled is a paragraph
_SAME_HEIGHT = 0.015  # of the page's height: about one line
_WIDEST_STEP = 2  # pages between copies, since a head may be on left-hand pages alone
_LEAST_SHARE = 0.4  # of the pages that a series spans: a little under every other page
_TALLEST_HEAD = 1.4  # in heights of the page number beside it. A slide's title is taller

_SECTION_NUMBER = re.compile(
    r"^(?:(?:ch\.|chapter|section|part|appendix) )?\d\d?(?:\.\d\d?)*[.:]? (?=[^\W\d])", re.IGNORECASE
)
_FIGURE = re.compile(r"\D{0,4}\d[\d., ]*\D{0,4}")
_NOTE = re.compile(r"(?:\$\^\{|[*\u2020\u2021]|\d{1,3}\)? ?[^\W\d].*\.$)")


def find_running_heads(pages: list[Page]) -> None:
    """Make each block a header or a footer if there is evidence for that, and give the others a body type."""
    lines = [line for page in pages for line in candidates(page)]
    numbers = page_numbers(lines)
    others = [line for line in lines if line not in numbers]
    take_out_page_numbers(others, numbers)
    left_out = {*numbers, *_beside_page_numbers(others, [*numbers], pages)}
    for series in _recurring(others):
        left_out.update(_copies_to_leave_out(series, len(pages)))
        for line in series:
            line.block.running = not (line in left_out or line.block.type_size) or None
    gone = {id(line.block) for line in left_out}
    left_out -= {line for line in others if _labels_a_figure(line, gone)}
    for line in lines:
        if line in left_out:
            line.block.type, line.block.level, line.block.running = line.edge, None, None
        elif line.is_labelled:
            _keep(line)
    for page in pages:
        keep_body_text(page)


def body_of(page: Page) -> list[Block]:
    """Return a page's blocks without its footnotes, heads and page numbers, even those kept as text."""
    body = [
        block for block in page.blocks if block.type not in (*MARGIN_TYPES, "footnote") and not block.running
    ]
    ends = body[:1] + body[-1:]
    return [b for b in body if not (b.type == "text" and b in ends and looks_like_page_number(b.content))]


def _recurring(lines: list[Candidate]) -> Iterator[list[Candidate]]:
    """Yield each series of candidates that say the same at one height, but for the page's number."""
    alike: defaultdict[tuple[str, str], list[Candidate]] = defaultdict(list)
    for line in lines:
        if line.is_labelled or len(line.text) <= _LONGEST:
            alike[line.edge, line.words.casefold()].append(line)
    for same in alike.values():
        middle = sorted(line.height for line in same)[len(same) // 2]
        if series := _series([line for line in same if abs(line.height - middle) < _SAME_HEIGHT]):
            yield series


def _series(lines: list[Candidate]) -> list[Candidate]:
    """Return those of these like candidates that make a running head, which may be none."""
    numbers = {line.page.number for line in lines}
    is_labelled = any(line.is_labelled for line in lines)
    if len(numbers) < max(FEWEST_PAGES - is_labelled, _LEAST_SHARE * (max(numbers) - min(numbers) + 1)):
        return []
    # "Name: Ann" is data, "Exercise 3" keeps step by chance, and slides share headings.
    is_constant = len({line.text for line in lines}) == 1
    if not is_labelled and (":" in lines[0].text or not (is_constant or lines[0].is_numbered)):
        return []
    # A true heading is taken for one each time, and a running head only now and then.
    is_head = is_constant and any(line.block.type != "heading" for line in lines)
    series = [line for line in lines if line.block.type != "heading" or is_head]
    return series if len(series) > 1 else []


def _copies_to_leave_out(series: list[Candidate], page_count: int) -> list[Candidate]:
    """Return all of a series but the first, and that too if it is surely a head and holds no data."""
    first = series[0]
    is_throughout = len(series) >= _LEAST_SHARE * page_count and any(line.is_labelled for line in series)
    is_data = _holds_data(first.words)
    if is_throughout and not (is_data or first.block.type_size or first.block.type == "heading"):
        return series
    # After a gap it may belong to another letter or invoice in the same file.
    return [
        line for before, line in pairwise(series) if line.page.number - before.page.number <= _WIDEST_STEP
    ]


def _beside_page_numbers(
    lines: list[Candidate], numbers: list[Candidate], pages: list[Page]
) -> list[Candidate]:
    """Return the labelled candidates that are a title on the line of the page's number."""
    on_page = defaultdict(list)
    for number in numbers:
        on_page[number.page.number].append(number.block)
    heads = [
        line
        for line in lines
        if line.is_labelled and _is_title(line.words)
        if line.is_numbered or any(_is_beside(line.block, number) for number in on_page[line.page.number])
    ]
    if len({line.page.number for line in heads}) < FEWEST_PAGES:
        return heads
    # In a longer document a head repeats itself or a heading. A new name on each page does neither.
    known = Counter(_letters(line.words) for line in heads)
    known.update(_letters(b.content) for page in pages for b in page.blocks if b.type in ("heading", "title"))
    return [line for line in heads if known[_letters(line.words)] > 1]


def _is_title(words: str) -> bool:
    return bool(words) and not (words.endswith((".", "!", "?", "\u3002")) or _holds_data(words))


def _letters(title: str) -> str:
    return "".join(filter(str.isalpha, _SECTION_NUMBER.sub("", title))).casefold()


def _is_beside(block: Block, number: Block) -> bool:
    height, own = (each.bbox[3] - each.bbox[1] for each in (block, number))
    return on_one_line(block, number) and height < _TALLEST_HEAD * own


def _labels_a_figure(line: Candidate, left_out: set[int]) -> bool:
    """Return whether it labels an amount that stays. `left_out` has the ids of the blocks that go."""
    return any(
        id(other) not in left_out
        and other.bbox[0] >= line.block.bbox[2]
        and on_one_line(other, line.block)
        and _FIGURE.fullmatch(other.content)
        for other in line.beside
    )


def _holds_data(words: str) -> bool:
    """Return whether a text has a colon, or a figure other than a year or a section's number."""
    return bool(re.search(r"\d|[:\uff1a]", YEAR.sub("", _SECTION_NUMBER.sub("", words))))


def _keep(line: Candidate) -> None:
    """Give a type in the body to a candidate that was labelled and is not left out."""
    block = line.block
    if not line.text:  # lettering that was not read, such as a logo's, can still be seen in its crop
        block.type, block.running = "figure", True
    elif block.type_size and any(map(str.isalpha, line.text)):
        block.type = "heading"
    elif line.edge == "footer" and _NOTE.match(line.text):
        block.type = "footnote"
    else:
        # A paragraph or a table may run on past a stray head, but not past another order's number.
        block.type, block.running = "text", block.running or not _holds_data(line.text) or None

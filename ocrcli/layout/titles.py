"""Finds a page's title, and tells the lines around a title from headings."""

import re
from collections import Counter
from itertools import dropwhile, pairwise, takewhile

from ocrcli.core.words import PageWords, usual_size
from ocrcli.layout.heading_lines import are_centred
from ocrcli.layout.heading_text import Candidate
from ocrcli.layout.typefaces import STEP, TITLE_SIZE, Typeface

_CHAPTER_NUMBER_SIZE = 1.5  # times the body's type. A page number is never so large
_NEAR = 1.5  # ems, from a line down to the title that it belongs to
_NUMBER = re.compile(r"[0-9]{1,2}\.?|[IVX]+\.?")


def find_chapter_numbers(regions: list[Candidate], body: Typeface) -> None:
    """Label as a heading a large number over one. The model takes it for a page number."""
    for each, below in pairwise(regions):
        if below.is_heading and each.region.label in ("text", "header") and each.is_short:
            is_near = 0 < below.region.box[1] - each.region.box[3] < _NEAR * each.face.size
            if (
                is_near
                and each.face.is_larger_than(body, _CHAPTER_NUMBER_SIZE)
                and _NUMBER.fullmatch(each.text)
            ):
                each.region.label = "paragraph_title"


def unlabel_lead_in(first: Candidate, second: Candidate) -> None:
    """Unlabel a small line that opens a page over its title, such as a series' name, but not "Chapter 4"."""
    if first.is_heading and second.is_heading and not (first.region.level or first.face.bold):
        is_chapter = first.is_numbered or _NUMBER.fullmatch(first.text.rpartition(" ")[2])
        if second.face.is_larger_than(first.face, TITLE_SIZE) and not is_chapter:
            first.region.label = "text"


def find_title(flow: list[Candidate], page: PageWords) -> None:
    """Leave at most one title. The model may give several, or take the title for a section's heading."""
    sizes = {each: usual_size(each.region.words) for each in flow if each.is_heading and each.region.words}
    title = max(
        (each for each in sizes if each.region.label == "doc_title"), key=sizes.__getitem__, default=None
    )
    if sizes and not title:
        opening = takewhile(sizes.__contains__, dropwhile(lambda each: each not in sizes, flow))
        first = max(opening, key=sizes.__getitem__)
        stands_out = all(STEP * size < sizes[first] for each, size in sizes.items() if each is not first)
        if (
            stands_out
            and sizes[first] > TITLE_SIZE * usual_size(page.words)
            and not first.text[:1].isdecimal()
        ):
            title = first
    for each in sizes:
        each.region.label = "doc_title" if each is title else "paragraph_title"
    if title:
        _unlabel_byline(title, flow[flow.index(title) + 1 :])


def _unlabel_byline(title: Candidate, rest: list[Candidate]) -> None:
    """Unlabel the authors, the date or the subtitle under the title: they have no section of their own."""
    sections = Counter(
        each.face for each, below in pairwise(rest) if each.is_heading and not below.is_heading
    )
    for each, below in zip(rest, [*rest[1:], None], strict=False):
        if _is_detail(each):
            continue
        if not (each.is_heading and each.face.font) or each.region.level or each.is_numbered:
            return
        is_over_text = below is not None and not below.is_heading
        if sections[each.face] > is_over_text:
            return  # it is set like another heading
        is_plain = not each.face.bold or are_centred(each.region.box, title.region.box, each.face.size)
        if below and is_over_text and not (is_plain and _is_detail(below)):
            return
        each.region.label = "text"


def _is_detail(each: Candidate) -> bool:
    """Return whether a region is a few words that make no sentence, as an address or a date is."""
    is_text = each.region.label in ("text", "algorithm")  # an e-mail address is often set like code
    return is_text and each.is_short and not each.text.endswith((".", ":", "。"))

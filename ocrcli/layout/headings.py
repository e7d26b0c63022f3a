"""Corrects which of a page's regions are headings. Those that the file tags as such are left alone."""

import re
from itertools import pairwise

from ocrcli.core.document import MARGIN_TYPES
from ocrcli.core.words import PageWords, usual_size
from ocrcli.layout.heading_lines import MOST_LINES, PROSE, regroup_lines
from ocrcli.layout.heading_text import Candidate
from ocrcli.layout.lists import BULLET
from ocrcli.layout.margins import margin_of
from ocrcli.layout.regions import Region
from ocrcli.layout.titles import find_chapter_numbers, find_title, unlabel_lead_in
from ocrcli.layout.typefaces import STEP, TITLE_SIZE, Typeface, typeface_of

_LARGE_ON_A_SLIDE, _LARGE_ON_PAPER = 1.1, 1.5  # times the body's type, which on a slide is itself large
_FEWEST_BODY_WORDS = 50  # less "prose" may be a title or a note, on a page that a table fills
_OPENING = 3  # regions, among which a page's title is found
_LONGEST_LABEL = 30  # characters. A longer text is a sentence, which a heading may stand over
_NEAR = 1.5  # ems, from a heading down to what it heads

_WORD = re.compile(r"[^\W\d_]{2}|\ufffd")


def correct_headings(regions: list[Region], page: PageWords) -> list[Region]:
    """Return the regions, which are in reading order, with their headings corrected."""
    prose = [word for region in regions if region.label in PROSE for word in region.words]
    body = typeface_of(prose if len(prose) >= _FEWEST_BODY_WORDS else page.words)
    regions = regroup_lines(regions, body)
    everything = [*map(Candidate, regions)]
    headers = [each for each in everything if each.region.label == "header" and each.is_short]
    flow = [each for each in everything if each.region.block_type not in MARGIN_TYPES]
    if flow and _is_running_head(flow[0], headers, body, page):
        flow.pop(0).region.label = "header"
    _unlabel_false(flow, body)
    _find_missed(flow, body)
    if len(flow) > 1:
        unlabel_lead_in(*flow[:2])
    find_chapter_numbers(everything, body)
    if page.is_first:
        find_title(flow, page)
    if flow:
        for header in headers:
            _judge_header(header, flow[0], body, page)
    return regions


def describe_headings(region: Region, page: PageWords) -> None:
    """Record on a region's finished blocks what the levels of headings are later set from."""
    for block in region.blocks:
        if region.may_be_heading:
            block.type_size = round(usual_size(region.words), 1)
        elif block.type in ("title", "heading"):
            block.level = region.level


def _is_running_head(first: Candidate, headers: list[Candidate], body: Typeface, page: PageWords) -> bool:
    """Return whether the "heading" that opens a page is in its margin, in type too modest for a heading."""
    (width, height), (_, top, _, bottom) = page.size, first.region.box
    if not (first.is_heading and first.is_short and first.face.font) or first.region.level or width > height:
        return False
    if first.face.bold or first.face.is_larger_than(body, _LARGE_ON_A_SLIDE):
        return False
    is_beside = any(other.region.box[1] < (top + bottom) / 2 < other.region.box[3] for other in headers)
    is_small = body.is_larger_than(first.face) and not first.is_numbered
    return (is_beside or is_small) and margin_of(first.region.box, page.size) == "header"


def _unlabel_false(flow: list[Candidate], body: Typeface) -> None:
    for place, each in enumerate(flow):
        if not each.is_heading or each.region.level or not each.region.words:
            continue
        near = [other.region for other in flow[max(place - 1, 0) : place + 2]]
        if each.is_caption(has_owner=any(other.is_picture or other.label == "table" for other in near)):
            each.region.label = "figure_title"
        elif not (each.reads_as_heading(body) and _heads(each, flow[place + 1 : place + 2], body)):
            each.region.label = "text"


def _heads(heading: Candidate, following: list[Candidate], body: Typeface) -> bool:
    """Return whether what follows bears a heading out. The less its type shows, the more that must."""
    face = heading.face
    if heading.is_numbered:
        return True
    if any(below.is_heading and below.region.box[3] < heading.region.box[1] for below in following):
        return False  # it ends its column, and the next has a heading of its own
    if face.bold or face.is_larger_than(body):
        return True
    if not face.font:
        return bool(_WORD.search(heading.text))
    is_small = body.is_larger_than(face) and not face.capitals
    return bool(_WORD.search(heading.text)) and any(
        not (_is_label(below) or (is_small and below.region.is_picture)) for below in following
    )


def _is_label(each: Candidate) -> bool:
    return each.region.label == "text" and sum(len(w.text) for w in each.region.words) <= _LONGEST_LABEL


def _find_missed(flow: list[Candidate], body: Typeface) -> None:
    """Label the lines that are set like a heading on the page, or are numbered, or open it in large type."""
    known = {each.face for each in flow if each.is_heading}
    for place, (each, below) in enumerate(pairwise(flow)):
        if each.region.label not in (*PROSE, "figure_title") or not each.is_short:
            continue
        if not _could_head(each, below, body, is_known=each.face in known):
            continue
        is_numbered = each.is_numbered and each.region.label != "figure_title"
        if each.face in known or is_numbered or (place < _OPENING and _is_largest(each, flow, body)):
            each.region.label = "paragraph_title"


def _could_head(each: Candidate, below: Candidate, body: Typeface, is_known: bool) -> bool:
    """Return whether it is set and worded as a heading. `is_known` says that one on the page has its type."""

    def stands_out(face: Typeface, other: Typeface) -> bool:
        is_slanted = is_known and face.italic and not (other.italic or other.is_larger_than(face))
        return is_slanted or face.is_stronger_than(other)

    if not stands_out(each.face, body):
        return False
    text, words = each.text, each.region.words
    if not any(map(str.isalpha, text)) or text[0].islower() or BULLET.match(text) or text[-1] in ".:":
        return False
    is_whole = all(stands_out(typeface_of([word]), body) for word in words if word.text.isalpha())
    is_over = below.region.box[3] > each.region.box[3]
    is_stronger = below.region.label not in PROSE or stands_out(each.face, below.face)
    is_brief = len(each.lines) <= MOST_LINES and not each.is_caption(has_owner=True)
    return is_whole and is_over and is_stronger and is_brief and each.reads_as_heading(body)


def _is_largest(each: Candidate, flow: list[Candidate], body: Typeface) -> bool:
    others = (other for other in flow if other is not each and (other.is_heading or not other.is_short))
    is_large = each.face.is_larger_than(body, TITLE_SIZE)
    return is_large and all(each.face.is_larger_than(other.face) for other in others)


def _judge_header(header: Candidate, first: Candidate, body: Typeface, page: PageWords) -> None:
    """Say whether a header is a heading unless it proves to be a running head, as a slide's title is."""
    region, face = header.region, header.face
    if region.label != "header":
        return
    if header.is_caption(has_owner=False) and (first.region.is_picture or first.region.label == "table"):
        region.label = "figure_title"
    elif not (first.is_heading and first.face.is_larger_than(face)):
        times = _LARGE_ON_A_SLIDE if page.size[0] > page.size[1] else _LARGE_ON_PAPER
        large = times * (body.size or usual_size(page.words))
        is_large = usual_size(region.words) > max(large, STEP * first.face.size)
        is_near = 0 < first.region.box[1] - region.box[3] < _NEAR * face.size
        is_bold = face.bold and face.is_stronger_than(body) and len(header.lines) == 1
        region.may_be_heading = is_large or (is_near and is_bold and header.reads_as_heading(body))

"""Puts a page's regions in reading order, and corrects the layout model's labels by what the words show."""

import re

from ocrcli.core.document import MARGIN_TYPES
from ocrcli.core.lines import find_lines
from ocrcli.core.words import PageWords, box_of, by_line, plain, usual_size
from ocrcli.layout.headings import correct_headings
from ocrcli.layout.lists import BULLET, unlabel_lone_items
from ocrcli.layout.margins import WORDED_NUMBER, looks_like_page_number, margin_of
from ocrcli.layout.order import reading_order
from ocrcli.layout.prose import is_fixed_pitch, looks_like_code
from ocrcli.layout.regions import Region

_SMALLER = 0.92  # times another size of type: a step of one point at ordinary sizes
_FEWEST_NUMBERED = 3  # headings. Two may be in sequence by chance
_GAP_IN_CODE = 30  # points: about two blank lines
_INDENT, _LINE_GAP = 2, 0.7  # ems, across and down, within which a paragraph's next line begins
_SECTION_NUMBER = re.compile(r"[0-9]{1,2}(\.[0-9]{1,2})*(?=[.)]?\s)")
_NOTE_SIGN = re.compile(r"[*†‡]\s*\w")
_NOTE_NUMBER = re.compile(r"[0-9]{1,3}\)?\s*[^\W\d]")


def label_and_order(regions: list[Region], page: PageWords) -> list[Region]:
    words = [word for region in regions for word in region.words]
    body_size = usual_size(words)
    regions = [piece for region in regions for piece in _split_off_page_number(region, page)]
    _propose_running_heads(regions, page)
    _find_footnotes(regions, body_size, page)
    _find_code(regions, is_typewritten=is_fixed_pitch(words))
    regions = _rejoined(_ordered(regions))
    unlabel_lone_items(regions)
    return correct_headings(regions, page)


def _split_off_page_number(region: Region, page: PageWords) -> list[Region]:
    """Split off a "Page 3" that the model took for the last line of the footnote above it."""
    if region.label in ("text", "footnote", "footer"):
        *above, last = by_line(region.words)
        # In lower case it may be the end of "See page 3".
        is_number = WORDED_NUMBER.fullmatch(text := plain(last)) and not text[0].islower()
        if above and is_number and margin_of(box_of(last), page.size) == "footer":
            rest = region.words[: -len(last)]
            return [
                Region(region.label, box_of(rest), words=rest),
                Region("footer", box_of(last), words=last),
            ]
    return [region]


def _propose_running_heads(regions: list[Region], page: PageWords) -> None:
    """Label the page numbers and logos in the margins, and unlabel each header or footer amid the body."""
    level = [region for region in regions if region.words and region.words[0].turn == 0]
    for region in level:
        body = [other.box for other in level if other is not region and other.label not in MARGIN_TYPES]
        margin, (_, top, _, bottom) = margin_of(region.box, page.size), region.box
        is_outermost = {"header": all(b[3] > top for b in body), "footer": all(b[1] < bottom for b in body)}
        is_number = region.label != "table" and looks_like_page_number(plain(region.words))
        if margin and is_number and is_outermost[margin]:
            region.label = margin
        if region.label in MARGIN_TYPES:
            has_form_value = any(word.field is not None for word in region.words)
            is_body = has_form_value or not (margin or is_outermost[region.label])
            region.label = "text" if is_body else margin or region.label
    for region in regions:
        if region.label == "image" and not region.words and (margin := margin_of(region.box, page.size)):
            region.label = f"{margin}_image"


def _find_footnotes(regions: list[Region], body_size: float, page: PageWords) -> None:
    """Label the notes in small type under the body, which the model takes for lists or for footers."""
    body = [r.box for r in regions if r.label == "text" and usual_size(r.words) >= body_size]
    for region in regions:
        if (
            region.label in ("text", "list_item", "footer")
            and usual_size(region.words) < _SMALLER * body_size
        ):
            left, top, right, _ = region.box
            has_body_below = any(box[1] > top and box[0] < right and box[2] > left for box in body)
            text, is_raised = plain(region.words), region.words[0].size < _SMALLER * usual_size(region.words)
            is_numbered = _NOTE_NUMBER.match(text) and (is_raised or region.label == "list_item")
            if top > page.size[1] / 2 and not has_body_below and (is_numbered or _NOTE_SIGN.match(text)):
                region.label = "footnote"


def _find_code(regions: list[Region], is_typewritten: bool) -> None:
    """Label the listings, for which the model has no name. On a typewritten page the font says nothing."""
    for region in regions:
        words = region.words
        if region.is_picture or region.label in MARGIN_TYPES or any(word.turn != 0 for word in words):
            continue
        if region.label == "footnote" and not words[0].fixed_pitch:  # as a note that gives only an address
            continue
        may_be_code = is_fixed_pitch(words) and not BULLET.match(plain(words))
        if may_be_code and (not is_typewritten or looks_like_code(find_lines(words))):
            region.label = "algorithm"


def _ordered(regions: list[Region]) -> list[Region]:
    """Return the regions in reading order. Turned text would bridge the columns, so it follows them."""
    asides = [r for r in regions if not r.is_picture and all(word.turn != 0 for word in r.words)]
    body = [region for region in regions if region not in asides]
    ordered = reading_order(body)
    # Boxes cannot tell a grid of cards from two columns, but the sequence of their headings can.
    if not _headings_are_in_sequence(ordered):
        in_rows = reading_order(body, by_rows=True)
        ordered = in_rows if _headings_are_in_sequence(in_rows) else ordered
    for region in asides:
        region.label = "aside_text"
    end = len(ordered) - sum(region.block_type == "footer" for region in ordered)
    return [*ordered[:end], *asides, *ordered[end:]]


def _headings_are_in_sequence(regions: list[Region]) -> bool:
    """Return whether the headings are in the order of their numbers or, lacking those, of their drawing."""
    headings = [region.words for region in regions if region.label == "paragraph_title"]
    numbers = [found[0] for words in headings if (found := _SECTION_NUMBER.match(plain(words)))]
    places = [[*map(int, number.split("."))] for number in numbers]
    if len(places) < _FEWEST_NUMBERED:
        places = [[words[0].line] for words in headings]
    return places == sorted(places)


def _rejoined(regions: list[Region]) -> list[Region]:
    """Join the listings that the model broke at a blank line, and the paragraphs broken in mid-sentence."""
    kept: list[Region] = []
    for region in regions:
        if kept and kept[-1].label == region.label and _goes_on(kept[-1], region):
            kept[-1].absorb(region)
        else:
            kept.append(region)
    return kept


def _goes_on(above: Region, region: Region) -> bool:
    if region.label not in ("algorithm", "text"):
        return False
    first, gap = region.words[0], region.box[1] - above.box[3]
    if region.label == "algorithm":
        return -first.size / 2 < gap < _GAP_IN_CODE
    is_aligned = abs(above.box[0] - region.box[0]) < _INDENT * first.size
    return first.text[0].islower() and is_aligned and -first.size / 2 < gap < _LINE_GAP * first.size

"""Puts a page's regions in reading order, and corrects the layout model's labels by what the words show."""

import re
from heapq import nlargest, nsmallest
from itertools import pairwise

from ocrcli.core.document import MARGIN_TYPES
from ocrcli.core.geometry import Box, area, grown, union
from ocrcli.core.lines import find_lines
from ocrcli.core.text import right_to_left_share
from ocrcli.core.words import PageWords, box_of, by_line, is_right_to_left, plain
from ocrcli.layout.headings import correct_headings
from ocrcli.layout.lists import BULLET, unlabel_lone_items
from ocrcli.layout.margins import WORDED_NUMBER, looks_like_page_number, margin_of, number_margin_of
from ocrcli.layout.neighbours import neighbours
from ocrcli.layout.notes import (
    body_size,
    find_footnotes,
    find_insets,
    find_margin_notes,
    split_off_margin_notes,
    with_margin_notes,
)
from ocrcli.layout.order import reading_order
from ocrcli.layout.prose import is_fixed_pitch, looks_like_code
from ocrcli.layout.regions import Region

_FEWEST_NUMBERED = 3  # headings. Two may be in sequence by chance
_GAP_IN_CODE = 30  # points: about two blank lines
_MAY_JOIN = {("algorithm", "algorithm"), ("text", "text"), ("list_item", "text")}
_FEWEST_IN_A_LINE = 6  # words. Fewer are a label or a heading, which end without a stop
_LINE_GAP, _DOUBLE_SPACED = 0.7, 1.5  # ems between a paragraph's lines, at the most
_RAGGED = 2  # ems that a full line may fall short
_HANG = 3  # ems that an item's text may stand in from its bullet
_FIRST_INDENT = 7  # ems. A typist may indent a paragraph's first line by an inch
_SECTION_NUMBER = re.compile(r"[0-9]{1,2}(\.[0-9]{1,2})*(?=[.)]?\s)")
_SAME_LEADING = 1.1  # times the spacing of a paragraph's lines, which may be double
_LONG_RULE = 0.7  # of the width of the page's content. Such a rule ends the columns above it
_HAIRLINE = 0.5  # points


def label_and_order(regions: list[Region], page: PageWords) -> list[Region]:
    if not regions:
        return []
    words = [word for region in regions for word in region.words]
    regions = [piece for region in regions for piece in _split_off_page_number(region, page)]
    regions = [piece for region in regions for piece in split_off_margin_notes(region)]
    _propose_running_heads(regions, page)
    size = body_size(regions)
    margin_notes = find_margin_notes(regions, size)
    footnotes = find_footnotes([region for region in regions if region not in margin_notes], size, page)
    if not page.is_scanned:  # whose listings are found already
        _find_code(regions, is_typewritten=is_fixed_pitch(words))
    regions = _ordered(regions, footnotes, margin_notes, find_insets(regions, size), page)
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
    body = [region for region in level if region.label not in MARGIN_TYPES]
    # Two of each, since one may be the region itself.
    highest, lowest = nsmallest(2, body, lambda r: r.box[3]), nlargest(2, body, lambda r: r.box[1])
    for region in level:
        margin, (_, top, _, bottom) = margin_of(region.box, page.size), region.box
        is_outermost = {
            "header": all(other.box[3] > top for other in highest if other is not region),
            "footer": all(other.box[1] < bottom for other in lowest if other is not region),
        }
        is_number = region.label not in ("table", "content") and looks_like_page_number(plain(region.words))
        if is_number and (edge := number_margin_of(region.box, page.size)) and is_outermost[edge]:
            region.label = edge
        if region.label in MARGIN_TYPES:
            has_form_value = any(word.field is not None for word in region.words)
            is_body = has_form_value or not (margin or is_outermost[region.label])
            region.label = "text" if is_body else margin or region.label
    for region in regions:
        if region.label == "image" and not region.words and (margin := margin_of(region.box, page.size)):
            region.label = f"{margin}_image"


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


def _ordered(
    regions: list[Region],
    footnotes: set[Region],
    margin_notes: set[Region],
    insets: list[Region],
    page: PageWords,
) -> list[Region]:
    """Return the regions in reading order. Insets and turned text would bridge columns, so they follow."""
    turned = [region for region in regions if _is_turned(region)]
    for region in turned:
        region.label = "aside_text" if region.label == "text" else region.label
    asides = [*dict.fromkeys(region for region in (*insets, *turned) if region not in margin_notes)]
    apart = {*asides, *margin_notes}
    level = [region for region in regions if region not in apart]
    from_right, rules = _is_read_from_right(level, page), _dividing_rules(level, page)
    ordered = reading_order(level, from_right=from_right, rules=rules)
    # Boxes cannot tell a grid of cards from two columns, but the sequence of their headings can.
    if not _headings_are_in_sequence(ordered):
        in_rows = reading_order(level, by_rows=True, from_right=from_right, rules=rules)
        ordered = in_rows if _headings_are_in_sequence(in_rows) else ordered
    headers, footers = ([region for region in ordered if region.block_type == kind] for kind in MARGIN_TYPES)
    body = _rejoined([r for r in ordered if r.block_type not in MARGIN_TYPES and r not in footnotes])
    notes = [region for region in ordered if region in footnotes]
    end = len(body)  # a line under the footnotes stays after them
    while notes and end and body[end - 1].box[1] > notes[-1].box[3]:
        end -= 1
    return [*headers, *with_margin_notes(body[:end], margin_notes), *asides, *notes, *body[end:], *footers]


def _is_turned(region: Region) -> bool:
    return (
        not region.is_picture and region.label != "vertical_text" and all(w.turn != 0 for w in region.words)
    )


def _is_read_from_right(regions: list[Region], page: PageWords) -> bool:
    """Return whether a page is mostly vertical writing, or in a script that runs from right to left."""
    vertical = sum(area(region.box) for region in regions if region.label == "vertical_text")
    if vertical or not is_right_to_left(page.words):
        return 2 * vertical > sum(area(region.box) for region in regions if not region.is_picture)
    return right_to_left_share(plain(page.words)) > 1 / 2


def _dividing_rules(regions: list[Region], page: PageWords) -> list[Box]:
    """Return the long level rules that touch no region, such as one under a masthead."""
    if not regions:
        return []
    left, _, right, _ = union(region.box for region in regions)
    long = [grown(r, 0, _HAIRLINE) for r in page.rules if r[2] - r[0] > _LONG_RULE * (right - left)]
    touched = neighbours(long, [region.box for region in regions])
    return [rule for rule, near in zip(long, touched, strict=True) if not near]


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
    groups: list[list[Region]] = []
    for region in regions:
        if not (groups and _goes_on(groups[-1][-1], region)):
            groups.append([])
        groups[-1].append(region)
    for first, *rest in groups:
        if words := [word for region in rest for word in region.words]:
            first.absorb(Region(first.label, box_of(words), words=words))
    return [group[0] for group in groups]


def _goes_on(above: Region, region: Region) -> bool:
    if (above.label, region.label) not in _MAY_JOIN:
        return False
    first, last = region.words[0], above.words[-1]
    em, gap, indent = first.size, region.box[1] - above.box[3], above.box[0] - region.box[0]
    if region.label == "algorithm":
        return -em / 2 < gap < _GAP_IN_CODE
    if gap < -em / 2 or not -_HANG * em < indent < _FIRST_INDENT * em:
        return False
    is_broken_off = last.text[-1].isalpha() and len(above.words) >= _FEWEST_IN_A_LINE
    if first.is_scanned and (first.block, first.line) == (last.block, last.line + 1):  # so they are close
        is_broken_off |= last.text[-1] in ",-" and len(above.words) >= _FEWEST_IN_A_LINE
    if first.text[0].islower():
        return gap < (_DOUBLE_SPACED if is_broken_off else _LINE_GAP) * em
    # Before a capital, the line above must be full, and in the same type at the same spacing.
    steps = (b.baseline - a.baseline for each in (above, region) for a, b in pairwise(each.words))
    leading = min((step for step in steps if step > em), default=0)
    is_next = first.baseline - last.baseline < _SAME_LEADING * leading
    is_full = last.box[2] > region.box[2] - _RAGGED * em
    return is_broken_off and is_next and is_full and (first.font, em) == (last.font, last.size)

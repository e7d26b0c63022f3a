"""Finds footnotes, notes in the side margins and insets, and keeps them out of the body's reading order."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import replace
from operator import itemgetter
from statistics import median_high

import numpy as np

from ocrcli.core.document import MARGIN_TYPES
from ocrcli.core.geometry import Box, grown, union
from ocrcli.core.words import PageWords, Word, box_of, plain
from ocrcli.layout.neighbours import neighbours
from ocrcli.layout.regions import Region

_SMALLER = 0.92  # times another size of type: a step of one point at ordinary sizes
_LEAST_BODY = 0.15  # of a page's prose. The rest may be notes
_STRIPS = 200  # across the page, in each of which the lowest text is tracked
_RULE_ABOVE = 2  # ems, at the most, between notes and the rule that sets them off
_HANG = 4  # ems, at the most, by which a note's text is indented past its number and the rule
_LONGEST_RULE = 0.6  # of the notes' width. A longer rule may be a table's or a footer's
_SHORTEST_PROSE = 100  # characters: more than a line
_LONGEST_MARK = 4  # characters, as in "(iv)"
_WIDE = 0.6  # of the widest prose on the page. Narrower prose does not set the body's edges
_NARROW = 0.45  # of the widest prose. A wider neighbour is a column of its own
_MOST_FILLED = 0.5  # of the body's height. A margin that holds more is a column
_SAME_TOP = 0.5  # ems, between a label and the text that it stands beside
_CLEAR = 0.6  # ems between a note and the text beside it, at the least
_NEAR = 4  # ems from an inset, within which its columns have their full width again
_MAY_BE_NOTES = ("text", "footnote", "paragraph_title")  # a note may have a heading of its own
_NOTE_SIGN = re.compile(r"[*†‡]\s*\w")
_NOTE_NUMBER = re.compile(r"\(?[0-9]{1,3}[.)]?\s*[\"'\u2018\u201c(\[]*[^\W\d]")


def body_size(regions: list[Region]) -> float:
    """Return the size of the body's type: the usual one, or a larger one that much of the prose has."""
    lengths: Counter[float] = Counter()
    for region in regions:
        if region.label in ("text", "list_item", "footnote"):
            lengths[round(_size_of(region), 1)] += sum(len(word.text) for word in region.words)
    least = max(_LEAST_BODY * lengths.total(), _SHORTEST_PROSE)
    commonest = max(lengths, key=lengths.__getitem__, default=0)
    return max([commonest, *(size for size, length in lengths.items() if length >= least)])


def find_footnotes(regions: list[Region], size: float, page: PageWords) -> set[Region]:
    """Label the notes in small type that have no body below them, and return those that are numbered."""
    notes: set[Region] = set()
    listed: set[Region] = set()  # those of them that the model took for list items
    has_body = np.zeros(_STRIPS + 1, bool)  # in each strip, below the region that has been reached
    rules = sorted(page.rules, key=itemgetter(1))
    for region in sorted(regions, key=lambda region: -region.box[1]):
        if not _is_level(region) or region.label in ("header", "image"):
            continue
        left, right = (int(min(max(side / page.size[0], 0), 1) * _STRIPS) for side in region.box[::2])
        strips = slice(left, right + 1)
        is_small = not _is_body_size(region, size)
        if not (region.label == "footnote" or (is_small and region.label in ("text", "list_item", "footer"))):
            has_body[strips] |= region.label != "footer" and len(region.words) > 1
        # A note that began in an earlier column has no mark.
        elif not has_body[strips].any() and (_is_marked(region, page) or _is_under_short_rule(region, rules)):
            listed |= {region} if region.label == "list_item" else set()
            region.label = "footnote"
            notes |= set() if _NOTE_SIGN.match(plain(region.words)) else {region}
    # Small numbered items that are not all at the foot are a list, such as the references.
    items = (region for region in regions if region.label == "list_item" and not _is_body_size(region, size))
    if any(_NOTE_NUMBER.match(plain(region.words[:4])) for region in items):
        for region in listed:
            region.label = "list_item"
        notes -= listed
    return notes


def _size_of(region: Region) -> float:
    return median_high(word.size for word in region.words)


def _is_level(region: Region) -> bool:
    return bool(region.words) and region.words[0].turn == 0


def _is_marked(region: Region, page: PageWords) -> bool:
    """Return whether a region begins with a note's mark. High on the page, only a raised one counts."""
    text, is_low = plain(region.words[:4]), region.box[1] > page.size[1] / 2
    if not _NOTE_NUMBER.match(text):
        return is_low and bool(_NOTE_SIGN.match(text))
    number = next(word for word in region.words if word.text != "(")
    is_raised = number.size < _SMALLER * _size_of(region)
    is_item = region.label == "list_item" or number.text.endswith((".", ")"))
    return is_raised or region.label == "footnote" or (is_low and is_item)


def _is_under_short_rule(region: Region, rules: list[Box]) -> bool:
    """Return whether a footnotes' rule, alone, is just above a region. The rules are sorted by their tops."""
    (left, top, right, _), em = region.box, region.words[0].size
    start, end = (bisect_left(rules, y, key=itemgetter(1)) for y in (top - _RULE_ABOVE * em, top))
    above = [rule for rule in rules[start:end] if rule[2] > left and rule[0] < right]
    if len(above) != 1:
        return False
    indent, length = left - above[0][0], above[0][2] - above[0][0]
    return -em < indent < _HANG * em and em < length < _LONGEST_RULE * (right - left)


def split_off_margin_notes(region: Region) -> list[Region]:
    """Split from a paragraph the words in smaller type beside it, which the model took for part of it."""
    if region.label not in ("text", "list_item"):
        return [region]
    size = _size_of(region)
    body = [word for word in region.words if word.size >= _SMALLER * size]
    if len(body) == len(region.words):
        return [region]
    left, top, right, bottom = grown(box_of(body), _CLEAR * size, 0)
    sides = [w for w in region.words if w.box[2] < left], [w for w in region.words if w.box[0] > right]
    is_paragraph = bottom - top > 2 * size  # one line shows no edge
    notes = [side for side in sides if is_paragraph and _may_be_note(side, body)]
    taken = {word for side in notes for word in side}
    rest = [word for word in region.words if word not in taken]
    own = replace(region, box=box_of(rest), words=rest)
    return [own, *(Region("text", box_of(side), words=side) for side in notes)]


def _may_be_note(words: list[Word], body: list[Word]) -> bool:
    """Return False for an item's mark, and for remarks that each end one of the body's lines."""
    own, others = ({round(word.baseline) for word in each} for each in (words, body))
    return len(plain(words)) > _LONGEST_MARK and (len(own) == 1 or not own <= others)


def find_margin_notes(regions: list[Region], size: float) -> set[Region]:
    """Return the notes and labels that stand beside the body. Notes in small type are labelled as asides."""
    level = [region for region in regions if _is_level(region) and region.label not in MARGIN_TYPES]
    prose = [r.box for r in level if r.label in ("text", "list_item") and _is_prose(r, size)]
    if not prose:
        return set()
    widest = max(box[2] - box[0] for box in prose)
    left, top, right, bottom = union(box for box in prose if box[2] - box[0] > _WIDE * widest)
    beside = [r for r in regions if r.box[3] > top and r.box[1] < bottom and r.label not in MARGIN_TYPES]
    tops = sorted(r.box[1] for r in beside if r.box[2] > left and r.box[0] < right)
    found: set[Region] = set()
    for side in ([r for r in beside if r.box[2] <= left], [r for r in beside if r.box[0] >= right]):
        if not side or any(region.is_picture or not _is_level(region) for region in side):
            continue
        start, _, end, _ = union(region.box for region in side)
        if end - start > _NARROW * widest:
            continue
        notes = [r for r in side if r.label in _MAY_BE_NOTES and not _is_body_size(r, size)]
        for region in notes:
            region.label = "aside_text"
        is_sparse = sum(r.box[3] - r.box[1] for r in side) < _MOST_FILLED * (bottom - top)
        labels = [region for region in side if end <= left and _is_level_with_one(region, tops)]
        if is_sparse and len({*notes, *labels}) == len(side):
            found.update(side)
    return found


def _is_body_size(region: Region, size: float) -> bool:
    return _size_of(region) >= _SMALLER * size


def _is_prose(region: Region, size: float) -> bool:
    return sum(len(word.text) for word in region.words) >= _SHORTEST_PROSE and _is_body_size(region, size)


def _is_level_with_one(region: Region, tops: list[float]) -> bool:
    slack = _SAME_TOP * region.words[0].size
    return bisect_left(tops, region.box[1] - slack) < bisect_left(tops, region.box[1] + slack)


def find_insets(regions: list[Region], size: float) -> list[Region]:
    """Return the quotations and pictures that two columns flow round. Quotations are labelled as asides."""
    prose = [r.box for r in regions if r.label == "text" and _is_prose(r, size)]
    reaches = [grown(region.box, _NEAR * size, _NEAR * size) for region in regions]
    insets = []
    for region, near in zip(regions, neighbours(reaches, prose), strict=True):
        left, top, right, bottom = grown(region.box, -size, 0)
        boxes = [prose[place] for place in near]
        from_left = [box for box in boxes if box[0] < region.box[0] - size and box[2] < right]
        from_right = [box for box in boxes if box[2] > region.box[2] + size and box[0] > left]
        is_between = all(any(b[1] < bottom and b[3] > top for b in side) for side in (from_left, from_right))
        if is_between and any(box[2] > left for box in from_left) and any(b[0] < right for b in from_right):
            region.label = "aside_text" if region.block_type in ("text", "heading") else region.label
            insets.append(region)
    return insets


def with_margin_notes(body: list[Region], notes: set[Region]) -> list[Region]:
    """Return the ordered body with each note after the text that it is beside, and each label before."""
    ordered = sorted(notes, key=lambda note: note.box[1::-1])
    width = max((region.box[2] for region in [*body, *ordered]), default=0)
    first_lines = [(0, note.box[1], width, note.box[1] + note.words[0].size) for note in ordered]
    before, after = defaultdict[int, list[Region]](list), defaultdict[int, list[Region]](list)
    place = 0  # one that is beside nothing goes with the note above it
    for note, level in zip(ordered, neighbours(first_lines, [region.box for region in body]), strict=True):
        left, _, right, _ = note.box
        place = min(level, key=lambda n: max(body[n].box[0] - right, left - body[n].box[2]), default=place)
        (after if note.label == "aside_text" else before)[place].append(note)
    placed = [each for n, region in enumerate(body) for each in (*before[n], region, *after[n])]
    return placed or ordered

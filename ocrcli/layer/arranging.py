"""Puts a page's zones in reading order, and corrects the layout model's labels by what the words show."""

import re

from ocrcli.checks.margins import FURNITURE
from ocrcli.document import Box
from ocrcli.layer.prose import is_code
from ocrcli.layer.rows import rows_of
from ocrcli.layer.words import plain, usual_size
from ocrcli.layer.zones import Zone
from ocrcli.layout.frames import Frame
from ocrcli.layout.order import reading_order
from ocrcli.layout.regions import Region

_PAGE_NUMBER = re.compile(r"(page )?[-\u2013 ]*[0-9]{1,4}( ?(/|of) ?[0-9]{1,4})?[-\u2013 ]*", re.IGNORECASE)
_MARGIN = 0.12  # of the page's height, unless it is a scroll
_SECTION_NUMBER = re.compile(r"[0-9]{1,2}(\.[0-9]{1,2})*(?=[.)]?\s)")
_NOTE_SIGN = re.compile(r"[*†‡]\s*\w")
_NOTE_NUMBER = re.compile(r"[0-9]{1,3}\)?\s*[^\W\d]")


def arranged(zones: list[Zone], frame: Frame, is_first_page: bool) -> list[Zone]:
    words = [word for zone in zones for word in zone.words]
    body_size = usual_size(words)
    is_typed = sum(len(w.text) for w in words if w.fixed_pitch) > 0.9 * sum(len(w.text) for w in words)
    _settle_furniture(zones, frame)
    _find_footnotes(zones, body_size, frame)
    zones = _rejoined(_with_code(_ordered(zones, frame), is_typed, frame), frame)
    if is_first_page:
        _find_title(zones, body_size)
    return zones


def _settle_furniture(zones: list[Zone], frame: Frame) -> None:
    """A header or footer has no body text beyond it, and a bare number out there is the page's."""
    _, _, width, height = frame.box
    margin = _MARGIN * min(height, 2 * width)
    boxes = {zone: zone.box(frame) for zone in zones}
    level = [zone for zone in zones if zone.words and zone.words[0].turn == frame.turn]
    for zone in level:
        _, top, _, bottom = boxes[zone]
        body = [boxes[other] for other in level if other is not zone and other.label not in FURNITURE]
        is_first, is_last = all(box[3] > top for box in body), all(box[1] < bottom for box in body)
        is_high, is_low = bottom < margin, top > height - margin
        if _PAGE_NUMBER.fullmatch(plain(zone.words)) and zone.label != "table":
            is_alone = all(box[3] < top for box in body) and top > height - 1.7 * margin
            if (is_first and is_high) or (is_last and is_low) or is_alone:
                zone.label = "header" if is_high else "footer"
        if zone.label in FURNITURE:
            if is_high or is_low:
                zone.label = "header" if is_high else "footer"
            elif any(box[1] < top if zone.label == "header" else box[3] > bottom for box in body):
                zone.label = "text"
            if any(word.field is not None for word in zone.words):
                zone.label = "text"
    for zone in zones:
        _, top, _, bottom = boxes[zone]
        if zone.label == "image" and not zone.words and (bottom < margin or top > height - margin):
            zone.label = "header_image" if top < height / 2 else "footer_image"


def _ordered(zones: list[Zone], frame: Frame) -> list[Zone]:
    """Watermarks and notes up the margin come after the body, whose columns they would bridge."""
    asides = [z for z in zones if not z.picture and all(word.turn != frame.turn for word in z.words)]
    regions = {Region(zone.label, zone.box(frame)): zone for zone in zones if zone not in asides}
    ordered = [regions[region] for region in reading_order([*regions])]
    # Boxes cannot tell a grid of cards from two columns, but the sequence of their headings can.
    if not _headings_are_in_sequence(ordered):
        in_rows = [regions[region] for region in reading_order([*regions], by_rows=True)]
        ordered = in_rows if _headings_are_in_sequence(in_rows) else ordered
    for zone in asides:
        zone.label = "aside_text"
    end = len(ordered) - sum(zone.label.startswith("footer") for zone in ordered)
    return [*ordered[:end], *asides, *ordered[end:]]


def _headings_are_in_sequence(zones: list[Zone]) -> bool:
    """By their numbers, or else by the order of drawing."""
    headings = [zone.words for zone in zones if zone.label == "paragraph_title"]
    numbers = [found[0] for words in headings if (found := _SECTION_NUMBER.match(plain(words)))]
    places = [[*map(int, number.split("."))] for number in numbers]
    if len(places) < 3:
        places = [[words[0].line] for words in headings]
    return places == sorted(places)


def _with_code(zones: list[Zone], is_typed: bool, frame: Frame) -> list[Zone]:
    """The layout model has no name for code, and breaks it up at blank lines."""
    kept: list[Zone] = []
    for zone in zones:
        is_level = zone.words and all(word.turn == frame.turn for word in zone.words)
        may_be = is_level and not zone.picture and zone.label not in FURNITURE
        may_be = may_be and (zone.label != "footnote" or zone.words[0].fixed_pitch)
        if may_be and any(word.fixed_pitch for word in zone.words) and is_code(rows_of(zone.words), is_typed):
            zone.label = "algorithm"
            if kept and kept[-1].label == "algorithm" and _follows(kept[-1].box(frame), zone.box(frame)):
                kept[-1].words += zone.words
                continue
        kept.append(zone)
    return kept


def _follows(above: Box, box: Box) -> bool:
    return -2 < box[1] - above[3] < 30


def _find_title(zones: list[Zone], body_size: float) -> None:
    """The model seldom tells a title from a heading. A document's title is the first page's largest."""
    headings = [zone for zone in zones if zone.label == "paragraph_title"]
    if not headings or any(zone.label == "doc_title" for zone in zones):
        return
    first, *others = sorted(headings, key=lambda zone: -usual_size(zone.words))
    size = usual_size(first.words)
    stands_out = size > 1.25 * body_size and all(usual_size(zone.words) < 0.95 * size for zone in others)
    if stands_out and first is headings[0] and not first.words[0].text[0].isdecimal():
        first.label = "doc_title"


def _find_footnotes(zones: list[Zone], body_size: float, frame: Frame) -> None:
    """The model takes some for lists, and some for footers, which would be left out."""
    body = [zone.box(frame) for zone in zones if zone.label == "text" and usual_size(zone.words) >= body_size]
    for zone in zones:
        if zone.label in ("text", "list_item", "footer") and usual_size(zone.words) < 0.92 * body_size:
            left, top, right, _ = zone.box(frame)
            is_last = top > frame.box[3] / 2 and not any(
                b[1] > top and b[0] < right and b[2] > left for b in body
            )
            text, is_small = plain(zone.words), zone.words[0].size < 0.9 * usual_size(zone.words)
            is_numbered = _NOTE_NUMBER.match(text) and (is_small or zone.label == "list_item")
            if is_last and (is_numbered or _NOTE_SIGN.match(text)):
                zone.label = "footnote"


def _rejoined(zones: list[Zone], frame: Frame) -> list[Zone]:
    """The model breaks some paragraphs in the middle of a sentence."""
    kept: list[Zone] = []
    for zone in zones:
        if kept and kept[-1].label == zone.label == "text" and zone.words[0].text[0].islower():
            above, box, size = kept[-1].box(frame), zone.box(frame), zone.words[0].size
            if abs(above[0] - box[0]) < 2 * size and -size / 2 < box[1] - above[3] < 0.7 * size:
                kept[-1].words += zone.words
                continue
        kept.append(zone)
    return kept

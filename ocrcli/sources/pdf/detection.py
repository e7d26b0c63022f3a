"""Finds a PDF page's regions: from its tags where they are sound, and else with the layout model."""

from collections import Counter
from contextlib import suppress
from itertools import groupby

import numpy as np
import pymupdf

from ocrcli.core.geometry import Box, overlaps, union
from ocrcli.core.words import PageWords
from ocrcli.sources.base import Detection
from ocrcli.sources.pdf.adapter import DAMAGE_ERRORS
from ocrcli.sources.pdf.adapter.layout_model import detect_on_page
from ocrcli.sources.pdf.tags import UNKNOWN, UNTAGGED, Element, read_tags

_MOST_WORDS = 3000  # MuPDF's time to read tags grows faster than their number
_FEWEST_ELEMENTS = 3  # fewer may be a whole page that was tagged as one paragraph
_MARGIN = 0.1  # of the page's height
_SENTENCE_ENDS = (".", ":", "?", "!", "\u201d", "\u3002")
_SENTENCE_LENGTH = 40  # characters. A shorter paragraph may be a heading that was only set in bold


def detect_regions(page: pymupdf.Page, turn: int, words: PageWords) -> list[Detection]:
    """Return the regions on the stored page turned by `turn`, whose words are given."""
    elements = []
    if len(words.words) <= _MOST_WORDS:
        with suppress(*DAMAGE_ERRORS):
            elements = read_tags(page, turn)
    if not elements:
        return detect_on_page(page, turn)
    if _are_complete(elements, words.size[1]):
        return [found for element in elements for found in _detections(element, words.size[1])]
    return _merged(elements, detect_on_page(page, turn), words.size[1])


def _are_complete(elements: list[Element], height: float) -> bool:
    """Return whether the tags leave nothing for the model. "P" is also put on much that is not prose."""
    tagged = [element for element in elements if element.kind != UNTAGGED]
    untagged = [line for element in elements if element.kind == UNTAGGED for line in element.lines]
    return (
        len(tagged) >= _FEWEST_ELEMENTS
        and all(element.kind not in (UNKNOWN, "table") for element in tagged)
        and all(_is_prose(element, element is tagged[-1]) for element in tagged if element.kind == "text")
        and all(bottom < _MARGIN * height or top > (1 - _MARGIN) * height for _, top, _, bottom in untagged)
    )


def _is_prose(paragraph: Element, is_last: bool) -> bool:
    ends = paragraph.text.endswith(_SENTENCE_ENDS)
    goes_on_overleaf = is_last and len(paragraph.lines) > 1
    return len(paragraph.text) > _SENTENCE_LENGTH and (ends or goes_on_overleaf)


def _detections(element: Element, height: float) -> list[Detection]:
    if element.kind == UNTAGGED:
        kinds = ("page-header" if top < height / 2 else "page-footer" for _, top, _, _ in element.lines)
        return [Detection(kind, line, [line]) for kind, line in zip(kinds, element.lines, strict=True)]
    box = union(element.lines)
    is_callout = element.kind == "footnote" and box[3] < height / 2
    return [Detection("text" if is_callout else element.kind, box, element.lines, element.level)]


def _merged(elements: list[Element], detections: list[Detection], height: float) -> list[Detection]:
    """Return the tags' regions, and the model's for the rest. It also says what a "P" is, if not prose."""
    claims = [element for element in elements if element.kind not in (UNKNOWN, UNTAGGED)]
    owners = _owners([line for found in detections for line in found.lines], claims)
    kept, totals, others = dict.fromkeys(claims), Counter(owners.values()), []
    for found in detections:
        own = Counter(owners[line] for line in found.lines if line in owners)
        if found.kind == "table" and (table := next((each for each in own if each.kind == "table"), None)):
            # A head that is repeated on each page is left untagged.
            table.lines += [line for line in found.lines if line not in owners]
            continue
        others.append(found)
        for element, count in own.items():
            if element.kind == "text" and 2 * count >= totals[element] and _overrules(found.kind, element):
                kept.pop(element, None)
    taken = {line for line, owner in owners.items() if owner in kept}
    tagged = [found for element in kept for found in _detections(element, height)]
    return [*tagged, *(part for found in others for part in _without(found, taken))]


def _without(found: Detection, taken: set[Box]) -> list[Detection]:
    """Return the parts of a region that lie above, between and below some lines."""
    if taken.isdisjoint(found.lines):
        return [found]
    runs = groupby(sorted(found.lines, key=lambda line: line[1]), taken.__contains__)
    parts = [[*run] for is_taken, run in runs if not is_taken]
    return [Detection(found.kind, union(lines), lines) for lines in parts]


def _overrules(kind: str, paragraph: Element) -> bool:
    """Return whether the model's name for most of a "P" is to be believed over the tag."""
    if kind == "list-item":  # one whose bullet or number was typed by hand
        return not paragraph.text[:2].isalpha()
    return kind != "text"


def _owners(lines: list[Box], elements: list[Element]) -> dict[Box, Element]:
    """Return the element that covers most of each line, if one covers over half. The model has few lines."""
    boxes, best = np.reshape(lines, (-1, 4)), np.full(len(lines), 0.5)
    owners: dict[Box, Element] = {}
    for element in elements:
        own = [union(element.lines)] if element.kind == "table" else element.lines
        shares = sum(overlaps(boxes, box) for box in own)
        owners |= {lines[place]: element for place in np.flatnonzero(shares > best)}
        best = np.maximum(best, shares)
    return owners

"""Finds a scan's displayed formulas. The line reader gives each in pieces, and may miss its tall signs."""

import re
from collections import defaultdict
from itertools import groupby
from operator import attrgetter

from ocrcli.core.document import MARGIN_TYPES
from ocrcli.core.geometry import Box, grown, share_inside, union
from ocrcli.core.words import PageWords, Word, box_of, by_line, plain, usual_size
from ocrcli.layout.neighbours import neighbours
from ocrcli.layout.regions import Region

_SIGN = re.compile("[=\u2200-\u2211\u221a-\u22ff]")  # a relation or an operator, but no minus or slash
_TERM = re.compile(r"[+\u2212\xd7^(\u0370-\u03ff\xb2\xb3\u2070-\u209f\u2200-\u22ff]")
_LETTER = re.compile("[A-Za-z\u0370-\u03ff]")
_LONG_WORD = re.compile(r"[A-Za-z]{4,}|[\u0400-\u04ff\u3040-\ud7a3]+")
_NUMBER = re.compile(r"\([\dA-Z][\d.a-z]{0,5}\)")
_OTHER_THAN_FORMULAS = ("table", "list_item", *MARGIN_TYPES)
_MOST_PROSE = 0.3  # of the characters, for a region that the layout model did not take for a formula
_FEWEST_TERMS = 3  # signs, in an expression that has no relation
# In ems.
_BESIDE, _ABOVE = 1.2, 0.45  # by which each piece is grown, to meet the others of its formula
_ROOM = 0.3  # around its words' boxes, which leave out scripts and the ends of brackets
_TALLEST_SIGN = 3


def with_formulas(regions: list[Region], page: PageWords) -> list[Region]:
    """Return the regions with one for each formula. Pieces that have no sign of one keep their places."""
    seeds = [region for region in regions if region.label == "display_formula" or _is_equation(region)]
    if not seeds:
        return regions
    em = usual_size(page.words)
    are_seeds = {*seeds}
    scraps = [region for region in regions if region not in are_seeds and _is_scrap(region)]
    pieces = [(line, region) for region in (*seeds, *scraps) for line in by_line(region.words)]
    pieces = [(line, region) for line, region in pieces if not _is_sentence(line)]
    boxes = [grown(_reach(line, region), _BESIDE * em, _ABOVE * em) for line, region in pieces]
    formulas = []
    for group in _groups(boxes):
        words = sorted((word for place in group for word in pieces[place][0]), key=lambda word: word.line)
        text = plain(words)
        has_signs = _SIGN.search(text) or len(_TERM.findall(text)) >= _FEWEST_TERMS
        if has_signs and any(pieces[place][1] in are_seeds for place in group):
            formulas.append(Region("display_formula", _box_with_signs(words, page, em), words=words))
    taken = {word for formula in formulas for word in formula.words}
    return [*(part for region in regions for part in _rest(region, taken)), *formulas]


def _rest(region: Region, taken: set[Word]) -> list[Region]:
    """Return what the formulas leave of a region, as text in its own paragraphs."""
    if region.label != "display_formula" and taken.isdisjoint(region.words):
        return [region]
    left = (word for word in region.words if word not in taken)
    parts = ([*words] for _, words in groupby(left, attrgetter("block")))
    return [Region("text", box_of(words), words=words) for words in parts]


def _is_equation(region: Region) -> bool:
    text = plain(region.words)
    is_terse = sum(map(len, _LONG_WORD.findall(text))) < _MOST_PROSE * len(text)
    has_signs = _SIGN.search(text) and _TERM.search(text) and _LETTER.search(text)
    return region.label not in _OTHER_THAN_FORMULAS and is_terse and bool(has_signs)


def _is_scrap(region: Region) -> bool:
    """Return whether a region could be a formula's numerator, limit or sign."""
    is_small = len(region.words) <= 2 and not _LONG_WORD.search(plain(region.words))
    return is_small and region.label not in _OTHER_THAN_FORMULAS


def _is_sentence(line: list[Word]) -> bool:
    return sum(word.text.isalpha() and bool(_LONG_WORD.match(word.text)) for word in line) > 1


def _reach(line: list[Word], region: Region) -> Box:
    """Return a piece's box. That of an equation's number reaches back to its formula."""
    box = box_of(line)
    return (region.box[0], *box[1:]) if _NUMBER.fullmatch(plain(line)) else box


def _groups(boxes: list[Box]) -> list[list[int]]:
    """Return the places of the boxes, in groups that are connected by overlapping."""
    near, firsts = neighbours(boxes, boxes), dict[int, int]()
    groups = defaultdict(list)
    for first in range(len(boxes)):
        waiting = [first]
        while waiting:
            if (place := waiting.pop()) not in firsts:
                firsts[place] = first
                groups[first].append(place)
                waiting += near[place]
    return [*groups.values()]


def _box_with_signs(words: list[Word], page: PageWords, em: float) -> Box:
    box = grown(box_of(words), _ROOM * em, _ROOM * em)
    around = grown(box, _TALLEST_SIGN * em, em)
    return union([box, *(drawing for drawing in page.drawings if share_inside(drawing, around) == 1)])

"""Ranks a document's headings by their type and their numbering. Like headings get one rank."""

import math
import re
from collections import defaultdict
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from ocrcli.core.document import Block, Page
from ocrcli.core.geometry import area

# Not a year or an amount, and not the article in "A study of".
DECIMAL = re.compile(r"([0-9]{1,2}|[A-Z](?=\.[0-9]))((?:\.[0-9]{1,2})*)\.?\s+(?![a-z%0-9])")
_ROMAN = re.compile(r"(?=[IVX])X{0,3}(?:IX|IV|V?I{0,3})\.\s")
_LETTER = re.compile(r"[A-Z]\.\s")
_TALLEST_HEADING = 0.25  # of the page's height. A taller box is not the heading's own
_FEWEST_CAPITALS = 5  # fewer may be an abbreviation
# Sizes within this ratio are one. A size that is guessed from a model's box is far less sure.
_STEP, _GUESSED_STEP = 1.06, 1.3


class Rank(NamedTuple):
    """Of two headings, the one with the lesser rank is over the other."""

    size: int  # its place among the sizes of the document's headings, from the largest
    lower_case: bool = False
    light: bool = False
    italic: bool = False
    depth: int = 0  # of its number, or of the numbers of headings in the same type


def type_ranks(headings: list[tuple[Page, Block]]) -> dict[int, Rank]:
    """Return the rank that each heading has by its type alone, by its id."""
    ranks = {}
    for size, blocks in enumerate(_by_size(headings)):
        for block in blocks:
            # Only a text layer is sure of the case and the weight.
            ranks[id(block)] = Rank(size, *_weakness(block)) if block.type_size else Rank(size)
    return ranks


def numbered_ranks(headings: list[Block], ranks: dict[int, Rank], depths: dict[int, int]) -> dict[int, Rank]:
    """Return the ranks, corrected so that those of one depth are alike and under those of a lesser depth."""
    by_depth = defaultdict(list)
    for block in headings:
        if id(block) in depths:
            by_depth[depths[id(block)]].append(block)
    in_type: dict[Rank, Rank] = {}  # the rank of the least deep numbered headings in each type
    numbered, above, nested = {}, Rank(0), _nested_depths(headings, depths)
    for depth, blocks in sorted(by_depth.items()):
        above = above if depth in nested else Rank(0)
        own = [ranks[id(block)] for block in blocks]
        # Numbers that start again from 1 may be those of steps within a section, and only their type tells.
        shared = own if depth == 1 and not _count_up(blocks) else [median_low(own)] * len(own)
        for block, rank in zip(blocks, shared, strict=True):
            numbered[id(block)] = max(rank, above)._replace(depth=depth)
            in_type.setdefault(rank, numbered[id(block)])
        above = min(numbered[id(block)] for block in blocks)
    return {key: numbered.get(key) or in_type.get(rank, rank) for key, rank in ranks.items()}


def _nested_depths(headings: list[Block], depths: dict[int, int]) -> set[int]:
    """Return the depths at which some heading follows its parent. "3.2" is not under a question's "1."."""
    nested = set()
    for above, block in pairwise(block for block in headings if id(block) in depths):
        outer, own = DECIMAL.match(above.content), DECIMAL.match(block.content)
        if depths[id(above)] < depths[id(block)] and (not (outer and own) or outer[1] == own[1]):
            nested.add(depths[id(block)])
    return nested


def _count_up(headings: list[Block]) -> bool:
    numbers = [int(number[1]) for block in headings if (number := DECIMAL.match(block.content))]
    return all(before < number for before, number in pairwise(numbers))


def _weakness(block: Block) -> tuple[bool, bool, bool]:
    """Return whether a heading has lower-case letters, is not bold, and is in italics."""
    capitals = block.content.isupper() and sum(map(str.isupper, block.content)) >= _FEWEST_CAPITALS
    runs = block.runs or ()
    half = len(block.content) / 2
    bold, italic = (sum(len(run.text) for run in runs if getattr(run, mark)) for mark in ("bold", "italic"))
    return not capitals, bold <= half, italic > half


def number_depths(headings: list[Block]) -> dict[int, int]:
    """Return the depth of each numbered heading, by its id. Under "II." comes "A.", and then "1."."""
    has_romans = sum(bool(_ROMAN.match(block.content)) for block in headings) > 1
    depths, above = {}, 0
    for block in headings:
        if has_romans and _ROMAN.match(block.content):
            depths[id(block)] = above = 1
        elif has_romans and _LETTER.match(block.content):
            depths[id(block)] = above = 2
        elif number := DECIMAL.match(block.content):
            dots = number[2].count(".")
            depths[id(block)] = 1 + (dots or above)
    return depths


def _by_size(headings: list[tuple[Page, Block]]) -> list[list[Block]]:
    """Return the headings in groups of one size, from the largest type down."""
    sized = [(_size(page, block), block) for page, block in headings]
    groups: list[list[Block]] = []
    largest = 0.0
    for size, block in sorted(sized, key=lambda pair: -pair[0]):
        is_exact = groups and block.type_size and groups[-1][0].type_size
        if not groups or size * (_STEP if is_exact else _GUESSED_STEP) < largest:
            groups.append([])
            largest = size
        groups[-1].append(block)
    return groups


def _size(page: Page, block: Block) -> float:
    """Return a heading's type size, guessed from its box if the text layer did not give it."""
    if block.type_size:
        return block.type_size
    _, top, _, bottom = block.bbox
    if bottom - top > _TALLEST_HEADING * page.height:
        return 0.0
    # A letter takes about half of a square of its size, on however many lines.
    return min(bottom - top, math.sqrt(area(block.bbox) / (len(block.content) / 2 or 1)))

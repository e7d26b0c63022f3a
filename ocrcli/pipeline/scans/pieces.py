"""Cuts and joins a scan's detected lines into pieces that each lie in one column, and finds paragraphs."""

import re
from collections import Counter
from collections.abc import Sequence

from ocrcli.core.geometry import Box, grown, union
from ocrcli.core.lines import Line, words_of
from ocrcli.core.words import Word, is_right_to_left
from ocrcli.layout.neighbours import neighbours
from ocrcli.layout.order import reading_order
from ocrcli.layout.regions import Region
from ocrcli.layout.tables.rulings import Rules, level_rules, upright_rules
from ocrcli.sources.scan.lettering import Lettering

_MARKER = re.compile(r"\(?(?:[0-9]{1,3}(?:\.[0-9]{1,2})*[.)]?|[A-Za-z][.)]|[ivx]{2,4}[.)])|[^\w\s]")
_OPENING = re.compile(r"\W?[^\W\d]")  # of an item, a note or a heading
# In ems.
_SPACE = 0.6  # no gutter is narrower
_WIDEST_JOIN = 4  # after an item's number, or in a loose line of a narrow column
_SAME_BASELINE = 0.4  # as the line reader gives it, which is roughly
_WIDEST_SPACE = 1.5  # a wider gap may be a gutter that the detector ran across
_NEXT_LINE = 1.6  # from a baseline to the next line's small letters. A blank line makes it more

_OTHER_SIZE = 1.35  # times the size of the line above
_OTHER_ROUGH_SIZE = 2  # likewise beside it, before either is measured
_FEW_WORDS = 2  # fewer than a column's line has


def recut_lines(lines: Sequence[Line], rules: list[Box]) -> list[Line]:
    """Return level lines cut at each upright rule and each wide gap, and joined where only a space is."""
    upright = Rules(upright_rules(rules))

    def are_apart(a: Word, b: Word) -> bool:
        return _is_ruled(a, b, upright) or b.box[0] - a.box[2] > _WIDEST_SPACE * a.size

    pieces = [Line(piece) for line in lines for piece in line.split(are_apart)]
    return _joined(pieces, upright)


def _joined(pieces: list[Line], upright: Rules) -> list[Line]:
    """Join each piece to the next on its line, unless they may be in different columns."""
    boxes = [piece.box for piece in pieces]
    reaches = [
        grown((p.box[2], p.baseline, p.box[2], p.baseline), _WIDEST_JOIN * p.size, 2 * p.size) for p in pieces
    ]
    following: dict[int, int] = {}
    for place, near in enumerate(neighbours(reaches, boxes)):
        piece = pieces[place]
        level = [n for n in near if abs(pieces[n].baseline - piece.baseline) < _SAME_BASELINE * piece.size]
        after = [n for n in level if boxes[n][0] > piece.words[-1].box[0]]
        if (nearest := min(after, key=boxes.__getitem__, default=None)) is not None:
            around = [pieces[n] for n in near if n not in level]
            if not _is_ruled(piece.words[-1], pieces[nearest].words[0], upright) and _go_together(
                piece, pieces[nearest], around
            ):
                following[place] = nearest
    return [Line(words_of(pieces[place] for place in own)) for own in _chains(len(pieces), following)]


def _is_ruled(a: Word, b: Word, upright: Rules) -> bool:
    slack = a.size / 4  # a word's box may take in a rule that it touches
    return bool(upright.parting(a.box[2] - slack, b.box[0] + slack, (a.box[1] + a.box[3]) / 2))


def _go_together(piece: Line, after: Line, around: list[Line]) -> bool:
    """Return whether a space parts two pieces, or the first is the second's number or bullet.

    A wide space in justified prose is told from a gutter by the lines `around`, which run across it.
    """
    if is_right_to_left([*piece.words, *after.words]):  # whose order is the reverse
        return False
    if max(piece.size, after.size) > _OTHER_ROUGH_SIZE * min(piece.size, after.size):
        return False
    if after.box[0] - piece.box[2] < _SPACE * after.size:
        return True
    if _MARKER.fullmatch(piece.text):
        return bool(_OPENING.match(after.text))
    middle = (piece.box[2] + after.box[0]) / 2
    sides = {line.baseline > piece.baseline for line in around if line.box[0] < middle < line.box[2]}
    is_short = min(len(piece.words), len(after.words)) <= _FEW_WORDS
    return after.text[0].islower() and len(sides) >= (1 if is_short else 2)


def _chains(count: int, following: dict[int, int]) -> list[list[int]]:
    """Return the numbers below `count` in chains. Of several that one follows, the last keeps it."""
    following = {before: after for after, before in {b: a for a, b in following.items()}.items()}
    chains = [[first] for first in sorted({*range(count)} - {*following.values()})]
    for chain in chains:
        while chain[-1] in following:
            chain.append(following[chain[-1]])
    return chains


def find_paragraphs(measured: Sequence[tuple[Line, Lettering]], rules: list[Box]) -> list[list[int]]:
    """Return the places of the lines in each paragraph, in reading order.

    Two lines are in one if each is the other's only neighbour, in like type and with no rule between them.
    """
    level, sizes = Rules(level_rules(rules)), [own.size for _, own in measured]
    boxes = [(line.box[0], own.baseline - own.size / 2, line.box[2], own.baseline) for line, own in measured]
    reaches = [(b[0], b[3], b[2], b[3] + _NEXT_LINE * size) for b, size in zip(boxes, sizes, strict=True)]
    under = []
    for size, near in zip(sizes, neighbours(reaches, boxes), strict=True):
        highest = min((boxes[other][3] for other in near), default=0)
        under.append([other for other in near if boxes[other][3] < highest + size / 2])
    counts = Counter(other for near in under for other in near)
    following = {}
    for place, near in enumerate(under):
        if len(near) == 1 and counts[other := near[0]] == 1 and boxes[other][1] > boxes[place][3]:
            smaller, larger = sorted((sizes[place], sizes[other]))
            is_ruled = level.parting(boxes[place][3], boxes[other][1], boxes[other][0] + smaller / 2)
            if larger < _OTHER_SIZE * smaller and not is_ruled:
                following[place] = other
    paragraphs = {Region("text", union(boxes[n] for n in own)): own for own in _chains(len(boxes), following)}
    return [paragraphs[region] for region in reading_order([*paragraphs])]

"""Cuts and joins a scan's detected lines into pieces that each lie in one column, and finds paragraphs."""

from collections import Counter
from collections.abc import Sequence

from ocrcli.core.geometry import Box, grown, union
from ocrcli.core.lines import Line
from ocrcli.core.words import Word
from ocrcli.layout.neighbours import neighbours
from ocrcli.layout.order import reading_order
from ocrcli.layout.regions import Region
from ocrcli.layout.tables.rulings import Rules, level_rules, upright_rules

# In ems.
_WIDEST_SPACE = 1.5  # a justified line stays under it
_NEXT_LINE = 0.9  # between the boxes of a paragraph's lines, at the most
_OTHER_SIZE = 1.3  # times the size of the line above


def cut_lines(lines: Sequence[Line], rules: list[Box]) -> list[Line]:
    """Return level lines cut at each upright rule and each wide gap between their words."""
    upright = Rules(upright_rules(rules))

    def are_apart(a: Word, b: Word) -> bool:
        slack, middle = a.size / 4, (a.box[1] + a.box[3]) / 2
        is_ruled = upright.parting(a.box[2] - slack, b.box[0] + slack, middle)
        return bool(is_ruled) or b.box[0] - a.box[2] > _WIDEST_SPACE * a.size

    return [Line(piece) for line in lines for piece in line.split(are_apart)]


def find_paragraphs(lines: Sequence[Line], sizes: Sequence[float], rules: list[Box]) -> list[list[int]]:
    """Return the places of the lines in each paragraph, in reading order.

    Two lines are in one if each is the other's only neighbour, in like type and with no rule between them.
    """
    level, boxes = Rules(level_rules(rules)), [line.box for line in lines]
    reaches = [(b[0], b[3], b[2], b[3] + _NEXT_LINE * size) for b, size in zip(boxes, sizes, strict=True)]
    under = [
        [other for other in near if lines[other].baseline > line.baseline + size / 2]
        for line, size, near in zip(lines, sizes, neighbours(reaches, boxes), strict=True)
    ]
    counts = Counter(other for near in under for other in near)
    following = {}
    for place, near in enumerate(under):
        if len(near) == 1 and counts[other := near[0]] == 1:
            smaller, larger = sorted((sizes[place], sizes[other]))
            low, high = lines[place].baseline, lines[other].baseline - smaller / 2
            if larger < _OTHER_SIZE * smaller and not level.parting(low, high, boxes[other][0] + smaller / 2):
                following[place] = other
    paragraphs = {}
    for first in sorted({*range(len(lines))} - {*following.values()}):
        own = [first]
        while own[-1] in following:
            own.append(following[own[-1]])
        box = grown(union(boxes[place] for place in own), 0, -sizes[first] / 4)  # close lines overlap
        paragraphs[Region("text", box)] = own
    return [paragraphs[region] for region in reading_order([*paragraphs])]

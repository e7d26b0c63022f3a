"""Mends a sideways line of widely spaced characters, such as a number stamped along a page's edge.

The detector finds its characters one by one, and each is then misread as an upright one.
"""

from PIL.Image import Image
from rapidfuzz.distance import Levenshtein

from ocrcli.core.geometry import union
from ocrcli.readers.lines.reader import LineReader
from ocrcli.readers.lines.strips import Strip
from ocrcli.readers.lines.words import SURE, ReadLine

_LONGEST_PIECE = 3  # characters
_FEWEST_PIECES = 3
_LEGIBLE = 0.8  # the confidence of the whole line
_LOOKALIKES = str.maketrans("oil", "011")
# In widths of a piece.
_MOST_ASTRAY = 0.4  # between the middles of two, across the page
_WIDEST_GAP = 2  # between two, where one may have been missed
_MARGINS = (0.4, 1.5)  # beside the line, and beyond its ends


def with_sideways_lines(reader: LineReader, image: Image, lines: list[ReadLine]) -> list[ReadLine]:
    """Return the lines with each stack of unsure scraps made one, if that reads well sideways."""
    stacks = [
        stack
        for stack in _stacks([line for line in lines if len(line.text) <= _LONGEST_PIECE])
        if len(stack) >= _FEWEST_PIECES and sum(line.confidence < SURE for line in stack) > 1
    ]
    for stack, whole in zip(stacks, reader.recognise(image, map(_strip_along, stacks)), strict=True):
        if whole and whole.confidence > _LEGIBLE and len(whole.text) >= len(stack) and _mends(whole, stack):
            lines = [*(line for line in lines if line not in stack), whole]
    return lines


def _mends(whole: ReadLine, stack: list[ReadLine]) -> bool:
    """Return whether the sideways reading shows that several characters were misread.

    The recogniser also reads a column of upright cells, bullets or dashes sideways, as if it were one number.
    """
    old, new = (
        "".join(c for line in lines for c in line.text.lower() if c.isalnum()).translate(_LOOKALIKES)
        for lines in (stack, [whole])
    )
    return len(old) >= _FEWEST_PIECES and Levenshtein.distance(old, new) > 1


def _stacks(pieces: list[ReadLine]) -> list[list[ReadLine]]:
    stacks: list[list[ReadLine]] = []
    for piece in sorted(pieces, key=lambda line: line.box[1]):
        if stack := next((stack for stack in stacks if _is_under(piece, stack[-1])), None):
            stack.append(piece)
        else:
            stacks.append([piece])
    return stacks


def _is_under(piece: ReadLine, above: ReadLine) -> bool:
    (left, top, right, _), width = piece.box, above.box[2] - above.box[0]
    astray = abs(left + right - above.box[0] - above.box[2]) / 2
    return astray < _MOST_ASTRAY * width and top - above.box[3] < _WIDEST_GAP * width


def _strip_along(stack: list[ReadLine]) -> Strip:
    left, top, right, bottom = union(line.box for line in stack)
    beside, beyond = (margin * (right - left) for margin in _MARGINS)
    return Strip((left + right) / 2, (top + bottom) / 2, bottom - top + 2 * beyond, right - left + beside, 90)

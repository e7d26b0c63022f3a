"""Indexes the small paths that a page draws, among which are its bullets and tick boxes."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

from ocrcli.core.geometry import Box, Transform

# In points.
LARGEST_MARK = 24  # a bullet or a tick box on a slide
_LONGEST_KEY = 60  # the sample of a line in a chart's legend
_STRAIGHT = 0.3  # a side that is out of true by less is level or upright
_MOST_IN_A_CELL = 200  # paths in one cell of the index. More make a drawing, and are not worth searching

SQUARE = 0.8  # the least ratio of a mark's sides
_LEAST_WHITE = 0.93  # of each of a colour's parts, from 0 to 1

Colour = tuple[float, ...]


@dataclass(eq=False)
class SmallShape:
    """A path or an image, with its box on the page turned so that the text is level."""

    box: Box
    path: dict[str, Any]

    @property
    def side(self) -> float:
        return max(self.box[2] - self.box[0], self.box[3] - self.box[1])

    @property
    def is_compact(self) -> bool:
        """Whether it is about as wide as it is tall."""
        return min(self.box[2] - self.box[0], self.box[3] - self.box[1]) > SQUARE * self.side

    @property
    def is_image(self) -> bool:
        return self.path["type"] == "image"

    @property
    def kinds(self) -> list[str]:
        return [item[0] for item in self.path["items"]]

    @property
    def is_round(self) -> bool:
        return self.is_compact and "c" in self.kinds and not self._straight_lines

    @property
    def is_square(self) -> bool:
        """Whether it has a square's outline, whose corners may be rounded."""
        sides = len(self._straight_lines) - self.diagonals
        return self.is_compact and (sides >= 3 or not {"re", "qu"}.isdisjoint(self.kinds))

    @property
    def diagonals(self) -> int:
        return sum(min(extent) > _STRAIGHT for extent in self._straight_lines)

    @property
    def fill(self) -> Colour | None:
        """The colour inside it, unless that is white or it is only a frame."""
        return None if self._is_frame else _shown(self.path.get("fill"))

    @property
    def outline(self) -> Colour | None:
        return _shown(self.path.get("fill" if self._is_frame else "color"))

    @cached_property
    def _straight_lines(self) -> list[tuple[float, float]]:
        """The width and the height of each of its lines that has a length."""
        ends = (item[1:] for item in self.path["items"] if item[0] == "l")
        extents = ((abs(a[0] - b[0]), abs(a[1] - b[1])) for a, b in ends)
        return [extent for extent in extents if max(extent) > _STRAIGHT]

    @property
    def _is_frame(self) -> bool:
        return self.path["type"] == "f" and self.kinds == ["re", "re"]


class ShapeIndex:
    """Finds the small shapes near a place, in a time that does not grow with the page's drawings."""

    def __init__(self, paths: list[dict[str, Any]], images: list[Box], levelling: Transform) -> None:
        self.shapes: list[SmallShape] = []
        self._cells: defaultdict[tuple[int, int], list[SmallShape]] = defaultdict(list)
        for path in chain(paths, ({"rect": box, "type": "image", "items": []} for box in images)):
            left, top, right, bottom = path["rect"]
            if 0 <= right - left < _LONGEST_KEY and 0 <= bottom - top < _LONGEST_KEY:
                self.shapes.append(shape := SmallShape(levelling(path["rect"]), path))
                for cell in _cells_under(shape.box):
                    self._cells[cell].append(shape)

    def touching(self, box: Box) -> list[SmallShape]:
        """Return the shapes that reach into a box, or none if it lies in a dense drawing."""
        cells = [self._cells.get(cell, ()) for cell in _cells_under(box)]
        if any(len(shapes) > _MOST_IN_A_CELL for shapes in cells):
            return []
        near = dict.fromkeys(shape for shapes in cells for shape in shapes)
        return [shape for shape in near if touch(shape.box, box)]


def touch(a: Box, b: Box) -> bool:
    """Return whether two boxes meet, even if one has no area."""
    return a[0] <= b[2] and b[0] <= a[2] and a[1] <= b[3] and b[1] <= a[3]


def is_within(box: Box, outer: Box) -> bool:
    return outer[0] <= box[0] and outer[1] <= box[1] and box[2] <= outer[2] and box[3] <= outer[3]


def _cells_under(box: Box) -> list[tuple[int, int]]:
    left, top, right, bottom = (int(edge // LARGEST_MARK) for edge in box)
    return [(x, y) for x in range(left, right + 1) for y in range(top, bottom + 1)]


def _shown(colour: Colour | None) -> Colour | None:
    return tuple(colour) if colour and min(colour) < _LEAST_WHITE else None

"""A PDF page is stored one way up, shown another by its /Rotate, and may read upright in a third."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import pymupdf

from ocrcli.document import Box

_LEVEL_DEGREES = 4


@dataclass(frozen=True)
class Frame:
    """The stored page, of this size in points, turned clockwise.

    PyMuPDF's own `rotation_matrix` takes no account of /UserUnit.
    """

    width: float
    height: float
    turn: int

    @property
    def box(self) -> Box:
        return self.turned((0, 0, self.width, self.height))

    @property
    def matrix(self) -> pymupdf.Matrix:
        shift = {0: (0, 0), 90: (self.height, 0), 180: (self.width, self.height), 270: (0, self.width)}
        return pymupdf.Matrix(self.turn) * pymupdf.Matrix(1, 0, 0, 1, *shift[self.turn])

    def turned(self, stored: Box) -> Box:
        left, top, right, bottom = stored
        match self.turn:
            case 90:
                return (self.height - bottom, left, self.height - top, right)
            case 180:
                return (self.width - right, self.height - bottom, self.width - left, self.height - top)
            case 270:
                return (top, self.width - right, bottom, self.width - left)
        return (left, top, right, bottom)

    def stored(self, turned: Box) -> Box:
        return Frame(*self.box[2:], -self.turn % 360).turned(turned)


@contextmanager
def unrotated(page: pymupdf.Page) -> Iterator[Frame]:
    """Within it, all that PyMuPDF says is of the stored page. Yields the frame that a viewer shows."""
    rotation = page.rotation
    if rotation:
        page.set_rotation(0)
    try:
        yield Frame(page.rect.width, page.rect.height, rotation)
    finally:
        if rotation:
            page.set_rotation(rotation)


def turn_of(direction: tuple[float, float]) -> int | None:
    """The clockwise quarter turn that levels a line running this way. A slanting line has none."""
    angle = -math.degrees(math.atan2(direction[1], direction[0]))
    quarters = round(angle / 90)
    return quarters % 4 * 90 if abs(angle - 90 * quarters) <= _LEVEL_DEGREES else None

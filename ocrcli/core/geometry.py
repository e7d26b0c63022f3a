"""Boxes (left, top, right, bottom, with y growing downwards), and transforms between coordinate spaces."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import numpy as np

Box = tuple[float, float, float, float]
Size = tuple[float, float]


def area(box: Box) -> float:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)


def intersection(a: Box, b: Box) -> Box:
    return (max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3]))


def clipped(box: Box, width: float, height: float) -> Box:
    left, right = (min(max(side, 0), width) for side in box[::2])
    top, bottom = (min(max(side, 0), height) for side in box[1::2])
    return (left, top, right, bottom)


def grown(box: Box, across: float, down: float) -> Box:
    return (box[0] - across, box[1] - down, box[2] + across, box[3] + down)


def moved(box: Box, across: float, down: float) -> Box:
    return (box[0] + across, box[1] + down, box[2] + across, box[3] + down)


def union(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return (min(lefts), min(tops), max(rights), max(bottoms))


def share_inside(inner: Box, outer: Box) -> float:
    """Return the share of `inner`'s area that lies inside `outer`."""
    return area(intersection(inner, outer)) / (area(inner) or 1)


def scaled(box: Box, across: float, down: float) -> Box:
    return (box[0] * across, box[1] * down, box[2] * across, box[3] * down)


def around_points(numbers: Iterable[str], scale: int, width: float, height: float) -> Box:
    """Return the box around points that a model wrote as x, y, x, y..., from 0 to `scale` on each side."""
    shares = [min(max(int(number), 0), scale) / scale for number in numbers]
    xs, ys = shares[::2], shares[1::2]
    return rounded(scaled((min(xs), min(ys), max(xs), max(ys)), width, height))


def whole_pixels(box: Box, width: int, height: int) -> tuple[int, int, int, int]:
    """Return the box of the pixels that this one touches in a picture, and of at least one pixel."""
    left, top = min(max(int(box[0]), 0), width - 1), min(max(int(box[1]), 0), height - 1)
    right, bottom = max(math.ceil(box[2]), left + 1), max(math.ceil(box[3]), top + 1)
    return (left, top, min(right, width), min(bottom, height))


def rounded(box: Box) -> Box:
    return (round(box[0], 2), round(box[1], 2), round(box[2], 2), round(box[3], 2))


def turned_size(size: Size, turn: int) -> Size:
    """Return the width and height of a page after it is turned by a multiple of 90 degrees."""
    return (size[1], size[0]) if turn % 180 else size


class Transform(NamedTuple):
    """An affine map from one coordinate space to another, with its six numbers in PDF's order.

    Call it on a box to get the upright box around that one's image.
    """

    a: float = 1
    b: float = 0
    c: float = 0
    d: float = 1
    e: float = 0
    f: float = 0

    @classmethod
    def scaling(cls, before: Size, after: Size) -> "Transform":
        """Return the map that stretches a page of one size to another."""
        return cls(a=after[0] / before[0], d=after[1] / before[1])

    @classmethod
    def rotation(cls, degrees: float, before: Size = (0, 0), after: Size | None = None) -> "Transform":
        """Return the map that turns a page clockwise, and centres it on a page of the size `after`.

        A quarter turn needs no `after`. Without either size, the turn is about the origin.
        """
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        if degrees % 90 == 0:  # exactly, so that level boxes stay level
            cos, sin = round(cos), round(sin)
        (x, y), (width, height) = before, after or turned_size(before, round(degrees))
        return cls(cos, sin, -sin, cos, (width - x * cos + y * sin) / 2, (height - x * sin - y * cos) / 2)

    def __call__(self, box: Box) -> Box:
        a, b, c, d, e, f = self
        left, top, right, bottom = box
        if not (b or c) and a > 0 and d > 0 and left <= right and top <= bottom:  # the usual case
            return (a * left + e, d * top + f, a * right + e, d * bottom + f)
        x0, x1, x2, x3 = a * left, a * right, c * top, c * bottom
        y0, y1, y2, y3 = b * left, b * right, d * top, d * bottom
        return (
            min(x0, x1) + min(x2, x3) + e,
            min(y0, y1) + min(y2, y3) + f,
            max(x0, x1) + max(x2, x3) + e,
            max(y0, y1) + max(y2, y3) + f,
        )

    def then(self, following: "Transform") -> "Transform":
        """Return the map that applies this one first and `following` second."""
        a, b, c, d, e, f = self
        p, q, r, s, t, u = following
        return Transform(
            a * p + b * r, a * q + b * s, c * p + d * r, c * q + d * s, e * p + f * r + t, e * q + f * s + u
        )

    @property
    def inverse(self) -> "Transform":
        a, b, c, d, e, f = self
        det = a * d - b * c
        return Transform(d / det, -b / det, -c / det, a / det, (c * f - d * e) / det, (b * e - a * f) / det)

    @property
    def turn(self) -> int:
        """Its clockwise rotation, to the nearest multiple of 90 degrees."""
        return round(math.degrees(math.atan2(self.b, self.a)) / 90) % 4 * 90

    @property
    def zoom(self) -> float:
        return math.hypot(self.a, self.b)


def overlaps(boxes: "np.ndarray", other: Box) -> "np.ndarray":
    """Return the share of each box's area that lies inside `other`."""
    shared = boxes[:, 2:].clip(max=other[2:]) - boxes[:, :2].clip(min=other[:2])
    sizes = boxes[:, 2:] - boxes[:, :2]
    return shared.clip(0).prod(axis=1) / sizes.prod(axis=1).clip(1e-6)

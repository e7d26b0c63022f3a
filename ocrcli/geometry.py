"""Boxes: left, top, right, bottom."""

import math
from collections.abc import Iterable

from ocrcli.document import Box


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
    return area(intersection(inner, outer)) / (area(inner) or 1)


def scaled(box: Box, across: float, down: float) -> Box:
    return (box[0] * across, box[1] * down, box[2] * across, box[3] * down)


def around_points(numbers: Iterable[str], scale: int, width: float, height: float) -> Box:
    """The box around points that a model wrote as x, y, x, y..., from 0 to `scale` across the image."""
    shares = [min(max(int(number), 0), scale) / scale for number in numbers]
    xs, ys = shares[::2], shares[1::2]
    return rounded(scaled((min(xs), min(ys), max(xs), max(ys)), width, height))


def whole_pixels(box: Box, width: int, height: int) -> tuple[int, int, int, int]:
    """Those of a picture that the box touches, and at least one."""
    left, top = min(max(int(box[0]), 0), width - 1), min(max(int(box[1]), 0), height - 1)
    right, bottom = max(math.ceil(box[2]), left + 1), max(math.ceil(box[3]), top + 1)
    return (left, top, min(right, width), min(bottom, height))


def rounded(box: Box) -> Box:
    return (round(box[0], 2), round(box[1], 2), round(box[2], 2), round(box[3], 2))

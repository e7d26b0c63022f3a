"""Finds the lines and the shaded rectangles among a page's drawn paths."""

from collections.abc import Iterator
from typing import Any

from ocrcli.core.geometry import Box

_THICKEST_RULE = 3.0  # points. Anything thicker is a bar or a shaded cell


def find_rules(paths: list[dict[str, Any]]) -> Iterator[Box]:
    """Yield the horizontal and vertical lines that the stored page draws, as thin boxes."""
    for path in paths:
        is_stroked = "s" in path["type"]
        boxes = [] if is_stroked else [path["rect"]]
        for kind, *points in path["items"]:
            if kind == "l" and is_stroked:
                boxes.append((*points[0], *points[1]))
            elif kind == "qu" and is_stroked:  # four lines that close
                a, b, c, d = points[0]
                boxes += [(*a, *b), (*b, *d), (*d, *c), (*c, *a)]
            elif kind == "re":
                x0, y0, x1, y1 = points[0]
                sides = [(x0, y0, x1, y0), (x0, y1, x1, y1), (x0, y0, x0, y1), (x1, y0, x1, y1)]
                boxes += sides if is_stroked else [points[0]]
        for x0, y0, x1, y1 in boxes:
            if min(abs(x1 - x0), abs(y1 - y0)) < _THICKEST_RULE < max(abs(x1 - x0), abs(y1 - y0)):
                yield (x0, y0, x1, y1)


def find_fills(paths: list[dict[str, Any]]) -> Iterator[Box]:
    """Yield the filled rectangles that are too thick to be rules."""
    for path in paths:
        for kind, box, *_ in path["items"] if "f" in path["type"] else ():
            if kind == "re" and min(box[2] - box[0], box[3] - box[1]) >= _THICKEST_RULE:
                yield box

"""Looks up what a page draws near a table, in a time that does not grow with the rest of the page."""

from collections.abc import Sequence

import numpy as np

from ocrcli.core.geometry import Box
from ocrcli.core.words import PageWords
from ocrcli.layout.tables.rulings import TOUCHING

_TALL = 100  # points. A page has few boxes that are taller, and every search looks at those


class BoxIndex:
    """Boxes in the order of their tops."""

    def __init__(self, boxes: Sequence[Box]) -> None:
        self.boxes = boxes
        self._array = np.array(boxes, float).reshape(-1, 4)
        is_tall = self._array[:, 3] - self._array[:, 1] > _TALL
        downwards = self._array[:, 1].argsort()
        self._tall, self._short = np.flatnonzero(is_tall), downwards[~is_tall[downwards]]
        self._tops = self._array[self._short, 1]

    def meeting(self, box: Box) -> list[Box]:
        """Return those that reach into a box."""
        first, last = self._tops.searchsorted((box[1] - _TALL, box[3]))
        near = np.concatenate([self._tall, self._short[first:last]])
        own = self._array[near]
        meets = ((own[:, :2] < box[2:]) & (own[:, 2:] > box[:2])).all(axis=1)
        return [self.boxes[number] for number in near[meets].tolist()]


class Drawn:
    """A page's lines, its shaded rectangles, and all that it draws other than text."""

    def __init__(self, page: PageWords) -> None:
        # Some printer drivers draw each line as a thin image.
        thin = [box for box in page.images if min(box[2] - box[0], box[3] - box[1]) < TOUCHING]
        self.lines = BoxIndex([*page.rules, *thin])
        self.fills = BoxIndex(page.fills)
        self.shapes = BoxIndex(page.drawings)

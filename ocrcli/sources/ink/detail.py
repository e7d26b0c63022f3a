"""Finds quickly where a page may have writing besides its text layer's."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from PIL import Image

from ocrcli.core.geometry import Box, clipped, grown, whole_pixels

_LEAST_STEP = 12  # grey levels between neighbouring pixels. A gradient's are smaller
# In pixels of a coarse picture, where ordinary type is about 12 high.
_RIM = 2  # round a box, that its antialiasing and its accents may reach
_FEWEST_CORNERS = 12  # in an area. A word of three letters has more, and a box or a bullet has fewer
_GAP = 32  # parts two areas
_MARGIN = 16  # of paper round an area, against which its ink is told


def detailed_areas(image: Image.Image, known: Iterable[Box]) -> list[Box]:
    """Return the areas whose shade changes both across and down, as in letters, outside the known boxes."""
    grey = np.asarray(image.convert("L")).astype(np.int16)
    here = grey[:-1, :-1]
    corners = (abs(grey[:-1, 1:] - here) >= _LEAST_STEP) & (abs(grey[1:, :-1] - here) >= _LEAST_STEP)
    for box in known:
        left, top, right, bottom = whole_pixels(grown(box, _RIM, _RIM), *image.size)
        corners[top:bottom, left:right] = False
    areas = [
        (left, top, right, bottom)
        for top, bottom in _stretches(corners)
        for left, right in _stretches(corners[top:bottom].T)
        if np.count_nonzero(corners[top:bottom, left:right]) >= _FEWEST_CORNERS
    ]
    return [clipped(grown(area, _MARGIN, _MARGIN), *image.size) for area in areas]


def _stretches(marked: np.ndarray) -> list[tuple[int, int]]:
    """Return the start and end of each stretch of marked rows that has no wide gap."""
    places = np.flatnonzero(marked.any(axis=1))
    cuts = [0, *np.flatnonzero(np.diff(places) > _GAP) + 1, len(places)] if len(places) else []
    return [(int(places[first]), int(places[last - 1]) + 1) for first, last in pairwise(cuts)]

"""Splits a page that is too tall or too dense to be legible when shrunk to a model's size."""

import math
from collections.abc import Sequence

from ocrcli.geometry import grown, whole_pixels
from ocrcli.ink.cutting import box_of, cut
from ocrcli.ink.runs import Run, typical_height
from ocrcli.ink.sheet import Sheet

# In heights of a small letter. A letter page of 10-point type is about 170 long, and one of 7 points 240.
_LONGEST_PAGE = 256  # shrunk to 2,048 pixels, its letters are then 8 high
_LONGEST_PIECE = 190
# Below this, the models see all the pixels that there are.
_FEWEST_PIXELS = 2100


def split_sheet(sheet: Sheet) -> list[tuple[int, int, int, int]]:
    """The pieces in reading order."""
    size = sheet.image.size
    height = typical_height(sheet.writing) if sheet.writing else math.inf
    if max(size) <= max(_LONGEST_PAGE * height, _FEWEST_PIXELS):
        return [(0, 0, *size)]

    def fits(runs: Sequence[Run]) -> bool:
        left, top, right, bottom = box_of(runs)
        longest = max(_LONGEST_PIECE * height, 0.75 * _FEWEST_PIXELS)
        # Cutting across makes no piece narrower, so a wide one is left once it is short.
        return bottom - top <= longest and (right - left <= longest or bottom - top <= longest / 2)

    # Tall marks are drawings and frames, which would leave no gap to cut along.
    runs = [run for run in sheet.runs if run.is_writing or run.box[3] - run.box[1] < 3 * height]
    return [whole_pixels(grown(box_of(piece), 3 * height, 0.5 * height), *size) for piece in cut(runs, fits)]

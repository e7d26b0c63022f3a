"""Splits a page that is too tall or too dense to be legible when shrunk to a model's size."""

import math
from collections.abc import Sequence

from PIL import Image, ImageChops

from ocrcli.document import Box
from ocrcli.geometry import grown, intersection, moved, whole_pixels
from ocrcli.ink.cutting import box_of, halved
from ocrcli.ink.pose import paper_colour
from ocrcli.ink.runs import Run, typical_height
from ocrcli.ink.sheet import Sheet

# In heights of a small letter. A letter page of 10-point type is about 170 long, and one of 7 points 240.
_LONGEST_PAGE = 256  # shrunk to 2,048 pixels, its letters are then 8 high
_LONGEST_PIECE = 190
# Below this, the models see all the pixels that there are.
_FEWEST_PIXELS = 2100
_GRAIN = 20  # of 255


def split_sheet(sheet: Sheet) -> list[tuple[int, int, int, int]]:
    """The pieces in reading order. Only bare paper lies outside them."""
    size = sheet.image.size
    height = typical_height(sheet.writing) if sheet.writing else math.inf
    if max(size) <= max(_LONGEST_PAGE * height, _FEWEST_PIXELS):
        return [(0, 0, *size)]

    def fits(runs: Sequence[Run]) -> bool:
        left, top, right, bottom = box_of(runs)
        longest = max(_LONGEST_PIECE * height, 0.75 * _FEWEST_PIXELS)
        # Cutting across makes no piece narrower, so a wide one is left once it is short.
        return bottom - top <= longest and (right - left <= longest or bottom - top <= longest / 2)

    def tiles(runs: Sequence[Run], tile: Box) -> list[Box]:
        if fits(runs) or not (halves := halved(runs)):
            return [tile]
        first, second = map(box_of, halves)
        left, top, right, bottom = tile
        if first[2] <= second[0] and first[3] > second[1]:
            x = (first[2] + second[0]) / 2
            return tiles(halves[0], (left, top, x, bottom)) + tiles(halves[1], (x, top, right, bottom))
        y = min(max((first[3] + second[1]) / 2, top + 1), bottom - 1)
        return tiles(halves[0], (left, top, right, y)) + tiles(halves[1], (left, y, right, bottom))

    # Tall marks are drawings and frames, which would leave no gap to cut along.
    runs = [run for run in sheet.runs if run.is_writing or run.box[3] - run.box[1] < 3 * height]
    return [_trimmed(sheet, whole_pixels(tile, *size), 4 * height) for tile in tiles(runs, (0, 0, *size))]


def _trimmed(sheet: Sheet, tile: tuple[int, int, int, int], margin: float) -> tuple[int, int, int, int]:
    """Less the bare paper round what it shows."""
    crop = sheet.image.crop(tile)
    ink = ImageChops.difference(crop, Image.new("RGB", crop.size, paper_colour(sheet.image))).convert("L")
    shown = ink.point(lambda depth: 255 * (depth > _GRAIN)).getbbox() or (0, 0, *crop.size)
    return whole_pixels(intersection(grown(moved(shown, *tile[:2]), margin, margin), tile), *sheet.image.size)

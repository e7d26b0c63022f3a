"""Splits a page that is too tall or too dense to be legible when shrunk to a model's size."""

import math
from collections.abc import Sequence

from PIL import Image, ImageChops

from ocrcli.core.geometry import Box, grown, intersection, moved, whole_pixels
from ocrcli.sources.ink.cutting import box_of, halved
from ocrcli.sources.ink.orientation import paper_colour
from ocrcli.sources.ink.runs import InkRun, are_vertical, typical_height
from ocrcli.sources.ink.sheet import Sheet

# In heights of a small letter. A letter page of 10-point type is about 170 long, and one of 7 points 240.
_LONGEST_PAGE = 256  # shrunk to 2,048 pixels, its letters are then 8 high
_LONGEST_PIECE = 190
_TALLEST_RUN = 3  # that is not writing. Drawings and borders would leave no gap to cut along
_MARGIN = 4  # of paper round a piece
# In pixels. The models see all of a page that is no longer, and a piece need not be cut shorter.
_FEWEST_PIXELS, _SHORTEST_PIECE = 2100, 1575
_GRAIN = 20  # grey levels by which bare paper varies


def split_sheet(sheet: Sheet) -> list[tuple[int, int, int, int]]:
    """Return the boxes of the pieces in reading order. Only bare paper lies outside them."""
    size = sheet.image.size
    height = typical_height(sheet.writing) if sheet.writing else math.inf
    if max(size) <= max(_LONGEST_PAGE * height, _FEWEST_PIXELS):
        return [(0, 0, *size)]

    def fits(runs: Sequence[InkRun]) -> bool:
        left, top, right, bottom = box_of(runs)
        along, across = (bottom - top, right - left) if are_vertical(runs) else (right - left, bottom - top)
        longest = max(_LONGEST_PIECE * height, _SHORTEST_PIECE)
        # Cutting across makes no piece narrower, so a wide one is left once it is short.
        return across <= longest and (along <= longest or across <= longest / 2)

    def tiles(runs: Sequence[InkRun], tile: Box) -> list[Box]:
        if fits(runs) or not (halves := halved(runs)):
            return [tile]
        first, second = map(box_of, halves)
        left, top, right, bottom = tile
        if are_vertical(runs) and first[3] > second[1]:
            x = min(max((second[2] + first[0]) / 2, left + 1), right - 1)
            return tiles(halves[0], (x, top, right, bottom)) + tiles(halves[1], (left, top, x, bottom))
        if first[2] <= second[0] and first[3] > second[1]:
            x = (first[2] + second[0]) / 2
            return tiles(halves[0], (left, top, x, bottom)) + tiles(halves[1], (x, top, right, bottom))
        y = min(max((first[3] + second[1]) / 2, top + 1), bottom - 1)
        return tiles(halves[0], (left, top, right, y)) + tiles(halves[1], (left, y, right, bottom))

    runs = [run for run in sheet.runs if run.is_writing or run.box[3] - run.box[1] < _TALLEST_RUN * height]
    pieces = [whole_pixels(tile, *size) for tile in tiles(runs, (0, 0, *size))]
    return [_trimmed(sheet, piece, _MARGIN * height) for piece in pieces]


def _trimmed(sheet: Sheet, tile: tuple[int, int, int, int], margin: float) -> tuple[int, int, int, int]:
    """Return a tile without the bare paper round what it shows."""
    crop = sheet.image.crop(tile)
    ink = ImageChops.difference(crop, Image.new("RGB", crop.size, paper_colour(sheet.image))).convert("L")
    shown = ink.point(lambda depth: 255 * (depth > _GRAIN)).getbbox() or (0, 0, *crop.size)
    return whole_pixels(intersection(grown(moved(shown, *tile[:2]), margin, margin), tile), *sheet.image.size)

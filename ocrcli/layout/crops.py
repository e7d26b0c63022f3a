"""Cuts out the picture that a model is shown for a region."""

import math

import numpy as np
from PIL import Image, ImageOps

from ocrcli.core.geometry import Box, area, intersection, scaled, whole_pixels
from ocrcli.layout.regions import Region

# The models refuse an image 200 times as long as it is wide, as one line across a large page can be.
_LONGEST_RATIO = 100
_INK = 200  # the lightest grey, of 255, that counts as ink


def cut_region(page: Image.Image, region: Region, regions: list[Region]) -> tuple[Image.Image, Box]:
    """Return the crop and its box on the page, which padding may take past the page's edge."""
    box = whole_pixels(region.box, *page.size)
    left, top = box[:2]
    crop = page.crop(box)
    if (mask := _neighbours_mask(region, regions)) is not None:
        cells = scaled(box, mask.width / page.width, mask.height / page.height)
        within = intersection(cells, (0, 0, *mask.size))
        if mask.crop(whole_pixels(within, *mask.size)).getbbox():  # on a level page there is seldom any
            crop.paste("white", mask=mask.resize(crop.size, Image.Resampling.NEAREST, box=within))
    if region.task == "formula" and (ink := _ink_box(crop)):
        crop, left, top = crop.crop(ink), left + ink[0], top + ink[1]
    shortest = math.ceil(max(crop.size) / _LONGEST_RATIO)
    across, down = (math.ceil(max(shortest - side, 0) / 2) for side in crop.size)
    if across or down:
        crop, left, top = ImageOps.expand(crop, (across, down), "white"), left - across, top - down
    return crop, (left, top, left + crop.width, top + crop.height)


def _neighbours_mask(region: Region, regions: list[Region]) -> Image.Image | None:
    """Return a mask of where neighbours reach into this region's box, as on a slanted scan.

    The vendors whiten all that is outside a region's outline. But the outline is coarse and may cut a
    letter, so here only what another region accounts for is whitened.
    """
    if region.mask is None:
        return None
    masks = [
        other.mask
        for other in regions
        if other is not region
        and other.mask is not None
        and other.box[1] < region.box[3]  # with the next, a quick way to pass over most
        and other.box[3] > region.box[1]
        and area(intersection(other.box, region.box))
        # Text may lie within a picture, and the picture's outline then covers it.
        and not (other.is_picture and intersection(other.box, region.box) == region.box)
    ]
    if not masks:
        return None
    own = region.mask.copy()
    for lines in (own, own.T):  # grown by a cell each way
        lines[1:] |= lines[:-1]
        lines[:-1] |= lines[1:]
    return Image.fromarray((np.logical_or.reduce(masks) & ~own) * np.uint8(255))


def _ink_box(crop: Image.Image) -> tuple[int, int, int, int] | None:
    """Return the box of a crop's ink, unless that is a speck. The models learned formulas with no margin."""
    box = ImageOps.autocontrast(crop.convert("L")).point(lambda grey: 255 * (grey <= _INK)).getbbox()
    return box if box and min(box[2] - box[0], box[3] - box[1]) > 2 else None

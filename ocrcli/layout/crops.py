"""The picture that a model is shown for a region."""

import math

import numpy as np
from PIL import Image, ImageFilter, ImageOps

from ocrcli.document import Box
from ocrcli.geometry import area, intersection, scaled, whole_pixels
from ocrcli.layout.regions import Region

# The models refuse an image 200 times as long as it is wide, as one line across a large page can be.
_LONGEST_RATIO = 100
_INK = 200


def cut_region(page: Image.Image, region: Region, regions: list[Region]) -> tuple[Image.Image, Box]:
    """The crop, and the part of the page that it stands for, which padding may take past the edge."""
    box = whole_pixels(region.box, *page.size)
    left, top = box[:2]
    crop = page.crop(box)
    if (foreign := _foreign_cells(region, regions)) is not None:
        cells = scaled(box, foreign.width / page.width, foreign.height / page.height)
        within = intersection(cells, (0, 0, *foreign.size))
        crop.paste("white", mask=foreign.resize(crop.size, Image.Resampling.NEAREST, box=within))
    if region.task == "formula" and (ink := _ink_box(crop)):
        crop, left, top = crop.crop(ink), left + ink[0], top + ink[1]
    shortest = math.ceil(max(crop.size) / _LONGEST_RATIO)
    across, down = (math.ceil(max(shortest - side, 0) / 2) for side in crop.size)
    crop, left, top = ImageOps.expand(crop, (across, down), "white"), left - across, top - down
    return crop, (left, top, left + crop.width, top + crop.height)


def _foreign_cells(region: Region, regions: list[Region]) -> Image.Image | None:
    """Where a neighbour reaches into this region's box, as on a slanted scan or beside an inset picture.

    The vendors whiten all that is outside a region's outline. But the outline is coarse and may cut a
    letter, so here only what another region accounts for is whitened.
    """
    masks = [
        other.mask
        for other in regions
        if other is not region
        and other.mask is not None
        and area(intersection(other.box, region.box))
        # Text may lie within a picture, and the picture's outline then covers it.
        and not (other.is_picture and intersection(other.box, region.box) == region.box)
    ]
    if region.mask is None or not masks:
        return None
    own = np.asarray(Image.fromarray(region.mask).convert("L").filter(ImageFilter.MaxFilter(3))) > 0
    return Image.fromarray(np.logical_or.reduce(masks) & ~own).convert("L")


def _ink_box(crop: Image.Image) -> tuple[int, int, int, int] | None:
    """Formulas were trained on without a margin."""
    box = ImageOps.autocontrast(crop.convert("L")).point(lambda grey: 255 * (grey <= _INK)).getbbox()
    return box if box and min(box[2] - box[0], box[3] - box[1]) > 2 else None

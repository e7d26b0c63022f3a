"""Gives pictures their extent and their words. The layout model sees only text, and misses most of them."""

import numpy as np

from ocrcli.core.document import Block
from ocrcli.core.geometry import Box, area, grown, intersection, overlaps, share_inside, union
from ocrcli.core.words import PageWords
from ocrcli.layout.pictures.charts import BANNER, INSIDE, LONGEST_LABEL, with_charts
from ocrcli.layout.pictures.labels import find_labels, in_reading_order
from ocrcli.layout.regions import Region

_BACKDROP = 0.6  # of the page's area. Anything larger is a background or a scan
_MOST_COVERED = 0.2  # of an image's area. With more words on it, it is a panel behind them
_SMALLEST_PICTURE = 16  # points. Smaller ones are bullets and icons
_MOST_IMAGES = 500  # bounds the time on a page that has thousands of tiles
_MOST_HIDDEN = 20  # words under a figure. An image with more is a scan with an OCR layer


def with_pictures(regions: list[Region], page: PageWords) -> list[Region]:
    """Return the regions with a figure for each image, and each figure grown to take in its drawing."""
    largest = _BACKDROP * area(page.box)
    if any(region.label == "image" for region in regions):
        regions = with_charts(regions, page, largest)
    images = [box for box in (intersection(box, page.box) for box in page.images) if 0 < area(box) < largest]
    if not images:
        return _merged(regions)
    hidden = np.array([word.box for word in page.hidden]).reshape(-1, 4)
    level = np.array([(*word.box, word.size) for word in page.words if word.turn == 0]).reshape(-1, 5)
    for image in _stitched(sorted(images, key=area)[-_MOST_IMAGES:]):
        is_small = min(image[2] - image[0], image[3] - image[1]) < _SMALLEST_PICTURE
        is_scan = (overlaps(hidden, image) > INSIDE).sum() > _MOST_HIDDEN
        if not (is_small or is_scan or area(image) > largest or _is_panel(image, level[:, :4], level[:, 4])):
            regions = _with_image(regions, image)
    return _merged(regions)


def figure_blocks(region: Region) -> list[Block]:
    """Return a picture's block, which holds its labels, one on each line."""
    content = "\n".join(label.text for label in in_reading_order(find_labels(region.words)) if label.text)
    return [Block(type=region.block_type, bbox=region.box, content=content, source="text-layer")]


def _stitched(images: list[Box]) -> list[Box]:
    """Join the images that touch, because a picture may be stored in strips or tiles."""
    whole: list[Box] = []
    for box in images:
        while touching := [other for other in whole if area(intersection(other, grown(box, 1, 1)))]:
            whole, box = [other for other in whole if other not in touching], union([box, *touching])
        whole.append(box)
    return whole


def _is_panel(image: Box, boxes: np.ndarray, sizes: np.ndarray) -> bool:
    """Return whether an image is only behind the text, given the boxes and the sizes of the page's words."""
    covered = overlaps(boxes, image) * (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    is_banner = (image[3] - image[1] < BANNER * sizes[covered > 0]).any()
    return bool(is_banner or covered.sum() > _MOST_COVERED * area(image))


def _with_image(regions: list[Region], image: Box) -> list[Region]:
    """Return the regions with a figure for the image and its labels, unless it has prose on it."""
    labels = [region for region in regions if region.words and share_inside(region.box, image) > INSIDE]
    if any(region.label != "image" and len(region.words) > LONGEST_LABEL for region in labels):
        return regions
    figure = Region("image", image)
    for region in labels:
        figure.absorb(region)
    return [*(region for region in regions if region not in labels), figure]


def _merged(regions: list[Region]) -> list[Region]:
    """Merge each picture that lies within a larger one into that."""
    pictures: dict[Region, Box] = {}  # each with its box before it grew
    for region in sorted((r for r in regions if r.is_picture), key=lambda region: -area(region.box)):
        if host := next((r for r, box in pictures.items() if share_inside(region.box, box) > INSIDE), None):
            host.absorb(region)
        else:
            pictures[region] = region.box
    return [*pictures, *(region for region in regions if not region.is_picture)]

"""Gives pictures their extent and their words. The layout model sees only text, and misses most of them."""

import numpy as np

from ocrcli.core.document import Block
from ocrcli.core.geometry import Box, area, grown, intersection, overlaps, share_inside, union
from ocrcli.core.lines import Line, find_lines
from ocrcli.core.words import PageWords, by_line, usual_size
from ocrcli.layout.maths import is_formula
from ocrcli.layout.regions import Region

_BACKDROP = 0.6  # of the page's area. Anything larger is a background or a scan
_MOST_COVERED = 0.2  # of an image's area. With more words on it, it is a panel behind them
_MOST_COVERED_DRAWING = 0.3  # likewise for a drawing, whose box hugs its labels
_PANEL = 0.3  # of another region's area. A stroke that covers this much is that region's background
_BANNER = 3  # ems. Anything lower is a band behind a line of text
_INSIDE = 0.75  # of a word's or a region's area, for it to be on a picture
_REACH = 8  # points between the strokes of one drawing
_SMALLEST_PICTURE = 16  # points. Smaller ones are bullets and icons
_MOST_ROUNDS, _MOST_IMAGES = 10, 500  # bound the time on a page that has thousands of strokes or tiles
_LONGEST_LABEL = 12  # words. A longer text on an image is prose
_MOST_HIDDEN = 20  # words under a figure. An image with more is a scan with an OCR layer


def with_pictures(regions: list[Region], page: PageWords) -> list[Region]:
    """Return the regions with a figure for each image, and each figure grown to take in its drawing."""
    largest = _BACKDROP * area(page.box)
    drawings, images = (
        [box for box in (intersection(box, page.box) for box in boxes) if 0 < area(box) < largest]
        for boxes in (page.drawings, page.images)
    )
    strokes = np.array(drawings).reshape(-1, 4)
    for region in regions:
        if region.label == "image":
            _check_picture(region, strokes, [other.box for other in regions if other.label != "image"])
    for image in _stitched(sorted(images, key=area)[-_MOST_IMAGES:]):
        is_small = min(image[2] - image[0], image[3] - image[1]) < _SMALLEST_PICTURE
        is_scan = sum(share_inside(word.box, image) > _INSIDE for word in page.hidden) > _MOST_HIDDEN
        if not (is_small or is_scan or area(image) > largest):
            regions = _with_image(regions, image)
    return _merged(regions)


def figure_blocks(region: Region) -> list[Block]:
    """Return a picture's block, which holds its labels."""
    lines = find_lines([word for word in region.words if word.turn == 0])
    lines += [Line(line) for line in by_line(word for word in region.words if word.turn != 0)]
    content = "\n".join(line.text for line in lines if line.text)
    return [Block(type=region.block_type, bbox=region.box, content=content, source="text-layer")]


def _check_picture(region: Region, strokes: np.ndarray, others: list[Box]) -> None:
    """Grow a picture from its labels to its drawing, or relabel it if it is really a formula or prose."""
    words = region.words
    if any(word.field is not None for word in words):
        region.label = "text"
    elif all(word.turn == 0 for word in words) and is_formula(find_lines(words)):
        region.label = "display_formula"
    elif (
        (box := _drawing_around(region.box, strokes, others))
        and box[3] - box[1] >= _BANNER * usual_size(words)
        and sum(area(word.box) for word in words) < _MOST_COVERED_DRAWING * area(box)
    ):
        region.box = box
    else:
        region.label = "text"


def _drawing_around(box: Box, strokes: np.ndarray, others: list[Box]) -> Box | None:
    """Return the box grown over each stroke that it reaches, or None if it reaches none."""
    for other in others:
        areas = (strokes[:, 2:] - strokes[:, :2]).prod(axis=1)
        strokes = strokes[overlaps(strokes, other) * areas < _PANEL * area(other)]
    taken = 0
    for _ in range(_MOST_ROUNDS):
        near = strokes[overlaps(strokes, grown(box, _REACH, _REACH)) > 0]
        if len(near) == taken:
            break
        (left, top), (right, bottom) = near[:, :2].min(axis=0).tolist(), near[:, 2:].max(axis=0).tolist()
        box, taken = union([box, (left, top, right, bottom)]), len(near)
    return box if taken else None


def _stitched(images: list[Box]) -> list[Box]:
    """Join the images that touch, because a picture may be stored in strips or tiles."""
    whole: list[Box] = []
    for box in images:
        while touching := [other for other in whole if area(intersection(other, grown(box, 1, 1)))]:
            whole, box = [other for other in whole if other not in touching], union([box, *touching])
        whole.append(box)
    return whole


def _with_image(regions: list[Region], image: Box) -> list[Region]:
    """Return the regions with a figure for the image and its labels, unless it is only behind the text."""
    labels = [region for region in regions if region.words and share_inside(region.box, image) > _INSIDE]
    over = [w for r in regions for w in r.words if w.turn == 0 and area(intersection(w.box, image))]
    if (
        sum(area(intersection(word.box, image)) for word in over) > _MOST_COVERED * area(image)
        or any(image[3] - image[1] < _BANNER * word.size for word in over)
        or any(region.label != "image" and len(region.words) > _LONGEST_LABEL for region in labels)
    ):
        return regions
    figure = Region("image", image)
    for region in labels:
        figure.absorb(region)
    return [*(region for region in regions if region not in labels), figure]


def _merged(regions: list[Region]) -> list[Region]:
    """Merge each picture that lies within a larger one into that."""
    pictures: dict[Region, Box] = {}  # each with its box before it grew
    for region in sorted((r for r in regions if r.is_picture), key=lambda region: -area(region.box)):
        if host := next((r for r, box in pictures.items() if share_inside(region.box, box) > _INSIDE), None):
            host.absorb(region)
        else:
            pictures[region] = region.box
    return [*pictures, *(region for region in regions if not region.is_picture)]

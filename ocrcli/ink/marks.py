"""A picture to its marks: the connected patches that stand out from the paper and could be letters."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageChops
from scipy import ndimage

# Sizes below are in pixels of a picture between these two sizes, to which others are scaled.
_SHORTEST_LONG_SIDE = 1400
_ORDINARY_PIXELS = 9_000_000
_SMALL_LETTER = 10

_CELL = 4  # the paper is estimated on a grid this coarse
_WINDOW = 13  # in cells: wider than any stroke
_RULE = 30  # in cells: longer than any letter
_SPECK = 5
_LARGEST_LETTER = 400

# Contrasts, of 255 for black on white.
_FAINTEST = 22
_PLAINLY_INK = 56
_SHAPE = 70


@dataclass(frozen=True)
class Marks:
    boxes: np.ndarray  # [marks, 4], in the pixels of `mask`
    is_blob: np.ndarray  # solid and round, as dust and punched holes are
    is_pale: np.ndarray
    specks: int  # dark, but too small to be among them
    mask: np.ndarray
    zoom: float  # from the picture's pixels to the mask's
    has_shapes: bool  # something too large for a letter stands away from the edges, such as a photograph

    @property
    def letter_size(self) -> float:
        sides = (self.boxes[:, 2:] - self.boxes[:, :2]).max(axis=1)[~self.is_blob]
        return float(np.median(sides)) if len(sides) else 0.0


def find_marks(image: Image.Image) -> Marks:
    # The darkest channel shows yellow on white, and the luminance red on yellow.
    red, green, blue = image.split()
    grey = Image.blend(image.convert("L"), ImageChops.darker(red, ImageChops.darker(green, blue)), 0.5)
    if (factor := min(math.ceil(_SHORTEST_LONG_SIDE / max(grey.size)), 3)) > 1:
        return _marks(grey.resize((factor * grey.width, factor * grey.height)), factor)
    if grey.width * grey.height > _ORDINARY_PIXELS:
        marks = _marks(grey.reduce(2), 0.5)
        if marks.letter_size >= _SMALL_LETTER:
            return marks
    return _marks(grey, 1)


def _marks(image: Image.Image, zoom: float) -> Marks:
    grey = np.asarray(image)
    grey = np.pad(grey, [(0, -side % _CELL) for side in grey.shape], mode="edge")
    depth, contrast, paper = _depth(grey)
    peak = ndimage.maximum_filter(_pooled(depth, np.maximum), 7)
    # Half of what is deepest nearby, so that pale writing is found as well as black.
    mask = depth > _spread(np.maximum(peak // 2 - peak // 16, _FAINTEST / 2 / contrast).astype(np.uint8))
    rules = ndimage.grey_opening(_pooled(mask, np.minimum, down=1), (1, _RULE))
    mask &= ~np.repeat(rules, _CELL, axis=1)

    labels, count = ndimage.label(mask, np.ones((3, 3)))
    boxes = np.array([(x.start, y.start, x.stop, y.stop) for y, x in ndimage.find_objects(labels)], int)
    boxes = boxes.reshape(count, 4)
    inked = labels[mask]
    areas = np.bincount(inked, minlength=count + 1)[1:]
    deepest = np.zeros(count + 1, np.uint8)
    np.maximum.at(deepest, inked, depth[mask])
    strength = deepest[1:] * contrast[boxes[:, 1] // _CELL, boxes[:, 0] // _CELL]

    sides = boxes[:, 2:] - boxes[:, :2]
    short, long = sides.min(axis=1), sides.max(axis=1)
    at_edge = (boxes[:, :2] == 0).any(axis=1) | (boxes[:, 2:] >= image.size).any(axis=1)
    is_line = (long > 12 * short) & (long > 40)
    keep = (long >= _SPECK) & (strength >= _FAINTEST) & ~is_line
    for index in np.flatnonzero(keep & (strength < _PLAINLY_INK)):
        keep[index] = _is_sharp(grey, boxes[index], deepest[index + 1])
    drawn = (keep & (short > _LARGEST_LETTER / 4) & ~at_edge).any()
    keep &= (sides[:, 1] <= _LARGEST_LETTER) & (sides[:, 0] <= 3 * _LARGEST_LETTER)
    if (keep & (strength >= 2 * _PLAINLY_INK) & (long >= _SMALL_LETTER)).sum() > 100:
        keep &= strength >= _PLAINLY_INK  # beside so much black, pale marks are the other side of the leaf
    is_blob = ((areas > 0.65 * short * long) & (long < 2 * short)) | (at_edge & (long > 5 * short))
    is_pale, specks = strength < _PLAINLY_INK, int((~keep & (strength >= _PLAINLY_INK)).sum())
    return Marks(
        boxes[keep], is_blob[keep], is_pale[keep], specks, mask, zoom, bool(drawn) or _has_shapes(paper)
    )


def _depth(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """How far each pixel is from its paper; and for each cell, what makes that a contrast, and the paper."""
    lightest = ndimage.maximum_filter(_pooled(grey, np.maximum), _WINDOW)
    darkest = ndimage.minimum_filter(_pooled(grey, np.minimum), _WINDOW)
    light, dark = ndimage.minimum_filter(lightest, _WINDOW), ndimage.maximum_filter(darkest, _WINDOW)
    usual = ndimage.uniform_filter(np.asarray(Image.fromarray(grey).reduce(_CELL), np.float32), _WINDOW)
    is_white_on_black = usual - darkest < 0.36 * (lightest - darkest)
    paper = np.where(is_white_on_black, dark, light)
    depth = np.asarray(ImageChops.difference(Image.fromarray(grey), Image.fromarray(_spread(paper))))
    # The lightest pixel nearby is lighter than the paper by its grain.
    grain = np.uint8(np.median(depth[::7, ::7]))
    return np.maximum(depth, grain) - grain, 255 / np.maximum(light, 128), paper


def _pooled(pixels: np.ndarray, pick: np.ufunc, down: int = _CELL) -> np.ndarray:
    rows = pick.reduce([pixels[offset::down] for offset in range(down)])
    return pick.reduce([rows[:, offset::_CELL] for offset in range(_CELL)])


def _spread(cells: np.ndarray) -> np.ndarray:
    return np.repeat(np.repeat(cells, _CELL, axis=1), _CELL, axis=0)


def _is_sharp(grey: np.ndarray, box: np.ndarray, depth: int) -> bool:
    """Pale print has edges. What shows through from the other side is blurred by the paper."""
    left, top, right, bottom = box
    patch = grey[max(top - 2, 0) : bottom + 2, max(left - 2, 0) : right + 2].astype(np.int16)
    steps = (
        np.abs(patch[2:] - patch[:-2]).max(initial=0),
        np.abs(patch[:, 2:] - patch[:, :-2]).max(initial=0),
    )
    return max(steps) >= 0.7 * depth


def _has_shapes(paper: np.ndarray) -> bool:
    """The outer tenth is left out, where a scanner's lid and the shadow of a binding show."""
    down, across = (side // 10 for side in paper.shape)
    inner = paper[down : paper.shape[0] - down, across : paper.shape[1] - across]
    return int(inner.max()) - int(inner.min()) > _SHAPE

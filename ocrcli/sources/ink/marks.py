"""Finds a picture's marks: the connected patches that stand out from the paper and could be letters."""

import math
from dataclasses import dataclass, replace

import numpy as np
import scipy
from PIL import Image, ImageChops

from ocrcli.sources.ink.boxes import sides

# In pixels. A picture is first scaled to an ordinary size, so that one set of sizes serves all.
_SHORTEST_LONG_SIDE, _MOST_ZOOM = 1400, 3  # a smaller picture is enlarged, by this factor at most
_MOST_PIXELS = 9_000_000  # a larger one is halved for speed, unless that leaves its letters small
_SPECK, _SMALL_LETTER, _SMALL_DRAWING = 5, 10, 100  # the least size of each
_TALLEST_MARK, _WIDEST_MARK = 400, 1200  # letters that touch make a wide mark
_SHORTEST_RULE = 40  # a shorter stroke may be a dash or an l
_CELL = 4  # the paper's shade is estimated on a grid this coarse
_GRAIN_STEP = 7  # between the pixels that are sampled for the paper's grain
# In cells.
_PAPER_WINDOW = 13  # wider than any stroke, so that it always holds some paper
_INK_WINDOW = 7  # about a letter, whose darkest ink sets the threshold round it
_LEVEL_RULE = 30  # longer than any letter. Such rules are erased, to free the letters that touch them
# In grey levels. Black on white has a contrast of 255.
_FAINTEST, _PLAINLY_INK, _BLACK = 22, 56, 112  # the least contrast of any mark, a sure one and a black one
_DARKEST_PAPER = 128  # contrast is relative to the paper's shade, which counts as at least this
_SHAPE_CONTRAST = 70  # between shades of the background, which then holds a picture
# A mark's long side over its short one.
_ROUND, _EDGE_SHADOW, _RULE = 2, 5, 12  # the most for a blob, the least for a page's edge and for a rule

_SOLID = 0.65  # of its box that a blob fills. A disc fills 0.79
_SHARP_EDGE = 0.7  # of its depth, that print gains within two pixels
_DARK_BACKGROUND = 0.36  # of the way from darkest to lightest. A mean below this is white on black
_MANY_LETTERS = 100  # beside so many black ones, pale marks are the other side of the leaf


@dataclass(frozen=True)
class Marks:
    """A picture's marks, and its ink pixel by pixel."""

    boxes: np.ndarray  # [marks, 4], in the pixels of `mask`
    is_blob: np.ndarray  # solid and round, as dust and punched holes are
    is_pale: np.ndarray
    specks: int  # how many dark patches were left out, most of them for being too small
    mask: np.ndarray  # true where there is ink
    zoom: float  # from the picture's pixels to the mask's
    has_shapes: bool  # something too large for a letter stands away from the edges, such as a photograph

    @property
    def letter_size(self) -> float:
        """The median of the marks' longer sides."""
        longer = sides(self.boxes).max(axis=1)[~self.is_blob]
        return float(np.median(longer)) if len(longer) else 0.0

    def only(self, kept: np.ndarray) -> "Marks":
        return replace(self, boxes=self.boxes[kept], is_blob=self.is_blob[kept], is_pale=self.is_pale[kept])


def find_marks(image: Image.Image) -> Marks:
    grey = _grey(image)
    if (factor := min(math.ceil(_SHORTEST_LONG_SIDE / max(grey.size)), _MOST_ZOOM)) > 1:
        return _marks(grey.resize((factor * grey.width, factor * grey.height)), factor)
    if grey.width * grey.height > _MOST_PIXELS:
        marks = _marks(grey.reduce(2), 0.5)
        if marks.letter_size >= _SMALL_LETTER:
            return marks
    return _marks(grey, 1)


def find_marks_in_part(image: Image.Image) -> Marks:
    """Return the marks in a part of a picture that is of an ordinary size as a whole."""
    return _marks(_grey(image), 1)


def _grey(image: Image.Image) -> Image.Image:
    # The darkest channel shows yellow on white, and the luminance red on yellow.
    red, green, blue = image.split()
    return Image.blend(image.convert("L"), ImageChops.darker(red, ImageChops.darker(green, blue)), 0.5)


def _marks(image: Image.Image, zoom: float) -> Marks:
    grey = np.asarray(image)
    grey = np.pad(grey, [(0, -side % _CELL) for side in grey.shape], mode="edge")
    depth, to_contrast, paper = _depth(grey)
    peak = scipy.ndimage.maximum_filter(_pooled(depth, np.maximum), _INK_WINDOW)
    # Just under half of what is deepest nearby, so that pale writing is found as well as black.
    mask = depth > _spread(np.maximum(peak // 2 - peak // 16, _FAINTEST / 2 / to_contrast).astype(np.uint8))
    rules = scipy.ndimage.grey_opening(_pooled(mask, np.minimum, down=1), (1, _LEVEL_RULE))
    mask &= ~np.repeat(rules, _CELL, axis=1)

    labels, count = scipy.ndimage.label(mask, np.ones((3, 3)))
    boxes = np.array([(x.start, y.start, x.stop, y.stop) for y, x in scipy.ndimage.find_objects(labels)], int)
    boxes, inked = boxes.reshape(count, 4), labels[mask] - 1
    areas, deepest = np.bincount(inked, minlength=count), np.zeros(count, np.uint8)
    np.maximum.at(deepest, inked, depth[mask])
    contrast = deepest * to_contrast[boxes[:, 1] // _CELL, boxes[:, 0] // _CELL]

    short, long = np.sort(sides(boxes)).T
    at_edge = (boxes[:, :2] == 0).any(axis=1) | (boxes[:, 2:] >= image.size).any(axis=1)
    is_rule, is_pale = (long > _RULE * short) & (long > _SHORTEST_RULE), contrast < _PLAINLY_INK
    keep = (long >= _SPECK) & (contrast >= _FAINTEST) & ~is_rule
    for index in np.flatnonzero(keep & is_pale):
        keep[index] = _is_sharp(grey, boxes[index], deepest[index])
    has_shapes = bool((keep & (short > _SMALL_DRAWING) & ~at_edge).any()) or _has_shapes(paper)
    keep &= (sides(boxes) <= (_WIDEST_MARK, _TALLEST_MARK)).all(axis=1)
    if (keep & (contrast >= _BLACK) & (long >= _SMALL_LETTER)).sum() > _MANY_LETTERS:
        keep &= ~is_pale
    is_round = (areas > _SOLID * short * long) & (long < _ROUND * short)
    is_blob = is_round | (at_edge & (long > _EDGE_SHADOW * short))
    return Marks(boxes, is_blob, is_pale, int((~keep & ~is_pale).sum()), mask, zoom, has_shapes).only(keep)


def _depth(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each pixel's distance from its paper's shade, and each cell's factor to contrast and shade."""
    lightest = scipy.ndimage.maximum_filter(_pooled(grey, np.maximum), _PAPER_WINDOW)
    darkest = scipy.ndimage.minimum_filter(_pooled(grey, np.minimum), _PAPER_WINDOW)
    light = scipy.ndimage.minimum_filter(lightest, _PAPER_WINDOW)
    dark = scipy.ndimage.maximum_filter(darkest, _PAPER_WINDOW)
    usual = scipy.ndimage.uniform_filter(
        np.asarray(Image.fromarray(grey).reduce(_CELL), np.float32), _PAPER_WINDOW
    )
    paper = np.where(usual - darkest < _DARK_BACKGROUND * (lightest - darkest), dark, light)
    depth = np.asarray(ImageChops.difference(Image.fromarray(grey), Image.fromarray(_spread(paper))))
    # The lightest pixel nearby is lighter than the paper by its grain.
    grain = np.uint8(np.median(depth[::_GRAIN_STEP, ::_GRAIN_STEP]))
    return np.maximum(depth, grain) - grain, 255 / np.maximum(light, _DARKEST_PAPER), paper


def _pooled(pixels: np.ndarray, pick: np.ufunc, down: int = _CELL) -> np.ndarray:
    """Return the value that `pick` chooses in each cell, which is `down` pixels high."""
    rows = pick.reduce([pixels[offset::down] for offset in range(down)])
    return pick.reduce([rows[:, offset::_CELL] for offset in range(_CELL)])


def _spread(cells: np.ndarray) -> np.ndarray:
    return np.repeat(np.repeat(cells, _CELL, axis=1), _CELL, axis=0)


def _is_sharp(grey: np.ndarray, box: np.ndarray, depth: int) -> bool:
    """Return whether a mark has edges, as pale print has. What shows through the paper is blurred."""
    left, top, right, bottom = box
    patch = grey[max(top - 2, 0) : bottom + 2, max(left - 2, 0) : right + 2].astype(np.int16)
    steepest = max(np.abs(rows[2:] - rows[:-2]).max(initial=0) for rows in (patch, patch.T))
    return bool(steepest >= _SHARP_EDGE * depth)


def _has_shapes(paper: np.ndarray) -> bool:
    """Return whether the background varies, outside the outer tenth where a scanner leaves shadows."""
    down, across = (side // 10 for side in paper.shape)
    inner = paper[down : paper.shape[0] - down, across : paper.shape[1] - across]
    return int(np.ptp(inner)) > _SHAPE_CONTRAST

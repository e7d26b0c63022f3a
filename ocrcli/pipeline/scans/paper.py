"""Finds the paper that a picture's text is on, and the light that falls on it."""

import math
from dataclasses import dataclass

import numpy as np
import scipy
from PIL import Image

from ocrcli.core.projection import Projection
from ocrcli.readers.lines.strips import Strip

_CELLS = 256  # along the picture's longer side, at the most
_PARTS = 3  # along a cell's side. The lightest part gives its shade, as that has the least ink
_INK_REACH = 1.5  # heights of a line: wider than any stroke, so that there is always paper within it
_PICTURE_REACH = 0.25  # of the paper's longer side. What is dark and wider is taken for a shadow
# Logarithms of the ratio of two shades.
_EDGE = 0.12  # from one cell to the next but one
_SAME_TINT = 0.25  # between two colours of one patch, beyond their ratio in the main patch

_SHARP = 0.7  # of the change over seven cells, that an edge has in three. A shadow's edge is softer
_NARROWEST = (3, 3)  # cells. A narrower gap in an edge does not join two patches
_LEAST_TEXT = 0.03  # of the text, on a patch that is a part of the paper
_SHADED = 0.75  # of the light on the paper's brightest part. With less on another, the light is uneven
_FEW = 0.1  # of the paper, which may be lighter or darker than that, as at a book's spine
_WHITE = 0.9  # of the paper's shade. What is lighter becomes white, and so its grain does
_MOST_GAIN = 5  # times. More would show only noise
_BAND = 256  # rows of pixels that are lit at once, to bound the memory


@dataclass(frozen=True)
class Paper:
    """It is measured on a coarse grid of cells."""

    shades: np.ndarray  # [rows, columns, 3]: the picture without its ink
    is_bare: np.ndarray  # the cell shows this paper, and no picture on it or thing beside it
    cell: int  # pixels

    @property
    def is_unevenly_lit(self) -> bool:
        patches, _ = scipy.ndimage.label(self.is_bare)  # a shaded cell of a table is a patch of its own
        main = patches == np.bincount(patches[self.is_bare]).argmax()
        darkest, lightest = np.quantile(self.shades[main, 1], (_FEW, 1 - _FEW))
        return bool(darkest < _SHADED * lightest)

    @property
    def points(self) -> np.ndarray:
        """The centres of its bare cells, in pixels. The outermost are left out, as they may hold its edge."""
        return (np.argwhere(scipy.ndimage.minimum_filter(self.is_bare, 3))[:, ::-1] + 0.5) * self.cell

    def evenly_lit(self, image: Image.Image) -> Image.Image:
        """Return the picture with this paper white. What is printed on it keeps its colours."""
        window = 2 * round(_PICTURE_REACH * np.ptp(np.argwhere(self.is_bare), axis=0).max() / 2) + 1
        around = scipy.ndimage.grey_closing(self.shades, (window, window, 1))
        # A cell at a shadow's edge has the shade of its lightest part, so that is evened out again.
        own = (self.shades + scipy.ndimage.minimum_filter(self.shades, (3, 3, 1))) / 2
        light = np.where(scipy.ndimage.grey_closing(self.is_bare, _NARROWEST)[..., None], own, around)
        coarse = Image.fromarray(
            (_WHITE * light).clip(max(light.max() / _MOST_GAIN, 1)).round().astype(np.uint8)
        )
        lit = Image.new("RGB", image.size)
        for top in range(0, image.height, _BAND):
            band = image.crop(box := (0, top, image.width, min(top + _BAND, image.height)))
            left, up, right, down = (side / self.cell for side in box)
            fine = coarse.resize(band.size, Image.Resampling.BILINEAR, (left, up, right, down))
            pixels = np.asarray(band, np.uint16) * 255 // np.asarray(fine)
            lit.paste(Image.fromarray(pixels.clip(max=255).astype(np.uint8)), box)
        return lit


def find_paper(image: Image.Image, lines: list[Strip]) -> Paper | None:
    """Return the paper under these lines. None if their ink is the lighter, or they are on no even ground."""
    part = math.ceil(max(image.size) / _CELLS / _PARTS)
    cell, parts = _PARTS * part, np.asarray(image.reduce(part))

    def places(way_down: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the row and column of parts along the lines, at this share of their height."""
        x, y = (np.concatenate([_along(strip, way_down) for strip in lines]) // part).astype(int).T
        return y.clip(0, parts.shape[0] - 1), x.clip(0, parts.shape[1] - 1)

    rows, columns = places(1 / 2)
    if parts[rows, columns].mean() > parts[places(0)].mean():
        return None
    padded = np.pad(parts, [*((0, -side % _PARTS) for side in parts.shape[:2]), (0, 0)], "edge")
    cells = np.maximum.reduce([padded[y::_PARTS, x::_PARTS] for y, x in np.ndindex(_PARTS, _PARTS)])
    window = 2 * math.ceil(_INK_REACH * np.median([strip.height for strip in lines]) / cell / 2) + 1
    # It is padded so that a sliver of the desk, along the frame, is not taken for a stroke.
    cells = np.pad(cells, [(window, window), (window, window), (0, 0)], "edge")
    shades = scipy.ndimage.grey_closing(cells, (window, window, 1))[window:-window, window:-window].astype(
        float
    )
    is_bare = _bare(np.log(shades + 1), (rows // _PARTS, columns // _PARTS))
    return Paper(shades, is_bare, cell) if is_bare.any() else None


def _bare(logarithms: np.ndarray, under_text: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """Return the cells of the even patches that have text, and of those that a shadow parts from them."""
    near, far = (scipy.ndimage.morphological_gradient(logarithms, (n, n, 1)).max(axis=2) for n in (3, 7))
    is_soft = near < np.maximum(_EDGE, _SHARP * far)
    cores, count = scipy.ndimage.label(scipy.ndimage.minimum_filter(near < _EDGE, _NARROWEST))
    if not count:
        return np.zeros_like(is_soft)
    nearest = scipy.ndimage.distance_transform_edt(cores == 0, return_distances=False, return_indices=True)
    patches = cores[tuple(nearest)]
    is_own = np.bincount(patches[under_text], minlength=count + 1) > _LEAST_TEXT * len(under_text[0])
    rim = scipy.ndimage.binary_dilation(is_own[patches]) & ~is_own[patches]
    is_small = np.bincount(patches.ravel()) < np.count_nonzero(is_own[patches])  # or it may be the desk
    is_own |= is_small & (np.bincount(patches[rim], 2 * is_soft[rim] - 1, count + 1) > 0)

    own = sorted((cores == number for number in np.flatnonzero(is_own)), key=np.count_nonzero)
    for core in own:  # a coloured panel has text too, and a thing may lie against the paper
        if np.ptp(np.median(logarithms[core], axis=0) - np.median(logarithms[own[-1]], axis=0)) > _SAME_TINT:
            is_own[cores[core][0]] = False
    return scipy.ndimage.grey_opening(is_own[patches] & is_soft, _NARROWEST)


def _along(strip: Strip, way_down: float) -> np.ndarray:
    """Return about a point for each letter, so that a large false strip counts for little."""
    x = np.arange(0, strip.length, strip.height / 2)
    return Projection.of(strip.to_image).points(
        np.column_stack([x, np.full(len(x), way_down * strip.height)])
    )

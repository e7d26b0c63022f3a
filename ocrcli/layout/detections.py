"""The steps before and after PP-DocLayout's network. They need no torch, so they can run in any process."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from ocrcli.core.geometry import Box, intersection, rounded, scaled
from ocrcli.layout.chains import ranks_from_links
from ocrcli.layout.filtering import filter_regions
from ocrcli.layout.regions import DOCLAYOUT_LABELS, Region

SIDE = 800  # pixels, as in training
_GRID = SIDE // 4  # cells on each side of a mask
_BAND = 16  # rows that are resized at once, so that their floats stay in the processor's cache
_SHARPNESS = -0.75  # of the bicubic kernel in OpenCV and torch. Pillow has only others
_LABELS = list(DOCLAYOUT_LABELS)


class Detections(NamedTuple):
    """What the network is confident of on one page. Each array but `links` has a row for each detection."""

    labels: np.ndarray  # places in DOCLAYOUT_LABELS
    scores: np.ndarray
    boxes: np.ndarray  # left, top, right and bottom, as shares of the page
    order: np.ndarray  # the lowest is read first. But if there are `links`, this is its row in those
    masks: np.ndarray | None = None  # V3: a grid over the whole page, with each row's cells packed as bits
    corners: np.ndarray | None = None  # V4: the x and y of four, as shares of the page
    links: np.ndarray | None = None  # V4: the two square arrays that `ranks_from_links` takes


def layout_input(image: Image.Image) -> np.ndarray:
    """Return an RGB page as [800, 800, 3] bytes, squashed without antialiasing, as in training."""
    pixels = np.asarray(image).reshape(image.height, -1)
    (rows, down), (columns, across) = _bicubic_taps(image.height), _bicubic_taps(image.width)
    square = np.empty((SIDE, SIDE, 3), np.uint8)
    for top in range(0, SIDE, _BAND):
        band = slice(top, top + _BAND)
        lower = down[band] @ pixels[rows[band]].astype(np.float32)
        # Turned, so that here too each tap is a long run of numbers.
        narrower = across @ lower[:, 0].T.reshape(image.width, -1).take(columns, axis=0)
        square[band] = narrower.clip(0, 255).round().reshape(SIDE, 3, -1).transpose(2, 0, 1)
    return square


def _bicubic_taps(length: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the places of the four pixels that each new one is made from, and their weights."""
    centres = (np.arange(SIDE)[:, None] + 0.5) * length / SIDE - 0.5
    places = np.floor(centres).astype(int) + np.arange(-1, 3)
    gaps = abs(places - centres)
    near = ((_SHARPNESS + 2) * gaps - _SHARPNESS - 3) * gaps**2 + 1
    far = _SHARPNESS * (gaps - 1) * (gaps - 2) ** 2
    return places.clip(0, length - 1), np.where(gaps <= 1, near, far).astype(np.float32)[:, None]


def regions_of(detections: Detections, width: int, height: int) -> list[Region]:
    """Return the regions that are worth reading on a page of this size, in reading order."""
    labels, scores, boxes, order, masks, corners, links = detections
    if links is not None:
        order = ranks_from_links(*links)[order]
    regions = []
    for place in order.argsort(kind="stable"):
        box = intersection(boxes[place].tolist(), (0, 0, 1, 1))
        mask = None
        if masks is not None:
            mask = _within(masks[place], box)
        elif corners is not None:
            mask = _filled(corners[place])
        pixels = rounded(scaled(box, width, height))
        regions.append(Region(_LABELS[labels[place]], pixels, float(scores[place]), mask))
    return filter_regions(regions, width, height)


def _within(packed: np.ndarray, box: Box) -> np.ndarray | None:
    """Return the cells of a mask that its box reaches, or None if there are none."""
    mask = np.zeros((_GRID, _GRID), bool)
    left, top, right, bottom = scaled(box, _GRID, _GRID)
    rows, columns = slice(int(top), math.ceil(bottom)), slice(int(left), math.ceil(right))
    mask[rows, columns] = inside = np.unpackbits(packed[rows], axis=1)[:, columns]
    return mask if inside.any() else None


def _filled(corners: np.ndarray) -> np.ndarray | None:
    """Return the cells that a quadrilateral covers, or None if there are none."""
    grid = Image.new("L", (_GRID, _GRID))
    ImageDraw.Draw(grid).polygon((corners * _GRID).ravel().tolist(), fill=1)
    mask = np.asarray(grid).view(bool)
    return mask if mask.any() else None

"""Finds the lines of text in an image. The network marks the core of each, which is then grown."""

import math
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path

import numpy as np
import scipy
from PIL import Image

from ocrcli.core.errors import explain_load_failure
from ocrcli.readers.lines.network import Network
from ocrcli.readers.lines.strips import Strip

_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_STRIDE = 32  # each side of the network's input is a multiple of this
# In pixels of the network's input. Its time and memory grow with the area.
_FIRST_AREA = 1_000_000  # enough for a page of ordinary type
_MOST_AREA = 40_000_000
_TILE, _TILE_MARGIN = 1536, 64  # a larger image is shown in parts, each with a rim of its neighbours
_LEAST_HEIGHT, _GOOD_HEIGHT = 13, 18  # of a line. Lower ones run together or are missed
_THINNEST_CORE = 2
_MOST_ZOOM = 3  # enlarging any further shows nothing more
_SMALL_LINES = 0.2  # the quantile of the lines' heights that must be high enough
_ELONGATED = 3  # times as long as it is high. A shorter core has no direction of its own
_SAME_ANGLE = 0.5  # heights of its core, by which its end may stray from the page's direction


class LineDetector:
    def __init__(self, folder: Path, threads: int) -> None:
        self._network = Network(folder, "DBPostProcess", threads)
        with explain_load_failure(folder):
            self._least_pixel, self._least_score, self._growth = (
                float(self._network.settings[name]) for name in ("thresh", "box_thresh", "unclip_ratio")
            )

    def __call__(self, image: Image.Image) -> list[Strip]:
        """Return a strip for each line. It points right or down, as the detector cannot tell the start."""
        area = image.width * image.height
        zoom = min(math.sqrt(_FIRST_AREA / area), _MOST_ZOOM)
        most = min(math.sqrt(_MOST_AREA / area), _MOST_ZOOM)
        strips = self._at_zoom(image, zoom)
        while zoom < most:
            if not strips and zoom < 1:  # its type may be too small to show at all
                zoom = min(2 * zoom, 1, most)
            elif strips and (height := _small_height(strips)) * zoom < _LEAST_HEIGHT:
                zoom = min(_GOOD_HEIGHT / height, most)
            else:
                break
            strips = self._at_zoom(image, zoom)
        return strips

    def _at_zoom(self, image: Image.Image, zoom: float) -> list[Strip]:
        size = (round(image.width * zoom) or 1, round(image.height * zoom) or 1)
        chances = self._chances(np.asarray(image.resize(size, Image.Resampling.BILINEAR)))
        cores = [*self._cores(chances)]
        usual = usual_angle(core for core, _ in cores)
        strips = []
        for core, points in cores:
            astray = abs(math.sin(math.radians(2 * (core.angle - usual)))) * core.length / 4
            if core.length < _ELONGATED * core.height or astray < _SAME_ANGLE * core.height / 4:
                core = _around(points, usual)
            grown = 2 * self._growth * core.length * core.height / (2 * (core.length + core.height))
            x, y, length, height = core.x, core.y, core.length + grown, core.height + grown
            strips.append(Strip(x / zoom, y / zoom, length / zoom, height / zoom, core.angle))
        return strips

    def _chances(self, rgb: np.ndarray) -> np.ndarray:
        """Return the chance that each pixel is in the core of a line."""
        height, width, _ = rgb.shape
        chances = np.empty((height, width), np.float32)
        rows, columns = (1, 1) if height * width <= _TILE**2 else (-(-height // _TILE), -(-width // _TILE))
        for row, column in product(range(rows), range(columns)):
            top, bottom = height * row // rows, height * (row + 1) // rows
            left, right = width * column // columns, width * (column + 1) // columns
            up, back = min(top, _TILE_MARGIN), min(left, _TILE_MARGIN)
            tile = rgb[top - up : bottom + _TILE_MARGIN, left - back : right + _TILE_MARGIN]
            tile = np.pad(tile, [*((0, -side % _STRIDE) for side in tile.shape[:2]), (0, 0)], "edge")
            found = self._network(tile, _MEAN, _DEVIATION)[0]
            chances[top:bottom, left:right] = found[up : up + bottom - top, back : back + right - left]
        return chances

    def _cores(self, chances: np.ndarray) -> Iterator[tuple[Strip, np.ndarray]]:
        """Yield each core along its own longer axis, with its pixels."""
        labels, _ = scipy.ndimage.label(chances > self._least_pixel)
        for label, (rows, columns) in enumerate(scipy.ndimage.find_objects(labels), 1):
            y, x = np.nonzero(labels[rows, columns] == label)
            y, x = y + rows.start, x + columns.start
            if chances[y, x].mean() < self._least_score:
                continue
            points = np.stack([x, y]) + 0.5
            across, down = points - points.mean(axis=1, keepdims=True)
            angle = math.degrees(math.atan2(2 * across @ down, across @ across - down @ down)) / 2
            core = _around(points, angle + 180 * (angle < -45))
            if min(core.length, core.height) >= _THINNEST_CORE:
                yield core, points


def usual_angle(strips: Iterable[Strip]) -> float:
    """Return the angle, from -45 to 45 degrees, along or across which most of the long strips lie."""
    long = [((s.angle + 45) % 90 - 45, s.length) for s in strips if s.length >= _ELONGATED * s.height]
    return _weighted_quantile(long, 1 / 2) if long else 0.0


def _small_height(strips: list[Strip]) -> float:
    """Return the height of the smaller lines. Each counts by about how many characters it has."""
    sides = [sorted((strip.height, strip.length)) for strip in strips]
    return _weighted_quantile([(short, long / short) for short, long in sides], _SMALL_LINES)


def _weighted_quantile(pairs: list[tuple[float, float]], share: float) -> float:
    values, weights = np.transpose(pairs)
    return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))


def _around(points: np.ndarray, angle: float) -> Strip:
    """Return the rectangle around some pixels, at this angle, or across it if they are a long column."""
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    axes = np.array([[cos, sin], [-sin, cos]])
    along = axes @ points
    least, most = along.min(axis=1), along.max(axis=1)
    (x, y), (length, height) = (axes.T @ (least + most) / 2).tolist(), (most - least).tolist()
    strip = Strip(x, y, length, height, angle)
    return strip.turned(90) if height >= _ELONGATED * length else strip

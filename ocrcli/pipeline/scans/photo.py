"""Makes a photo of a page look like a scan of it: flat, evenly lit, and without what lay around it."""

import math
from collections.abc import Callable

import numpy as np
import scipy
from PIL import Image, ImageDraw

from ocrcli.core.geometry import Transform
from ocrcli.core.projection import Projection
from ocrcli.pipeline.scans.paper import Paper, find_paper
from ocrcli.pipeline.scans.perspective import flattening, main_lines
from ocrcli.readers.lines.strips import Strip
from ocrcli.sources.ink.orientation import FlatView, Orientation
from ocrcli.sources.limits import largest_zoom

_SLIGHTEST_SKEW = 0.3  # degrees
_SMALL_PAPER = 0.5  # of the frame
_RECTANGULAR = 0.92  # of its box that the paper fills. With less, what was found is not the paper's outline
_FARTHEST = 0.5  # of the depth at the text's centre. What is nearer the horizon would be stretched too far
_GRID = 64  # points along each side of the frame, by which areas in it are measured


def levelled(
    image: Image.Image, strips: list[Strip], has_text: Callable[[Strip], bool]
) -> tuple[Image.Image, Orientation]:
    """Return the picture, lit and cleared if it is a photo, and what makes its lines level or upright."""
    direction, lines = main_lines(strips)
    lean = (direction + 45) % 90 - 45
    skew = round(-lean, 2) if abs(lean) >= _SLIGHTEST_SKEW else 0
    if not lines:
        return image, Orientation()
    paper = find_paper(image, lines)
    is_photo = paper is not None and (paper.is_unevenly_lit or _lies_loose(paper, skew))
    flat = flattening(image, direction, lines, is_photo)
    if not (is_photo or flat):
        return image, Orientation(0, skew)
    to_flat = flat or Projection.of(Transform.rotation(skew))
    frame = np.dstack(np.meshgrid(*(np.linspace(0, side, _GRID) for side in image.size))).reshape(-1, 2)
    frame = frame[to_flat.depths(frame) > _FARTHEST]
    outline = _outline(paper, to_flat, frame) if paper else None
    image = paper.evenly_lit(image) if paper else image
    if outline is not None:
        is_on_paper = _inside(np.array([(strip.x, strip.y) for strip in strips]), outline)
        strips = [strip for strip, is_on in zip(strips, is_on_paper, strict=True) if is_on or has_text(strip)]
        _clear_outside(image, [outline, *map(_corners, strips)])
    shown = np.vstack([frame if outline is None else outline, *map(_corners, strips)])
    return image, Orientation(0, skew, _view(to_flat, shown))


def _lies_loose(paper: Paper, skew: float) -> bool:
    """Return whether the paper lies on something, and is not just a panel of a level page."""
    bare = paper.is_bare
    sides = sum(side.any() for side in (bare[0], bare[-1], bare[:, 0], bare[:, -1]))
    rows, columns = (np.ptp(np.flatnonzero(bare.any(axis=axis))) for axis in (1, 0))
    return bool(sides <= 1 and (skew or rows * columns < _SMALL_PAPER * bare.size))


def _outline(paper: Paper, to_flat: Projection, frame: np.ndarray) -> np.ndarray | None:
    """Return the corners of the paper's outline, if that is a rectangle as far as the frame shows it."""
    points = paper.points
    if len(points) < _GRID or to_flat.depths(points).min() <= _FARTHEST / 2:
        return None
    outline = points[scipy.spatial.ConvexHull(points, qhull_options="QJ").vertices]
    corners, places = to_flat.points(outline), to_flat.points(frame)
    is_in_box = ((corners.min(axis=0) <= places) & (places <= corners.max(axis=0))).all(axis=1)
    return outline if _inside(frame, outline).sum() > _RECTANGULAR * is_in_box.sum() else None


def _inside(points: np.ndarray, outline: np.ndarray) -> np.ndarray:
    """Return which points are inside a convex outline."""
    edges = scipy.spatial.ConvexHull(outline, qhull_options="QJ").equations
    return (points @ edges[:, :2].T + edges[:, 2] <= 0).all(axis=1)


def _corners(strip: Strip) -> np.ndarray:
    """Return the corners of a strip with a rim, in case it missed a stop or an accent."""
    rim = strip.height / 4
    left, top, right, bottom = -2 * rim, -rim, strip.length + 2 * rim, strip.height + rim
    corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    return Projection.of(strip.to_image).points(corners)


def _clear_outside(image: Image.Image, outlines: list[np.ndarray]) -> None:
    outside = Image.new("1", image.size, 1)
    for outline in outlines:
        ImageDraw.Draw(outside).polygon(outline.ravel().tolist(), 0)
    image.paste("white", mask=outside)


def _view(to_flat: Projection, shown: np.ndarray) -> FlatView:
    """Return the smallest view that has these points of the picture."""
    places = to_flat.points(shown[to_flat.depths(shown) > _FARTHEST / 2])
    (left, top), (right, bottom) = np.floor(places.min(axis=0)), np.ceil(places.max(axis=0))
    zoom = min(largest_zoom(right - left, bottom - top), 1)
    size = (math.ceil(zoom * (right - left)), math.ceil(zoom * (bottom - top)))
    return FlatView(to_flat.then(Transform(zoom, 0, 0, zoom, -zoom * left, -zoom * top)), size)

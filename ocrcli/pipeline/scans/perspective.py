"""Finds the perspective of a photo from its text: where its lines would meet, and its letters' stems.

Neither needs the paper's edges, which may be out of the frame or white on white.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PIL.Image import Image

from ocrcli.core.geometry import Size, Transform
from ocrcli.core.projection import Projection
from ocrcli.readers.lines.strips import Strip

_LONG = 3  # times as long as it is high. A shorter strip has no direction of its own
_WIDEST_FAN = 25  # degrees by which a line of a page in perspective may stray from the usual direction
_FEWEST = 5  # lines or stems, from which a meeting point is found
# From one end of the text to the other.
_LEAST_FAN = math.radians(2)  # less does no harm
_WIDE_FAN = math.radians(4)  # this needs no second sign. A scan of a creased receipt has 3 degrees

_SURE = 6  # standard errors
_OUTLYING = 3  # median errors
_LEAST_ERROR = 0.03  # of a slope, times its weight
_FOCAL_LENGTH = 0.65  # of the picture's diagonal, as in a phone. It only decides the page's proportions
_NEAREST_HORIZON = 0.3  # of its depth at the text's centre, that a line keeps. Less is a wrong fit

_PIECES = 48  # of lines, whose stems are measured
_PIECE = (192, 24)  # pixels
_SLANTS = np.linspace(-0.6, 0.6, 61)
_SHEARS = np.linspace(-0.3, 0.3, 121)  # as far as italics lean
_SAME_EDGE = 0.15  # heights of a line, between the ends of two lines at one margin
_PLAINLY_STRAIGHTER = 1.5  # times as many pairs of lines that share a margin
_MOST_LINES = 100  # the longest. They are compared in pairs


class _Fan(NamedTuple):
    """Lines that meet in one point. The one that crosses the y axis at y has the slope `slope + rate * y`."""

    slope: float
    rate: float = 0
    spread: float = 0  # the angle between the outermost, if they are plainly not parallel


def main_lines(strips: list[Strip]) -> tuple[float, list[Strip]]:
    """Return the direction of most of the text, from -45 to 135 degrees, and the long strips that have it."""
    long = [strip for strip in strips if strip.length >= _LONG * strip.height]
    if not long:
        return 0, []
    angles, lengths = np.transpose([(strip.angle, strip.length) for strip in long])
    astray = (angles - np.arange(180)[:, None] + 90) % 180 - 90
    rough = int(((1 - np.abs(astray) / _WIDEST_FAN).clip(0) @ lengths).argmax())
    is_near = np.abs(astray[rough]) < _WIDEST_FAN
    rest = _median(astray[rough, is_near], lengths[is_near])
    return float(rough + rest + 45) % 180 - 45, [s for s, near in zip(long, is_near, strict=True) if near]


def flattening(image: Image, direction: float, lines: list[Strip], is_photo: bool) -> Projection | None:
    """Return the map that makes these lines level and their margins upright, or None if a turn does that.

    It takes the centre of the text to the origin, and keeps the scale there. Unless the picture is known to
    be a photo, its perspective must be plain.
    """
    if len(lines) < _FEWEST:
        return None
    lines = sorted(lines, key=lambda strip: -strip.length)[:_MOST_LINES]
    x, y = np.average([(s.x, s.y) for s in lines], axis=0, weights=[s.length for s in lines]).tolist()
    to_level = Transform(e=-x, f=-y).then(Transform.rotation(-direction))
    level = [strip.transformed(to_level) for strip in lines]
    across = _fan(np.array([(s.x, s.y, math.tan(math.radians(s.angle)), s.length / s.height) for s in level]))
    down = _fan(_stems(image, lines, to_level))
    is_photo = is_photo or across.spread > _WIDE_FAN or bool(across.spread and down.spread)
    if not (is_photo or down.spread):
        return None
    ends = np.array([[s.to_image((x, s.height / 2) * 2)[:2] for x in (0, s.length)] for s in lines])
    height = float(np.median([strip.height for strip in lines]))
    # Italics in one column lean as if they were seen at an angle, so the margins may overrule the stems.
    by_stems, without = (_projection(across, own, to_level, image.size) for own in (down, _Fan(0)))
    if min(by_stems.depths(ends).min(), without.depths(ends).min()) < _NEAREST_HORIZON:
        return None
    (straight, shear), (plain, plain_shear) = (_margins(p.points(ends), height) for p in (by_stems, without))
    if not (is_photo or straight > _PLAINLY_STRAIGHTER * plain):
        return None
    flat, shear = (without, plain_shear) if plain > _PLAINLY_STRAIGHTER * straight else (by_stems, shear)
    return flat.then(Transform(c=shear).then(Transform.rotation(90 * (direction > 45))))


def _projection(across: _Fan, down: _Fan, to_level: Transform, size: Size) -> Projection:
    """Return the map that makes one fan level and the other upright, and gives the page its proportions."""
    meetings = np.array([(1, across.slope, -across.rate), (down.slope, 1, -down.rate)])
    optical_centre = Projection.of(to_level).points(np.divide(size, 2))
    focal_length = _FOCAL_LENGTH * math.hypot(*size)
    rays = np.hstack([meetings[:, :2] - meetings[:, 2:] * optical_centre, meetings[:, 2:] * focal_length])
    steps = meetings / np.linalg.norm(rays, axis=1, keepdims=True)  # equally long on the page
    steps /= np.hypot(*steps[:, :2].T).max()  # so that neither side is shrunk
    return Projection(np.linalg.inv(np.vstack([steps, (0, 0, 1)]).T) @ Projection.of(to_level).matrix)


def _fan(samples: np.ndarray) -> _Fan:
    """Fit rows of x, y, the slope there and a weight. Those that disagree with most are left out."""
    x, y, slopes, weights = samples.T
    crossings = y - slopes * x
    rises, runs = slopes - slopes[:, None], crossings - crossings[:, None]
    is_apart = runs > np.ptp(crossings) / 4
    if len(samples) < _FEWEST or not is_apart.any():
        return _Fan(0)
    surety = np.minimum(weights, weights[:, None]) ** 2
    rate = _median(rises[is_apart] / runs[is_apart], surety[is_apart])
    errors = weights * np.abs(slopes - rate * crossings - _median(slopes - rate * crossings, weights**2))
    kept = errors <= _OUTLYING * max(np.median(errors), _LEAST_ERROR)
    if kept.sum() < _FEWEST or not np.ptp(crossings[kept]):
        return _Fan(0)
    (rate, slope), variances = np.polyfit(crossings[kept], slopes[kept], 1, w=weights[kept], cov=True)
    error = math.sqrt(variances[0, 0])
    spread = float(abs(rate) * np.ptp(crossings[kept]))
    is_plain = abs(rate) > _SURE * error and spread > _LEAST_FAN
    # A rate that is small beside its error counts for little.
    trusted = rate**3 / (rate**2 + (2 * error) ** 2 or 1)
    return _Fan(float(slope), float(trusted), spread if is_plain else 0)


def _median(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def _stems(image: Image, lines: list[Strip], to_level: Transform) -> np.ndarray:
    """Return samples for `_fan` of the stems in pieces of the lines, with x and y exchanged."""
    pieces = []
    for strip in lines:
        count = max(round(strip.length / strip.height * _PIECE[1] / _PIECE[0]), 1)
        for place in range(count):
            x, y, _, _ = strip.to_image(((place + 0.5) * strip.length / count, strip.height / 2) * 2)
            pieces.append(replace(strip, x=x, y=y, length=strip.length / count))
    chosen = np.random.default_rng(0).permutation(len(pieces))[:_PIECES]
    pieces = [pieces[index] for index in chosen]
    cuts = np.array([piece.cut_from(image, _PIECE, (255,) * 3).convert("L") for piece in pieces], np.float32)
    samples = []
    for piece, slant in zip(pieces, _slants(cuts).tolist(), strict=True):
        level = piece.transformed(to_level)
        lean = math.atan(slant * piece.length / piece.height * _PIECE[1] / _PIECE[0])
        samples.append((level.y, level.x, math.tan(lean - math.radians(level.angle)), 1))
    return np.array(samples)


def _slants(cuts: np.ndarray) -> np.ndarray:
    """Return for each image the slant along which its upright edges add up most sharply."""
    width, height = _PIECE
    rows = np.fft.rfft(np.diff(cuts, axis=2, append=cuts[..., -1:])).transpose(2, 0, 1)
    shifts = np.fft.rfftfreq(width)[:, None, None] * np.arange(height)[:, None] * _SLANTS
    sharpness = (np.abs(rows @ np.exp(2j * np.pi * shifts)) ** 2).sum(axis=0)
    best = sharpness[:, 1:-1].argmax(axis=1) + 1
    before, peak, after = (sharpness[np.arange(len(cuts)), best + step] for step in (-1, 0, 1))
    between = (after - before) / (2 * (2 * peak - before - after)).clip(1e-9)
    return _SLANTS[best] + between.clip(-1, 1) * (_SLANTS[1] - _SLANTS[0])


def _margins(ends: np.ndarray, height: float) -> tuple[float, float]:
    """Return how well the lines' ends line up, and the shear that this takes. It is 0 unless it is plain."""
    points = np.take_along_axis(ends, ends[..., :1].argsort(axis=1), axis=1)
    first, second = np.triu_indices(len(points), 1)
    across, down = (points[first] - points[second]).reshape(-1, 2).T
    misses = (across + _SHEARS[:, None] * down) / (_SAME_EDGE * height)
    # Two lines that are far apart say more of a margin's direction.
    shared = np.exp(-(misses**2) / 2) @ np.sqrt(np.abs(down))
    is_plain = shared.max() > _PLAINLY_STRAIGHTER * max(shared[len(shared) // 2], 2 * np.median(shared))
    best = shared.argmax() if is_plain else len(shared) // 2
    return float(shared[best]), float(_SHEARS[best])

"""Gives pictures their extent and their words. The layout model sees only text, and misses most of them."""

import numpy as np

from ocrcli.document import Box
from ocrcli.geometry import area, intersection, share_inside, union
from ocrcli.layer.marks import Mark, overlaps
from ocrcli.layer.maths import is_formula
from ocrcli.layer.rows import rows_of
from ocrcli.layer.words import usual_size
from ocrcli.layer.zones import Zone
from ocrcli.layout.builtin import SMALLEST_PICTURE
from ocrcli.layout.frames import Frame

_BACKDROP = 0.6  # of the page's area
# Of a picture's area: with more words on it than this, it is a panel behind them.
_MOST_WORDS = 0.2
_REACH = 8  # points between the strokes of one drawing
_MOST_IMAGES = 500


def with_pictures(zones: list[Zone], marks: list[Mark], hidden: list[Box], frame: Frame) -> list[Zone]:
    """`hidden` has the boxes of hidden words. A picture that has many is a scan, and not a figure."""
    largest = _BACKDROP * area(frame.box)
    drawn = [(kind, intersection(frame.turned(box), frame.box)) for kind, box in marks if "text" not in kind]
    drawn = [(kind, box) for kind, box in drawn if 0 < area(box) < largest]
    strokes = np.array([box for _, box in drawn]).reshape(-1, 4)
    for zone in zones:
        if zone.label == "image":
            _settle(zone, strokes, [other.box(frame) for other in zones if other.label != "image"], frame)

    images = sorted((box for kind, box in drawn if kind in ("fill-image", "fill-imgmask")), key=area)
    for image in _stitched(images[-_MOST_IMAGES:]):
        is_small = min(image[2] - image[0], image[3] - image[1]) < SMALLEST_PICTURE
        if not (
            is_small or area(image) > largest or sum(share_inside(box, image) > 0.5 for box in hidden) > 20
        ):
            zones = _with_image(zones, image, frame)
    return _merged(zones, frame)


def _settle(zone: Zone, strokes: np.ndarray, others: list[Box], frame: Frame) -> None:
    """The model takes some formulas and prose for pictures, and boxes a true one only by its labels."""
    box = zone.box(frame)
    if any(word.field is not None for word in zone.words):
        zone.label = "text"
        return
    level = [word for word in zone.words if word.turn == frame.turn]
    if len(level) == len(zone.words) and is_formula(rows_of(level)):
        zone.label = "display_formula"
        return
    for other in others:
        strokes = strokes[overlaps(strokes, other) * _areas(strokes) < 0.3 * area(other)]
    taken = 0
    for _ in range(10):
        near = strokes[
            overlaps(strokes, (box[0] - _REACH, box[1] - _REACH, box[2] + _REACH, box[3] + _REACH)) > 0
        ]
        if len(near) == taken:
            break
        (left, top), (right, bottom) = near[:, :2].min(axis=0).tolist(), near[:, 2:].max(axis=0).tolist()
        grown, taken = union([box, (left, top, right, bottom)]), len(near)
        if any(
            share_inside(other, grown) > 0.5 >= share_inside(other, box) and _is_wide(other)
            for other in others
        ):
            break
        box = grown
    is_banner = box[3] - box[1] < 3 * usual_size(zone.words)
    if taken and not is_banner and _inked(zone, frame) < 1.5 * _MOST_WORDS * area(box):
        zone.picture = box
    else:
        zone.label = "text"


def _areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)


def _is_wide(box: Box) -> bool:
    """Wider than a label within a drawing."""
    return box[2] - box[0] > 150


def _inked(zone: Zone, frame: Frame) -> float:
    return sum(area(frame.turned(word.stored)) for word in zone.words)


def _stitched(images: list[Box]) -> list[Box]:
    """A picture may be stored in strips or tiles."""
    whole: list[Box] = []
    for box in images:
        while touching := [
            b for b in whole if area(intersection(b, (box[0] - 1, box[1] - 1, box[2] + 1, box[3] + 1)))
        ]:
            whole, box = [b for b in whole if b not in touching], union([box, *touching])
        whole.append(box)
    return whole


def _with_image(zones: list[Zone], image: Box, frame: Frame) -> list[Zone]:
    on_it = [zone for zone in zones if zone.words and share_inside(zone.box(frame), image) > 0.8]
    crossing = (w for z in zones if z not in on_it for w in z.words if w.turn == frame.turn)
    over = [w for z in zones for w in z.words if w.turn == frame.turn and area(intersection(w.box, image))]
    is_panel = sum(area(intersection(word.box, image)) for word in over) > _MOST_WORDS * area(image)
    is_banner = any(image[3] - image[1] < 3 * word.size for word in over)
    is_behind = sum(share_inside(word.box, image) > 0.5 for word in crossing) > 3
    has_prose = any(zone.label != "image" and len(zone.words) > 12 for zone in on_it)
    if is_panel or is_banner or is_behind or has_prose:
        return zones
    figure = Zone("image", [word for zone in on_it for word in zone.words], image)
    figure.picture = union([image, *(zone.picture for zone in on_it if zone.picture)])
    return [*(zone for zone in zones if zone not in on_it), figure]


def _merged(zones: list[Zone], frame: Frame) -> list[Zone]:
    """A picture takes in the pictures and the short labels that lie within it."""
    kept: list[Zone] = []
    pictures: list[tuple[Zone, Box]] = []
    for zone in sorted(zones, key=lambda zone: (zone.picture is None, -area(zone.box(frame)))):
        box = zone.box(frame)
        is_label = zone.label in ("text", "paragraph_title") and len(zone.words) <= 12
        host = next((host for host, extent in pictures if share_inside(box, extent) > 0.7), None)
        if host and host.picture and (zone.picture or is_label):
            host.words += zone.words
            host.picture = union([host.picture, box])
        else:
            kept.append(zone)
            pictures += [(zone, box)] if zone.picture else []
    return kept

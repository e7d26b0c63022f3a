"""A PDF page's three orientations: as it is stored, as its /Rotate shows it, and as it reads upright."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import pymupdf

from ocrcli.core.geometry import Size, Transform, turned_size

_LEVEL_DEGREES = 4  # allows for the skew of a scan's OCR layer. A watermark slants more


@contextmanager
def unrotated(page: pymupdf.Page) -> Iterator[int]:
    """Clear the page's /Rotate for a while, so that PyMuPDF describes the stored page. Yield its value."""
    rotation = page.rotation
    if rotation:
        page.set_rotation(0)
    try:
        yield rotation
    finally:
        if rotation:
            page.set_rotation(rotation)


def turn_of(direction: tuple[float, float]) -> int | None:
    """Return the clockwise quarter turn that levels a line running this way, or None if the line slants."""
    angle = -math.degrees(math.atan2(direction[1], direction[0]))
    quarters = round(angle / 90)
    return quarters % 4 * 90 if abs(angle - 90 * quarters) <= _LEVEL_DEGREES else None


def stored_to_pixels(page: pymupdf.Page, image_size: Size) -> Transform:
    """Return the map from the stored page to its picture. PyMuPDF's `rotation_matrix` ignores /UserUnit."""
    shown = (page.rect.width, page.rect.height)
    rotation = Transform.rotation(page.rotation, turned_size(shown, page.rotation))
    return rotation.then(Transform.scaling(shown, image_size))

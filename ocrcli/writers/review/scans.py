"""The images in the review page: each page's scan, and a sharper patch of it around each small doubt."""

import base64
import io
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from ocrcli.core.document import Page, storable_name
from ocrcli.core.errors import InputError
from ocrcli.core.geometry import Box, Transform, area, grown, whole_pixels
from ocrcli.sources.ink.orientation import Orientation
from ocrcli.sources.sandbox import Sandbox

_MOST_PIXELS = 2_000_000  # in a scan: about 145 dpi on A4, at which footnotes can still be read
_MOST_PATCH_PIXELS = 1_000_000  # in all of a page's patches
_PATCH_MARGIN = 0.01  # of the page's longer side
_LONGEST_WEBP_SIDE = 16_383  # pixels: the format's limit
# Of 100. Low for a scan, because every page's is in the one file. That can blur a 3 into an 8.
_SCAN_QUALITY, _PATCH_QUALITY = 40, 85
_WEBP_METHOD = 2  # the default takes twice as long to save a few percent


class Patch(NamedTuple):
    bbox: Box
    url: str


class Scan(NamedTuple):
    url: str | None = None
    patches: Sequence[Patch] = ()
    why_missing: str | None = None


def scans_of(pages: list[Page], origin: Path, sandbox: Sandbox | None) -> Iterable[Scan]:
    if sandbox is None:
        return [Scan(why_missing="the original of this saved result was not found")] * len(pages)
    try:
        sandbox.open(origin)
    except InputError as error:
        return [Scan(why_missing=storable_name(str(error)))] * len(pages)  # the message may name the file
    return (_scan(page, sandbox) for page in pages)


def _scan(page: Page, sandbox: Sandbox) -> Scan:
    """Return a page's image, upright and small enough to embed."""
    if not (page.width and page.height):  # drawing it failed before, perhaps after minutes
        return Scan()
    try:
        image = Orientation(page.rotation).applied(sandbox.render(page.number).image)
    except InputError as error:
        return Scan(why_missing=storable_name(str(error)))
    zoom = min(1, math.sqrt(_MOST_PIXELS / math.prod(image.size)), _LONGEST_WEBP_SIDE / max(image.size))
    size = (max(int(image.width * zoom), 1), max(int(image.height * zoom), 1))
    return Scan(_url(image.resize(size, Image.Resampling.HAMMING), _SCAN_QUALITY), _patches(page, image))


def _patches(page: Page, image: Image.Image) -> list[Patch]:
    """Return the doubts' places at the image's full resolution, the smallest first, as far as they fit."""
    to_pixels, margin = (
        Transform.scaling((page.width, page.height), image.size),
        _PATCH_MARGIN * max(image.size),
    )
    boxes = (grown(to_pixels(doubt.bbox), margin, margin) for doubt in page.doubts if doubt.bbox)
    patches, pixels = [], 0.0
    for box in sorted({whole_pixels(box, *image.size) for box in boxes}, key=lambda box: (area(box), box)):
        pixels += area(box)
        is_encodable = area(box) and max(box[2] - box[0], box[3] - box[1]) <= _LONGEST_WEBP_SIDE
        if is_encodable and pixels <= _MOST_PATCH_PIXELS:
            patches.append(Patch(to_pixels.inverse(box), _url(image.crop(box), _PATCH_QUALITY)))
    return patches


def _url(image: Image.Image, quality: int) -> str:
    webp = io.BytesIO()
    image.save(webp, "WEBP", quality=quality, method=_WEBP_METHOD)
    return f"data:image/webp;base64,{base64.b64encode(webp.getvalue()).decode()}"

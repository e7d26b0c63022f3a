"""Each page's picture, upright and small enough to embed."""

import base64
import io
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from ocrcli.document import Page, storable_name
from ocrcli.errors import InputError
from ocrcli.ink.pose import Pose
from ocrcli.sources.rasteriser import Rasteriser

# About 145 dpi on A4, at which footnotes can still be read.
_MOST_PIXELS = 2_000_000
_LONGEST_WEBP_SIDE = 16_383


class Scan(NamedTuple):
    url: str | None = None
    lack: str | None = None  # why a page that has a size has no picture


def scans_of(pages: list[Page], origin: Path, rasteriser: Rasteriser | None) -> Iterator[Scan]:
    if rasteriser is None:
        return (Scan(lack="a saved result holds no pictures of its pages") for _ in pages)
    try:
        rasteriser.open(origin)
    except InputError as error:
        lost = _lost(error)
        return (lost for _ in pages)
    return (_scan(page, rasteriser) for page in pages)


def _scan(page: Page, rasteriser: Rasteriser) -> Scan:
    if not page.width:  # drawing it failed before, perhaps after minutes
        return Scan()
    try:
        image = rasteriser.render(page.number).image
    except InputError as error:
        return _lost(error)
    zoom = min(
        1, math.sqrt(_MOST_PIXELS / (image.width * image.height)), _LONGEST_WEBP_SIDE / max(image.size)
    )
    size = (max(int(image.width * zoom), 1), max(int(image.height * zoom), 1))
    webp = io.BytesIO()
    # The default method takes twice as long to save a few percent.
    Pose(page.rotation).applied(image.resize(size, Image.Resampling.HAMMING)).save(
        webp, "WEBP", quality=40, method=2
    )
    return Scan(url=f"data:image/webp;base64,{base64.b64encode(webp.getvalue()).decode()}")


def _lost(error: InputError) -> Scan:
    return Scan(lack=storable_name(str(error)))  # the message may name the file

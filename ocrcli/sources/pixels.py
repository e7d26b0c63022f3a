"""Converts an image of any depth, colour model or transparency to 8-bit RGB."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from PIL import Image, ImageFile
from PIL.ExifTags import Base as Tag

_STRIP_PIXELS = 2_000_000  # converted at a time, so that a huge image is in memory only once
# White, black, and a grey on which both light and dark marks show, in order of preference.
_BACKGROUNDS = (255, 0, 128)
_VISIBLE_STEP = 48  # levels of 255 between neighbouring pixels, which make an edge
_ENOUGH_EDGES = 0.95  # of those on the best background. A transparent corner adds a few that do not matter
_DARKEST_PEAK = 64  # of 255. A 16-bit image that is darker all over uses at most 14 of its bits


def load_as_rgb(file: ImageFile.ImageFile, size: tuple[int, int]) -> Image.Image:
    convert = _converter(file)
    narrowed = Image.new("RGB", (size[0], file.height))
    top = 0
    for strip in _strips(file):
        narrowed.paste(convert(strip).resize((size[0], strip.height)), (0, top))
        top += strip.height
    return narrowed if narrowed.size == size else narrowed.resize(size)


def _strips(image: Image.Image) -> Iterator[Image.Image]:
    rows = max(_STRIP_PIXELS // image.width, 1)
    for top in range(0, image.height, rows):
        yield image.crop((0, top, image.width, min(top + rows, image.height)))


def _converter(file: ImageFile.ImageFile) -> Callable[[Image.Image], Image.Image]:
    """Load the file, and return the function that converts a strip of it to 8 bits with no transparency."""
    is_16_bit = any(";16" in str(tile.args) and "BGR" not in str(tile.args) for tile in file.tile)
    file.load()
    if file.mode.startswith(("I", "F")):
        # Pillow clips deep greys to 8 bits, which leaves a white page.
        peak = max(float(_greys(strip).max()) for strip in _strips(file)) or 1
        is_negative = file.format == "TIFF" and file.getexif().get(Tag.PhotometricInterpretation) == 0
        if is_negative and file.mode != "F":
            # The darkest mark need not be black, so the scale is that of the bits in use.
            peak = 2 ** max(int(peak).bit_length(), 8) - 1
        return partial(_from_deep_grey, peak=peak, is_negative=is_negative)
    gain = 1.0
    if is_16_bit and file.mode in ("RGB", "RGBA"):
        # Pillow keeps each sample's high byte, which is nearly black where only 10 to 14 bits are used.
        peak = max(np.asarray(strip)[..., :3].max() for strip in _strips(file))
        gain = 255 / int(peak) if 0 < peak < _DARKEST_PEAK else 1
    background = _best_background(file) if file.has_transparency_data else None
    return partial(_flattened, gain=gain, background=background)


def _greys(strip: Image.Image) -> np.ndarray:
    return np.nan_to_num(np.asarray(strip, dtype=np.float32), posinf=0).clip(0)


def _from_deep_grey(strip: Image.Image, peak: float, is_negative: bool) -> Image.Image:
    values = _greys(strip)
    levels = (values * (255 / peak)).round().astype(np.uint8)
    if "transparency" in strip.info:
        levels[values == strip.info["transparency"]] = 255
    return Image.fromarray(255 - levels if is_negative else levels)


def _flattened(strip: Image.Image, gain: float, background: int | None) -> Image.Image:
    strip = strip.convert("RGB" if background is None else "RGBA")
    if gain != 1:
        levels = [min(round(level * gain), 255) for level in range(256)]
        strip = strip.point(levels * 3 + ([] if background is None else list(range(256))))
    if background is None:
        return strip
    return Image.alpha_composite(Image.new("RGBA", strip.size, (background,) * 3), strip).convert("RGB")


def _best_background(image: Image.Image) -> int:
    """Return the grey to put behind a transparent image: white, unless that would hide some of its edges."""
    edges = np.zeros(len(_BACKGROUNDS))
    for strip in _strips(image):
        grey, alpha = strip.convert("RGBA").convert("LA").split()
        for index, background in enumerate(_BACKGROUNDS):
            shown = Image.composite(grey, Image.new("L", strip.size, background), alpha)
            edges[index] += np.count_nonzero(abs(np.diff(np.asarray(shown, dtype=np.int16))) > _VISIBLE_STEP)
    return _BACKGROUNDS[np.argmax(edges >= _ENOUGH_EDGES * edges.max())]

"""An image of any depth, colour model or transparency to 8-bit RGB."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from PIL import Image, ImageFile
from PIL.ExifTags import Base as Tag

# Converting a strip at a time keeps a huge image in memory only once.
_STRIP_PIXELS = 2_000_000
# White, black, and a grey on which both light and dark marks show, in order of preference.
_GROUNDS = (255, 0, 128)
_VISIBLE_STEP = 48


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
    is_deep = any(";16" in str(tile.args) and "BGR" not in str(tile.args) for tile in file.tile)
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
    if is_deep and file.mode in ("RGB", "RGBA"):
        # Pillow keeps each sample's high byte, which is nearly black where only 10 to 14 bits are used.
        peak = max(np.asarray(strip)[..., :3].max() for strip in _strips(file))
        gain = 255 / int(peak) if 0 < peak < 64 else 1
    return partial(_flattened, gain=gain, ground=_ground(file) if file.has_transparency_data else None)


def _greys(strip: Image.Image) -> np.ndarray:
    return np.nan_to_num(np.asarray(strip, dtype=np.float32), posinf=0).clip(0)


def _from_deep_grey(strip: Image.Image, peak: float, is_negative: bool) -> Image.Image:
    values = _greys(strip)
    levels = (values * (255 / peak)).round().astype(np.uint8)
    if "transparency" in strip.info:
        levels[values == strip.info["transparency"]] = 255
    return Image.fromarray(255 - levels if is_negative else levels)


def _flattened(strip: Image.Image, gain: float, ground: int | None) -> Image.Image:
    strip = strip.convert("RGB" if ground is None else "RGBA")
    if gain != 1:
        levels = [min(round(level * gain), 255) for level in range(256)]
        strip = strip.point(levels * 3 + ([] if ground is None else list(range(256))))
    if ground is None:
        return strip
    return Image.alpha_composite(Image.new("RGBA", strip.size, (ground,) * 3), strip).convert("RGB")


def _ground(image: Image.Image) -> int:
    """The shade to put behind it: white, unless edges that show on another would vanish there."""
    edges = np.zeros(len(_GROUNDS))
    for strip in _strips(image):
        grey, alpha = strip.convert("RGBA").convert("LA").split()
        for index, ground in enumerate(_GROUNDS):
            shown = Image.composite(grey, Image.new("L", strip.size, ground), alpha)
            edges[index] += np.count_nonzero(abs(np.diff(np.asarray(shown, dtype=np.int16))) > _VISIBLE_STEP)
    return _GROUNDS[np.argmax(edges >= 0.95 * edges.max())]

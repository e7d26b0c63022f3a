"""Image files, read by Pillow. Each frame of a TIFF is a page."""

import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from ocrcli.errors import InputError, first_line
from ocrcli.sources.base import Line, Picture

_FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "BMP")
_BROKEN_CHAIN = re.compile("truncated|corrupt", re.IGNORECASE)


class ImageSource:
    def __init__(self, path: Path) -> None:
        with ExitStack() as stack, _explained():
            # Given a path, Pillow maps an uncompressed TIFF into memory, and scrambles one that is turned.
            stream = stack.enter_context(path.open("rb"))
            with warnings.catch_warnings(record=True) as complaints:
                warnings.simplefilter("always", UserWarning)
                self._file = stack.enter_context(Image.open(stream, formats=_FORMATS))
                # The further frames of other formats are previews or animation.
                is_tiff = self._file.format == "TIFF"
                self.page_count: int = getattr(self._file, "n_frames", 1) if is_tiff else 1
            # Where a TIFF's chain of frames breaks off, Pillow only warns and counts the ones before.
            if is_tiff and any(_BROKEN_CHAIN.search(str(complaint.message)) for complaint in complaints):
                raise OSError("its list of frames breaks off")
            if self.page_count == 1:
                self._file.load()  # so that a truncated image is refused before a model is loaded for it
            self._open = stack.pop_all()

    def render(self, number: int, with_regions: bool = False) -> Picture:
        with _explained():
            self._file.seek(number - 1)
            image = _to_rgb(ImageOps.exif_transpose(self._file))
            return Picture(_square_pixels(image, self._file.info.get("dpi", (1, 1))), *image.size)

    def lines(self, number: int, width: int, height: int) -> list[Line]:
        return []

    def close(self) -> None:
        self._open.close()


def _square_pixels(image: Image.Image, dpi: tuple[float, float]) -> Image.Image:
    """A fax has half as many dots to the inch down the page as across it."""
    stretch = float(dpi[0]) / float(dpi[1]) if dpi[1] else 1
    return image.resize((image.width, round(image.height * stretch))) if 1.5 < stretch < 4.5 else image


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        # Pillow clips deep greys to 8 bits, which leaves a white page.
        values = np.asarray(image, dtype=np.float32)
        image = Image.fromarray((values.clip(0) * (255 / (values.max() or 1))).round().astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError as error:
        raise InputError(
            "This is not a PDF, PNG, JPEG, TIFF, WebP or BMP file, or it is truncated. "
            "Convert it to one of those, or copy it again."
        ) from error
    except Image.DecompressionBombError as error:
        limit = 2 * (Image.MAX_IMAGE_PIXELS or 0) // 10**6
        raise InputError(f"The image is over the limit of {limit} megapixels. Scale it down.") from error
    except MemoryError as error:
        raise InputError("There is too little memory to open this image. Scale it down.") from error
    except Exception as error:  # Pillow's decoders raise whatever the damage happens to trip
        raise InputError(
            f"The image is truncated or damaged ({first_line(error)}). Copy or scan it again."
        ) from error

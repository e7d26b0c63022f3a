"""Image files, read by Pillow. Each frame of a TIFF is a page."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from ocrcli.errors import InputError, first_line
from ocrcli.sources.base import Picture

_FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "BMP")

# Pillow warns at half the size that it refuses, and an A3 sheet at 1200 dpi is not an attack.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class ImageSource:
    def __init__(self, path: Path) -> None:
        with ExitStack() as stack, _explained():
            # Given a path, Pillow maps an uncompressed TIFF into memory, and scrambles one that is turned.
            stream = stack.enter_context(path.open("rb"))
            self._file = stack.enter_context(Image.open(stream, formats=_FORMATS))
            # The further frames of other formats are previews or animation.
            self.page_count: int = getattr(self._file, "n_frames", 1) if self._file.format == "TIFF" else 1
            if self.page_count == 1:
                self._file.load()  # so that a truncated image is refused before a model is loaded for it
            self._open = stack.pop_all()

    def render(self, number: int) -> Picture:
        with _explained():
            self._file.seek(number - 1)
            image = _to_rgb(ImageOps.exif_transpose(self._file))
        return Picture(image, *image.size)

    def close(self) -> None:
        self._open.close()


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

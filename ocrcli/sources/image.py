"""Opens image files with Pillow. Each frame of a TIFF is a page, unless it is a thumbnail."""

import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from PIL import Image, ImageFile, ImageOps, TiffImagePlugin, UnidentifiedImageError
from PIL.ExifTags import Base as Tag
from pillow_heif import register_heif_opener

from ocrcli.core.errors import InputError, first_line
from ocrcli.core.geometry import Size
from ocrcli.sources import limits
from ocrcli.sources.base import PageSource, Picture
from ocrcli.sources.pixels import load_as_rgb

LOWEST_DPI = 10  # a file that states less gives only a ratio or a placeholder

_PIXEL_RATIOS = (1.2, 4.5)  # of a pixel's sides. Less is not worth undoing, and more is a wrong tag
_LARGEST_THUMBNAIL = 0.75  # of the longest side among a TIFF's frames
_FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "BMP", "HEIF")
_BROKEN_CHAIN = re.compile("truncated|corrupt", re.IGNORECASE)
_QUARTER_TURNS = (5, 6, 7, 8)  # the EXIF orientations that swap width and height

register_heif_opener()
# Pillow knows 16-bit white-is-zero in one byte order only.
TiffImagePlugin.OPEN_INFO.setdefault((TiffImagePlugin.MM, 0, (1,), 1, (16,), ()), ("I;16B", "I;16B"))


class Frame(NamedTuple):
    """One page of an image file."""

    position: int  # for `Image.seek`
    pixel_height: float  # in pixel widths, as Pillow loads the frame

    def square_size(self, width: int, height: int) -> Size:
        """Return the frame's size once it is stretched so that its pixels are square."""
        return (width * max(1 / self.pixel_height, 1), height * max(self.pixel_height, 1))


class ImageSource(PageSource):
    def __init__(self, path: Path) -> None:
        # Pillow refuses at twice this, from the header of each frame.
        Image.MAX_IMAGE_PIXELS = limits.MOST_IMAGE_PIXELS // 2
        self._only_page: Picture | None = None
        with ExitStack() as stack, _as_input_errors():
            # Given a path, Pillow maps an uncompressed TIFF into memory, and scrambles one that is turned.
            stream = stack.enter_context(path.open("rb"))
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", UserWarning)
                self._file = Image.open(stream, formats=_FORMATS)
                stack.callback(self._file.close)
                if isinstance(self._file, TiffImagePlugin.TiffImageFile):
                    limits.check_page_count(_count_tiff_frames(stream))
                    self.frames = _tiff_pages(self._file)
                    # Where the chain of frames breaks off, Pillow only warns and counts the ones before.
                    if any(_BROKEN_CHAIN.search(str(warning.message)) for warning in caught):
                        raise OSError("its list of frames breaks off")
                else:  # the other frames are previews or animation
                    dpi = self._file.info.get("dpi", (0, 0))
                    self.frames = [Frame(self._file.tell(), _pixel_height(*dpi))]
            self.page_count = len(self.frames)
            if self.page_count == 1:
                self._only_page = self.render(1)  # so that a truncated one is refused before a model loads
                stack.close()
            self._open = stack.pop_all()

    def render(self, number: int) -> Picture:
        if self._only_page:
            return self._only_page
        frame = self.frames[number - 1]
        with _as_input_errors():
            self._file.seek(frame.position)
            return _picture(self._file, frame)

    def close(self) -> None:
        self._open.close()


def _picture(file: ImageFile.ImageFile, frame: Frame) -> Picture:
    width, height = file.size
    square = frame.square_size(width, height)
    zoom = min(limits.largest_zoom(*square), 1)
    size = (max(round(square[0] * zoom), 1), max(round(square[1] * zoom), 1))
    if zoom < 1:
        file.draft(None, size)
    image = load_as_rgb(file, size)
    # Loading has turned a TIFF or a HEIF and cleared its tag. The rest cost less to turn once scaled.
    orientation = image.getexif()[Tag.Orientation] = file.getexif().get(Tag.Orientation, 1)
    ImageOps.exif_transpose(image, in_place=True)
    return Picture(image, height, width) if orientation in _QUARTER_TURNS else Picture(image, width, height)


def _pixel_height(dpi_across: float, dpi_down: float) -> float:
    """Return a pixel's height in pixel widths. A fax has half as many dots down the page as across it."""
    across, down = float(dpi_across), float(dpi_down)
    least, most = _PIXEL_RATIOS
    is_real = across > LOWEST_DPI and down > LOWEST_DPI and least < max(across / down, down / across) < most
    return across / down if is_real else 1


def _count_tiff_frames(stream: BinaryIO) -> int:
    """Count a TIFF's frames, up to just over the page limit. Pillow's own count takes quadratic time."""
    stream.seek(0)
    head = stream.read(16)
    order = "<" if head.startswith(b"II") else ">"
    is_big = 43 in head[2:4]  # BigTIFF, whose fields are wider
    count, link = (struct.Struct(order + code) for code in ("QQ" if is_big else "HI"))
    seen: set[int] = set()
    (offset,) = link.unpack_from(head, link.size)
    while offset and offset not in seen and len(seen) <= limits.MOST_PAGES:
        seen.add(offset)
        stream.seek(offset)
        (tags,) = count.unpack(stream.read(count.size))
        stream.seek(offset + count.size + tags * (20 if is_big else 12))
        (offset,) = link.unpack(stream.read(link.size))
    return len(seen)


def _tiff_pages(file: TiffImagePlugin.TiffImageFile) -> list[Frame]:
    frames = []
    for position in range(file.n_frames):
        file.seek(position)
        tags = file.tag_v2
        dpi = [tags.get(Tag.XResolution, 0), tags.get(Tag.YResolution, 0)]
        if tags.get(Tag.Orientation) in _QUARTER_TURNS:
            dpi.reverse()
        is_reduced = tags.get(Tag.NewSubfileType, 0) & 1 or tags.get(Tag.SubfileType) == 2
        frames.append((Frame(position, _pixel_height(*dpi)), is_reduced, max(file.size)))
    # A frame of full size is a page whatever it calls itself: to drop it would lose text without a sign.
    page_side = _LARGEST_THUMBNAIL * max(side for _, _, side in frames)
    return [frame for frame, is_reduced, side in frames if not (is_reduced and side < page_side)]


@contextmanager
def _as_input_errors() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except UnidentifiedImageError as error:
        raise InputError(
            "This is not a PDF, PNG, JPEG, TIFF, WebP, BMP or HEIC file, or it is truncated. "
            "Convert it to one of those, or copy it again."
        ) from error
    except Image.DecompressionBombError as error:
        limit = limits.MOST_IMAGE_PIXELS // 10**6
        raise InputError(f"The image is over the limit of {limit} megapixels. Scale it down.") from error
    except MemoryError as error:
        raise InputError("There is too little memory to open this image. Scale it down.") from error
    except Exception as error:  # Pillow's decoders raise whatever the damage happens to trip
        raise InputError(
            f"The image is truncated or damaged ({first_line(error)}). Copy or scan it again."
        ) from error

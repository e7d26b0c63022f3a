"""Adds an image file's frames to a PDF as pages, with all their pixels and no loss."""

import math
from pathlib import Path

import pymupdf
from PIL import Image, ImageFile
from PIL.ExifTags import Base as Tag

from ocrcli.sources.image import LOWEST_DPI, Frame
from ocrcli.sources.pdf.adapter.editing import add_object, numbers
from ocrcli.sources.pixels import load_as_rgb

_LONGEST_SIDE = 14_400  # points: the most that viewers must accept
_UNSTATED_DPI = 150  # assumed for a file that states none
_COLOURS = {"1": ("Gray", 1), "L": ("Gray", 1), "RGB": ("RGB", 3), "CMYK": ("CMYK", 4)}
# For each EXIF orientation, where it takes the unit square in which a PDF draws an image.
_ORIENTATIONS = {
    1: (1, 0, 0, 1, 0, 0),
    2: (-1, 0, 0, 1, 1, 0),
    3: (-1, 0, 0, -1, 1, 1),
    4: (1, 0, 0, -1, 0, 1),
    5: (0, -1, -1, 0, 1, 1),
    6: (0, -1, 1, 0, 0, 1),
    7: (0, 1, 1, 0, 0, 0),
    8: (0, 1, -1, 0, 1, 0),
}


def add_frame(pdf: pymupdf.Document, path: Path, frame: Frame) -> None:
    with path.open("rb") as stream, Image.open(stream) as file:
        file.seek(frame.position)
        is_jpeg = file.format in ("JPEG", "MPO")
        image = _add_jpeg(pdf, file, path.read_bytes()) if is_jpeg else _add_pixels(pdf, file)
        # Loading has turned a TIFF or a HEIF and cleared its tag.
        placing = _ORIENTATIONS.get(file.getexif().get(Tag.Orientation, 1), _ORIENTATIONS[1])
        width, height = _size_in_points(file, frame)
    page = pdf.new_page(-1, *((width, height) if placing[0] else (height, width)))
    matrix = pymupdf.Matrix(placing) * pymupdf.Matrix(page.rect.width, page.rect.height)
    pdf.xref_set_key(page.xref, "Resources", f"<</XObject<</Scan {image} 0 R>>>>")
    page.set_contents(add_object(pdf, "<<>>", f"q {numbers(matrix)} cm /Scan Do Q".encode()))


def _size_in_points(file: Image.Image, frame: Frame) -> tuple[float, float]:
    stated = max(map(float, file.info.get("dpi", (0,))))
    finest = stated if LOWEST_DPI < stated < math.inf else _UNSTATED_DPI
    width, height = frame.square_size(*file.size)
    zoom = min(72 / finest, _LONGEST_SIDE / max(width, height))
    return width * zoom, height * zoom


def _add_jpeg(pdf: pymupdf.Document, file: Image.Image, data: bytes) -> int:
    xref = add_object(pdf, _image_dictionary(pdf, file, file.info.get("icc_profile")))
    pdf.update_stream(xref, data, compress=False)
    pdf.xref_set_key(xref, "Filter", "/DCTDecode")
    if file.mode == "CMYK":  # a JPEG's inks are stored inverted
        pdf.xref_set_key(xref, "Decode", f"[{'1 0 ' * 4}]")
    return xref


def _add_pixels(pdf: pymupdf.Document, file: ImageFile.ImageFile) -> int:
    image: Image.Image = file
    if file.mode in ("1", "L") and not file.has_transparency_data:
        file.load()
    else:
        image = load_as_rgb(file, file.size)
        if Image.getmodebase(file.mode) == "L" and file.mode != "P":
            image = image.convert("L")
    return add_object(pdf, _image_dictionary(pdf, image, file.info.get("icc_profile")), image.tobytes())


def _image_dictionary(pdf: pymupdf.Document, image: Image.Image, profile: bytes | None) -> str:
    name, channels = _COLOURS[image.mode]
    colours = f"/Device{name}"
    if profile and profile[16:20].strip() == name.upper().encode():  # the profile's colour space
        colours = f"[/ICCBased {add_object(pdf, f'<</N {channels}/Alternate{colours}>>', profile)} 0 R]"
    return (
        f"<</Type/XObject/Subtype/Image/Width {image.width}/Height {image.height}/ColorSpace{colours}"
        f"/BitsPerComponent {1 if image.mode == '1' else 8}>>"
    )

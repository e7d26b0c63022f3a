"""Cuts figures out of a page, in the sandbox."""

import io

from ocrcli.core.geometry import Box, Size, Transform, turned_size, whole_pixels
from ocrcli.sources.ink.orientation import Orientation
from ocrcli.sources.open_file import OpenFile

_COMPRESSION = 1  # of 9. The default takes three times as long, for files that are little smaller


def crop_as_png(file: OpenFile, number: int, boxes: list[Box], size: Size, turn: int) -> list[bytes]:
    """Return a PNG file for each box. They are on the page after `turn`, which then has this size."""
    from ocrcli.sources.pdf.source import PdfSource  # the parent process needs no PyMuPDF

    to_shown = Transform.rotation(turn, turned_size(size, turn)).inverse
    shown = [to_shown(box) for box in boxes]
    if isinstance(file.source, PdfSource):
        crops = [file.source.render_part(number, box) for box in shown]
    else:
        image = file.render(number).image
        to_pixels = Transform.scaling(turned_size(size, turn), image.size)
        crops = [image.crop(whole_pixels(to_pixels(box), *image.size)) for box in shown]
    files = [io.BytesIO() for _ in crops]
    for crop, png in zip(crops, files, strict=True):
        Orientation(turn).applied(crop).save(png, "PNG", compress_level=_COMPRESSION)
    return [png.getvalue() for png in files]

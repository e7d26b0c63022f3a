"""Reads a page's links. PyMuPDF's own keep the rotation that the page was loaded with, and have one box."""

from collections.abc import Iterator

import pymupdf
from pymupdf import mupdf

from ocrcli.core.geometry import Box

_QUAD = 8  # numbers
_NOT_SHOWN = mupdf.PDF_ANNOT_IS_HIDDEN | mupdf.PDF_ANNOT_IS_NO_VIEW


def address_links(page: pymupdf.Page) -> Iterator[tuple[Box, str]]:
    """Yield each link to an address, with its box. One that runs over several lines has a box for each."""
    stored, matrix = mupdf.pdf_page_from_fz_page(page.this), mupdf.FzMatrix()
    mupdf.pdf_page_transform(stored, mupdf.FzRect(), matrix)
    annotations = mupdf.pdf_dict_gets(stored.obj(), "Annots")
    for place in range(mupdf.pdf_array_len(annotations)):
        link = mupdf.pdf_array_get(annotations, place)
        address = mupdf.pdf_dict_getp(link, "A/URI")
        if (
            not mupdf.pdf_is_string(address)
            or mupdf.pdf_to_name(mupdf.pdf_dict_gets(link, "Subtype")) != "Link"
        ):
            continue
        if mupdf.pdf_to_int(mupdf.pdf_dict_gets(link, "F")) & _NOT_SHOWN:
            continue
        points = mupdf.pdf_dict_gets(link, "QuadPoints")
        starts = range(0, mupdf.pdf_array_len(points) - _QUAD + 1, _QUAD)
        rects = [mupdf.fz_rect_from_quad(mupdf.pdf_to_quad(points, start)) for start in starts]
        for rect in rects or [mupdf.pdf_dict_gets(link, "Rect").pdf_to_rect()]:
            box = mupdf.fz_transform_rect(rect, matrix)
            yield (box.x0, box.y0, box.x1, box.y1), mupdf.pdf_to_text_string(address)

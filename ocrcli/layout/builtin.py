"""PyMuPDF's own layout model. It works from the text layer, and so finds nothing on a scan."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pymupdf

from ocrcli.document import Box
from ocrcli.geometry import area, intersection, scaled, share_inside
from ocrcli.layout.order import reading_order
from ocrcli.layout.regions import Region

_LABELS = {
    "title": "doc_title",
    "section-header": "paragraph_title",
    "list-item": "list_item",
    "picture": "image",
    "table": "table",
    "formula": "display_formula",
    "caption": "figure_title",
    "footnote": "footnote",
    "page-header": "header",
    "page-footer": "footer",
}
# In points. Its boxes hug the letters, and would shave off accents and a table's outer rules.
_MARGINS = {"table": 6.0, "formula": 2.0}
_MARGIN = 1.0
_SMALLEST_PICTURE = 16


def find_regions(page: pymupdf.Page, zoom: float) -> list[Region]:
    """For the page as it is drawn at `zoom`."""
    shown, to_shown, rotation = tuple(page.rect), page.rotation_matrix, page.rotation
    try:
        with _upright(page) as (upright, to_stored):
            ordered = reading_order(_detect(upright))
    finally:
        page.set_rotation(rotation)
    regions = []
    for region in ordered:
        left, top, right, bottom = pymupdf.Rect(region.box) * to_stored * to_shown
        margin = _MARGINS.get(region.block_type, _MARGIN)
        box = intersection((left - margin, top - margin, right + margin, bottom + margin), shown)
        if area(box):
            regions.append(Region(region.label, scaled(box, zoom, zoom)))
    return regions


@contextmanager
def _upright(page: pymupdf.Page) -> Iterator[tuple[pymupdf.Page, pymupdf.Matrix]]:
    """The page with its lines level, and the way back. The model takes sideways prose for a table."""
    page.set_rotation(0)
    turns: Counter[int] = Counter()
    for block in page.get_text("dict", flags=0)["blocks"]:
        for line in block["lines"]:
            angle = -math.degrees(math.atan2(line["dir"][1], line["dir"][0]))
            turns[round(angle / 90) % 4 * 90] += sum(len(span["text"]) for span in line["spans"])
    if not (turn := max(turns, key=turns.__getitem__, default=0)):
        yield page, pymupdf.Matrix(1, 1)
        return
    page.set_rotation(turn)
    size, to_stored = page.rect, page.derotation_matrix
    page.set_rotation(0)
    with pymupdf.open() as scratch:
        copy = scratch.new_page(width=size.width, height=size.height)
        copy.show_pdf_page(copy.rect, page.parent, page.number, rotate=-turn)
        yield copy, to_stored


def _detect(page: pymupdf.Page) -> list[Region]:
    page.get_layout()
    found: Any = page.layout_information
    words = [word[:4] for word in page.get_text("words")]
    regions = [Region(_LABELS.get(kind, "text"), tuple(box)) for *box, kind in found]
    regions = [_with_its_words(region, words) if region.is_picture else region for region in regions]
    # The model passes over most photographs. One with text laid over it is a backdrop or a scan.
    for image in page.get_image_info() if regions else []:
        box = intersection(image["bbox"], tuple(page.rect))
        is_apart = all(max(share_inside(r.box, box), share_inside(box, r.box)) < 0.5 for r in regions)
        if is_apart and min(box[2] - box[0], box[3] - box[1]) >= _SMALLEST_PICTURE:
            regions.append(Region("image", box))
    return regions


def _with_its_words(picture: Region, words: list[Box]) -> Region:
    """It takes some prose for a picture, and a true picture's labels are text too."""
    covered = sum(area(word) for word in words if share_inside(word, picture.box) > 0.5)
    label = "text" if covered > 0.3 * area(picture.box) else "image_with_words" if covered else "image"
    return Region(label, picture.box)

"""PyMuPDF's own layout model. It works from the text layer, and so finds nothing on a scan."""

from typing import Any

import pymupdf

from ocrcli.geometry import area, intersection, scaled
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


def find_regions(page: pymupdf.Page, zoom: float) -> list[Region]:
    """For the page as it is drawn at `zoom`. It changes the open document, though not its file."""
    if page.rotation:
        page.remove_rotation()  # the model sees the page unturned, and takes sideways prose for a table
    page.get_layout()
    found: Any = page.layout_information
    ordered = reading_order([Region(_LABELS.get(kind, "text"), tuple(box)) for *box, kind in found])
    regions = []
    for region in ordered:
        left, top, right, bottom = region.box
        margin = _MARGINS.get(region.block_type, _MARGIN)
        box = intersection((left - margin, top - margin, right + margin, bottom + margin), tuple(page.rect))
        if area(box):
            regions.append(Region(region.label, scaled(box, zoom, zoom)))
    return regions

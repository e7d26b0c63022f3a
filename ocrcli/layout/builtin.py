"""PyMuPDF's own layout model. It works from the text layer, and so finds nothing on a scan."""

from collections import Counter

import pymupdf

from ocrcli.document import Box
from ocrcli.geometry import area, intersection, scaled, share_inside
from ocrcli.layout.builtin_model import Group, find_groups
from ocrcli.layout.frames import Frame, turn_of, unrotated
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
SMALLEST_PICTURE = 16


def find_regions(page: pymupdf.Page, zoom: float) -> list[Region]:
    """For the page as it is drawn at `zoom`."""
    with unrotated(page) as shown:
        upright = Frame(shown.width, shown.height, _commonest_turn(page))
        ordered = reading_order(_detect(page, upright))
    return [
        Region(region.label, scaled(box, zoom, zoom))
        for region in ordered
        if area(box := shown.turned(upright.stored(crop_box(region, upright))))
    ]


def label_of(group: Group) -> str:
    return _LABELS.get(group.kind, "text")


def crop_box(region: Region, frame: Frame) -> Box:
    left, top, right, bottom = region.box
    margin = _MARGINS.get(region.block_type, _MARGIN)
    return intersection((left - margin, top - margin, right + margin, bottom + margin), frame.box)


def _commonest_turn(page: pymupdf.Page) -> int:
    turns: Counter[int] = Counter()
    for block in page.get_text("dict", flags=0)["blocks"]:
        for line in block["lines"]:
            if (turn := turn_of(line["dir"])) is not None:
                turns[turn] += sum(len(span["text"]) for span in line["spans"])
    return max(turns, key=turns.__getitem__, default=0)


def _detect(page: pymupdf.Page, frame: Frame) -> list[Region]:
    words = [frame.turned(word[:4]) for word in page.get_text("words")]
    regions = [Region(label_of(group), group.box) for group in find_groups(page, frame)] if words else []
    regions = [_with_its_words(region, words) if region.is_picture else region for region in regions]
    # The model passes over most photographs. One with text laid over it is a backdrop or a scan.
    for image in page.get_image_info() if regions else []:
        box = intersection(frame.turned(image["bbox"]), frame.box)
        is_apart = all(max(share_inside(r.box, box), share_inside(box, r.box)) < 0.5 for r in regions)
        if is_apart and min(box[2] - box[0], box[3] - box[1]) >= SMALLEST_PICTURE:
            regions.append(Region("image", box))
    return regions


def _with_its_words(picture: Region, words: list[Box]) -> Region:
    """It takes some prose for a picture, and a true picture's labels are text too."""
    covered = sum(area(word) for word in words if share_inside(word, picture.box) > 0.5)
    label = "text" if covered > 0.3 * area(picture.box) else "image_with_words" if covered else "image"
    return Region(label, picture.box)

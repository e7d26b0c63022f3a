"""Thins PP-DocLayout's overlapping detections to one region for each part of the page.

The steps and thresholds are PaddleOCR's, changed where they lose text. A region that takes in another grows
to cover it, and no table, caption or note gives way to a picture or to a running head.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ocrcli.core.document import MARGIN_TYPES
from ocrcli.core.geometry import area, intersection, share_inside, union
from ocrcli.layout.neighbours import neighbours
from ocrcli.layout.regions import Region

_INDIVISIBLE = ("chart", "display_formula", "doc_title", "inline_formula", "paragraph_title")
_SMALLEST_SIDE = 6  # pixels
_BACKDROP_ACROSS, _BACKDROP_UPRIGHT = 0.82, 0.93  # of a landscape or a portrait page's area
_DUPLICATE, _DUPLICATE_WITH_OTHER_LABEL = 0.6, 0.98  # intersection over union
_WHOLLY, _MOSTLY, _PARTLY = 0.9, 0.7, 0.5  # shares of one box that lie inside another


def filter_regions(regions: list[Region], width: int, height: int) -> list[Region]:
    """Return the regions that are worth reading, in the order given."""
    regions = _without_duplicates(regions)
    if len(regions) > 1:
        most = (_BACKDROP_ACROSS if width > height else _BACKDROP_UPRIGHT) * width * height
        regions = [r for r in regions if r.label != "image" or area(r.box) <= most] or regions
    regions = _absorb(regions, _is_part_of)
    regions = [
        region
        for region in regions
        if min(region.box[2] - region.box[0], region.box[3] - region.box[1]) >= _SMALLEST_SIDE
        and not _has_entries(region, regions)
    ]
    return _absorb(regions, _is_overlaid_by)


def _overlapping(regions: list[Region]) -> dict[Region, list[Region]]:
    """Return the others that each region overlaps, in order. No rule here concerns any other pair."""
    boxes = [region.box for region in regions]
    return {
        region: [regions[place] for place in places if regions[place] is not region]
        for region, places in zip(regions, neighbours(boxes, boxes), strict=True)
    }


def _without_duplicates(regions: list[Region]) -> list[Region]:
    kept, near = set[Region](), _overlapping(regions)
    for region in sorted(regions, key=lambda region: -region.score):
        if not any(other in kept and _are_duplicates(region, other) for other in near[region]):
            kept.add(region)
    return [region for region in regions if region in kept]


def _are_duplicates(a: Region, b: Region) -> bool:
    common = area(intersection(a.box, b.box))
    least = _DUPLICATE if a.label == b.label else _DUPLICATE_WITH_OTHER_LABEL
    return a.is_picture == b.is_picture and common / (area(a.box) + area(b.box) - common or 1) >= least


def _has_entries(region: Region, regions: list[Region]) -> bool:
    """Return whether a region is a list of references whose entries were found too."""
    entries = (other for other in regions if other.block_type == "text" and other.label != "reference")
    return region.label == "reference" and any(share_inside(e.box, region.box) > _MOSTLY for e in entries)


def _is_part_of(region: Region, other: Region) -> bool:
    if other.is_picture and region.block_type in ("table", "caption", "footnote"):
        return False
    return other.label in _INDIVISIBLE and share_inside(region.box, other.box) >= _WHOLLY


def _is_overlaid_by(region: Region, other: Region) -> bool:
    overlap = max(share_inside(region.box, other.box), share_inside(other.box, region.box))
    if "inline_formula" in (region.label, other.label):
        return region.label == "inline_formula" and overlap > _PARTLY
    if region.label != other.label and (region.is_picture or other.is_picture):
        return False
    if overlap <= _MOSTLY or area(region.box) > area(other.box):
        return False
    if region.mask is None or other.mask is None:
        return True
    # The boxes of slanted lines overlap where the lines do not.
    common, *own = map(np.count_nonzero, (region.mask & other.mask, region.mask, other.mask))
    return bool(common / min(own) > _MOSTLY)


def _absorb(regions: list[Region], belongs: Callable[[Region, Region], bool]) -> list[Region]:
    """Merge each region into one that it belongs to, smallest first, so that two cannot remove each other."""
    left = {region: region for region in regions}  # as detected, to as grown
    near = _overlapping(regions)
    for region in sorted(regions, key=lambda region: area(region.box)):
        if host := next((other for other in near[region] if other in left and belongs(region, other)), None):
            inner, outer = left.pop(region), left[host]
            mask = outer.mask if outer.mask is None or inner.mask is None else outer.mask | inner.mask
            is_body = inner.block_type not in (*MARGIN_TYPES, "formula", "figure")
            label = inner.label if is_body and outer.block_type in MARGIN_TYPES else outer.label
            left[host] = replace(outer, label=label, box=union([outer.box, inner.box]), mask=mask)
    return list(left.values())

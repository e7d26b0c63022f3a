"""Thins PP-DocLayout's overlapping detections to one region for each part of the page.

The steps and thresholds are PaddleOCR's, changed where they lose text. A region that takes in another grows
to cover it, and no table, caption or note gives way to a picture or to a running head.
"""

from collections.abc import Callable
from dataclasses import replace

from ocrcli.checks.margins import FURNITURE
from ocrcli.geometry import area, intersection, share_inside, union
from ocrcli.layout.regions import Region

_HOLD_NOTHING = ("chart", "display_formula", "doc_title", "inline_formula", "paragraph_title")
_SMALLEST_SIDE = 6


def filter_regions(regions: list[Region], width: int, height: int) -> list[Region]:
    """They stay in the order given."""
    regions = _without_doubles(regions)
    if len(regions) > 1:
        most = (0.82 if width > height else 0.93) * width * height
        regions = [r for r in regions if r.label != "image" or area(r.box) <= most] or regions
    regions = _absorb(regions, _is_part_of)
    regions = [
        region
        for region in regions
        if min(region.box[2] - region.box[0], region.box[3] - region.box[1]) >= _SMALLEST_SIDE
        and not _is_frame(region, regions)
    ]
    return _absorb(regions, _is_overlaid_by)


def _without_doubles(regions: list[Region]) -> list[Region]:
    kept: list[Region] = []
    for region in sorted(regions, key=lambda region: -region.score):
        rivals = (other for other in kept if other.is_picture == region.is_picture)
        if all(_iou(region, other) < (0.6 if region.label == other.label else 0.98) for other in rivals):
            kept.append(region)
    return [region for region in regions if region in kept]


def _iou(a: Region, b: Region) -> float:
    common = area(intersection(a.box, b.box))
    return common / (area(a.box) + area(b.box) - common or 1)


def _is_frame(region: Region, regions: list[Region]) -> bool:
    """A list of references whose entries were found. With none found, it is itself read."""
    return region.label == "reference" and any(
        other.block_type == "text"
        and other.label != "reference"
        and share_inside(other.box, region.box) > 0.7
        for other in regions
    )


def _is_part_of(region: Region, other: Region) -> bool:
    if other.is_picture and region.block_type in ("table", "caption", "footnote"):
        return False
    return other.label in _HOLD_NOTHING and share_inside(region.box, other.box) >= 0.9


def _is_overlaid_by(region: Region, other: Region) -> bool:
    overlap = max(share_inside(region.box, other.box), share_inside(other.box, region.box))
    if "inline_formula" in (region.label, other.label):
        return region.label == "inline_formula" and overlap > 0.5
    if region.label != other.label and (region.is_picture or other.is_picture):
        return False
    if region.mask is not None and other.mask is not None:
        # The boxes of slanted lines overlap where the lines do not.
        overlap = min(overlap, (region.mask & other.mask).sum() / min(region.mask.sum(), other.mask.sum()))
    return overlap > 0.7 and area(region.box) <= area(other.box)


def _absorb(regions: list[Region], belongs: Callable[[Region, Region], bool]) -> list[Region]:
    """Smallest first, and only into one that still stands, so that two cannot remove each other."""
    standing = {region: region for region in regions}  # as detected, to as grown
    for region in sorted(regions, key=lambda region: area(region.box)):
        if host := next(
            (other for other in standing if other is not region and belongs(region, other)), None
        ):
            part, whole = standing.pop(region), standing[host]
            mask = whole.mask if whole.mask is None or part.mask is None else whole.mask | part.mask
            is_body = whole.block_type in FURNITURE and part.block_type not in (
                *FURNITURE,
                "formula",
                "figure",
            )
            standing[host] = replace(
                whole,
                label=part.label if is_body else whole.label,
                box=union([whole.box, part.box]),
                mask=mask,
            )
    return list(standing.values())

"""Finds reading order from boxes alone: columns from left to right, under whatever spans them."""

from ocrcli.core.document import MARGIN_TYPES
from ocrcli.layout.regions import Region

_X, _Y = 0, 1
_SLACK = 2  # points or pixels by which neighbours may overlap
_LOOK_AHEAD = 4  # bands: enough to get past two columns' headings to their text


def reading_order(regions: list[Region], by_rows: bool = False) -> list[Region]:
    """Return the regions in order. With `by_rows`, headings side by side begin a new row of cards."""
    headers, footers = ([r for r in regions if r.block_type == kind] for kind in ("header", "footer"))
    body = [region for region in regions if region.block_type not in MARGIN_TYPES]
    return [region for part in (headers, body, footers) for region in _ordered(part, by_rows)]


def _ordered(regions: list[Region], by_rows: bool) -> list[Region]:
    bands = _split(regions, _Y)
    parts = [regions] if by_rows and any(map(_heads_cards, bands[1:])) else _columns(regions)
    if len(parts) == 1:
        parts = _sections(bands, by_rows)
    if len(parts) == 1:  # no gap runs across them, as where a picture juts into a column
        return sorted(regions, key=lambda region: (region.box[1], region.box[0]))
    return [region for part in parts for region in _ordered(part, by_rows)]


def _split(regions: list[Region], axis: int) -> list[list[Region]]:
    """Split regions into groups, at the gaps along an axis that none of them crosses."""
    groups: list[list[Region]] = []
    reach = 0.0
    for region in sorted(regions, key=lambda region: region.box[axis]):
        if not groups or region.box[axis] >= reach - _SLACK:
            groups.append([])
        groups[-1].append(region)
        reach = max(reach, region.box[axis + 2])
    return groups


def _columns(regions: list[Region]) -> list[list[Region]]:
    """Split regions at gutters: gaps that two of them face each other across, unlike a centred title's."""
    groups = _split(regions, _X)
    columns = groups[:1]
    for place, group in enumerate(groups[1:], start=1):
        if any(_are_level(a, b) for a in columns[-1] for later in groups[place:] for b in later):
            columns.append(group)
        else:
            columns[-1] = [*columns[-1], *group]
    return columns


def _are_level(a: Region, b: Region) -> bool:
    return min(a.box[3], b.box[3]) - max(a.box[1], b.box[1]) > _SLACK


def _heads_cards(band: list[Region]) -> bool:
    return len(_columns([region for region in band if region.block_type == "heading"])) > 1


def _sections(bands: list[list[Region]], by_rows: bool) -> list[list[Region]]:
    """Join the bands that share a gutter, since a gap that two columns happen to share is no break."""
    sections: list[list[Region]] = []
    for place, (band, following) in enumerate(zip(bands, [*bands[1:], []], strict=True)):
        # A short heading fits under the left column, but belongs with what it heads.
        heads = following if all(region.block_type == "heading" for region in band) else []
        is_new = not sections or (by_rows and _heads_cards(band)) or _bridges(sections[-1], bands[place:])
        if not is_new and len(_columns([*sections[-1], *band, *heads])) > 1:
            sections[-1] += band
        else:
            sections.append([*band])
    return sections


def _bridges(section: list[Region], below: list[list[Region]]) -> bool:
    """Return whether a section spans the gutter below it, as a centred line over two short headings may."""
    if len(_columns(section)) > 1:
        return False
    columns: list[Region] = []
    for band in below[:_LOOK_AHEAD]:
        columns += band
        if len(_columns(columns)) == 1:
            return False
        if len(_columns([*section, *columns])) == 1:
            return True
    return False

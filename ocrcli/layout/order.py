"""Finds reading order from boxes alone: columns one after the other, under whatever spans them."""

from collections.abc import Sequence
from typing import NamedTuple

from ocrcli.core.document import MARGIN_TYPES
from ocrcli.core.geometry import Box, union
from ocrcli.layout.regions import Region

_X, _Y = 0, 1
_SLACK = 2  # points or pixels by which neighbours may overlap
_LOOK_AHEAD = 4  # bands: enough to get past two columns' headings to their text
_DEEPEST = 12  # columns within sections within columns. No page has more, and each level takes time


class _Item(NamedTuple):
    """A region's place on a page that is read from the left. One with no region only keeps others apart."""

    box: Box
    region: Region | None = None

    @property
    def is_heading(self) -> bool:
        return self.region is not None and self.region.block_type == "heading"


def reading_order(
    regions: list[Region], by_rows: bool = False, from_right: bool = False, rules: Sequence[Box] = ()
) -> list[Region]:
    """Return the regions in order. Columns end at each of the level `rules` that crosses their gutter.

    With `by_rows`, headings side by side begin a new row of cards.
    """

    def item(box: Box, region: Region | None = None) -> _Item:
        return _Item((-box[2], box[1], -box[0], box[3]) if from_right else box, region)

    headers, footers = ([item(r.box, r) for r in regions if r.block_type == kind] for kind in MARGIN_TYPES)
    body = [*(item(r.box, r) for r in regions if r.block_type not in MARGIN_TYPES), *map(item, rules)]
    return [r for part in (headers, body, footers) for _, r in _ordered(part, by_rows, _DEEPEST) if r]


def bands_of(regions: list[Region]) -> list[list[Region]]:
    """Return the regions in groups from the top down, split at each level gap that none of them crosses."""
    return [[r for _, r in band if r] for band in _split([_Item(r.box, r) for r in regions], _Y)]


def _ordered(items: list[_Item], by_rows: bool, depth: int) -> list[_Item]:
    if len(items) < 2:
        return items
    bands = _split(items, _Y)
    parts = [items] if by_rows and any(map(_heads_cards, bands[1:])) else _columns(items)
    if len(parts) == 1:
        parts = _sections(bands, by_rows)
    if len(parts) == 1 or not depth:  # no gap runs across them, as where a picture juts into a column
        return sorted(items, key=lambda item: (item.box[1], item.box[0]))
    return [item for part in parts for item in _ordered(part, by_rows, depth - 1)]


def _split(items: list[_Item], axis: int) -> list[list[_Item]]:
    """Split items into groups, at the gaps along an axis that none of them crosses."""
    groups: list[list[_Item]] = []
    reach = float("-inf")
    for item in sorted(items, key=lambda item: item.box[axis]):
        if not groups or item.box[axis] >= reach - _SLACK:
            groups.append([])
        groups[-1].append(item)
        reach = max(reach, item.box[axis + 2])
    return groups


def _columns(items: list[_Item]) -> list[list[_Item]]:
    """Split items at gutters: gaps that two of them face each other across, unlike a centred title's."""
    groups = _split(items, _X)
    if len(groups) < 2:
        return groups
    places = {id(item): place for place, group in enumerate(groups) for item in group}
    faces = [0] * len(groups)  # the last group that each is level with
    for band in _split(items, _Y):
        last = max(places[id(item)] for item in band)
        for item in band:
            faces[places[id(item)]] = max(faces[places[id(item)]], last)
    columns: list[list[_Item]] = []
    faced = 0
    for place, group in enumerate(groups):
        if faced >= place:
            columns.append([])
            faced = 0
        columns[-1] += group
        faced = max(faced, faces[place])
    return columns


def _outline(items: list[_Item]) -> list[_Item]:
    """Return one item for each column, which stands in for all that the column holds."""
    return [_Item(union(item.box for item in column)) for column in _columns(items)]


def _heads_cards(band: list[_Item]) -> bool:
    return len(_columns([item for item in band if item.is_heading])) > 1


def _sections(bands: list[list[_Item]], by_rows: bool) -> list[list[_Item]]:
    """Join the bands that share a gutter, since a gap that two columns happen to share is no break."""
    sections: list[list[_Item]] = []
    start = 0
    while start < len(bands):
        end = _end_of_section(bands, start, by_rows)
        sections.append([item for band in bands[start:end] for item in band])
        start = end
    return sections


def _end_of_section(bands: list[list[_Item]], start: int, by_rows: bool) -> int:
    """Return the place of the first band after the section that begins at `start`."""
    outline, tail = bands[start], start + 1
    if _bridges(outline, bands[tail : tail + _LOOK_AHEAD]):
        return tail
    for place in range(start + 1, len(bands)):
        band = bands[place]
        outline = _outline([*outline, *band])
        if len(outline) == 1 or (by_rows and _heads_cards(band)):
            # A heading or a short line fits under the first column, but may belong with what follows.
            return max(range(tail, place + 1), key=lambda cut: _gap(bands[cut - 1], bands[cut]))
        if any(item.box[0] >= outline[1].box[0] for item in band):
            tail = place + 1
    return len(bands)


def _gap(above: list[_Item], below: list[_Item]) -> float:
    """Return the height between two bands. A heading is never parted from what is under it."""
    if all(item.is_heading for item in above):
        return float("-inf")
    return below[0].box[1] - max(item.box[3] for item in above)


def _bridges(band: list[_Item], below: list[list[_Item]]) -> bool:
    """Return whether a band spans the gutter below it, as a centred line over two short headings may."""
    if len(_columns(band)) > 1:
        return False
    columns: list[_Item] = []
    for following in below:
        columns += following
        if len(_columns(columns)) == 1:
            return False
        if len(_columns([*band, *columns])) == 1:
            return True
    return False

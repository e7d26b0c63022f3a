"""Finds a scan's regions and blocks from the words that the line reader read, as for a text layer."""

from collections.abc import Sequence
from dataclasses import replace

from PIL.Image import Image

from ocrcli.core.geometry import Transform
from ocrcli.core.lines import Line
from ocrcli.core.options import LINE_READER
from ocrcli.core.words import PageWords, usual_size
from ocrcli.layout.regions import Region
from ocrcli.layout.structure import find_structure

_BODY_SIZE = 10  # points. A scan does not say its size, and the layout's rules and model expect this


def find_scan_regions(image: Image, lines: Sequence[Line], is_first: bool) -> list[Region]:
    """Return the regions of an upright image, in reading order and in its pixels."""
    if not lines:
        return []
    zoom = _BODY_SIZE / usual_size(word for line in lines for word in line.words)
    to_points = Transform(a=zoom, d=zoom)
    words = [
        replace(word.transformed(to_points), block=number, line=number)
        for number, line in enumerate(lines)
        for word in line.words
    ]
    page = PageWords(words, (zoom * image.width, zoom * image.height), is_first=is_first)
    regions = [region.transformed(to_points.inverse, (0, 0, *image.size)) for region in find_structure(page)]
    for region in regions:
        for block in region.blocks:
            block.source, block.reader = "model", LINE_READER
    return regions

"""Finds a scan's regions and blocks from the words that the line reader read, as for a text layer."""

from collections.abc import Sequence

from PIL.Image import Image

from ocrcli.core.lines import Line
from ocrcli.core.options import LINE_READER
from ocrcli.layout.neighbours import neighbours
from ocrcli.layout.regions import Region
from ocrcli.layout.structure import find_structure
from ocrcli.pipeline.scans.page_words import page_words


def find_scan_regions(image: Image, lines: Sequence[Line], is_first: bool) -> list[Region]:
    """Return the regions of an upright image, in reading order and in its pixels."""
    if not lines:
        return []
    page, to_pixels = page_words(image, lines, is_first)
    regions = find_structure(page)
    blocks = [block for region in regions for block in region.blocks]
    middles = [((a + c) / 2, (b + d) / 2) for a, b, c, d in (word.box for word in page.words)]
    held = neighbours([block.bbox for block in blocks], [(x, y, x + 1, y + 1) for x, y in middles])
    for block, places in zip(blocks, held, strict=True):
        block.source, block.reader = "model", LINE_READER
        if chances := [w.confidence or 0 for w in (page.words[n] for n in places) for _ in w.text]:
            block.confidence = round(sum(chances) / len(chances), 3)
    return [region.transformed(to_pixels, (0, 0, *image.size)) for region in regions]

"""Chooses the links of a page that may be written: those that are safe, and that give nothing away."""

from typing import Any

import numpy as np
import pymupdf

from ocrcli.core.geometry import Box, area
from ocrcli.core.runs import safe_target
from ocrcli.sources.pdf.adapter.links import address_links
from ocrcli.sources.pdf.rules import find_fills, find_rules
from ocrcli.sources.pdf.words import PdfWord

_LARGEST_LINK = 0.25  # of the page. A larger one belongs to a picture or to the page, and not to words
_LIGHTEST_BAR = 0.16  # of white. The black of a printer's ink is a little darker
_TALLEST_BAR = 2.5  # times the link's height. A taller fill is a background
_LEAST_OVERLAP = 0.4  # of the lower one's height. Less is an overlap with the next line
_LEAST_WIDTH = 1.0  # points. A link's box may reach this far into its neighbour


def find_links(
    page: pymupdf.Page, words: list[PdfWord], paths: list[dict[str, Any]]
) -> list[tuple[Box, str]]:
    """Return the boxes and targets. A target often spells out its words, so none is over hidden ones."""
    largest = _LARGEST_LINK * abs(page.rect)
    links = [
        (box, target)
        for box, address in address_links(page)
        if (target := safe_target(address)) and 0 < area(box) < largest
    ]
    if not links:
        return []
    hidden = np.array([word.box for word in words if word.hidden]).reshape(-1, 4)
    bars = np.array([box for path in paths for box in _black_boxes(path)]).reshape(-1, 4)
    bar_heights = bars[:, 3] - bars[:, 1]
    secret = {
        target
        for box, target in links
        if _is_over(box, hidden) or _is_over(box, bars[bar_heights < _TALLEST_BAR * (box[3] - box[1])])
    }
    return [(box, target) for box, target in links if target not in secret]


def _black_boxes(path: dict[str, Any]) -> list[Box]:
    """Return what a path fills with black, apart from rules such as a link's own underline."""
    if max(path.get("fill") or [1]) > _LIGHTEST_BAR:
        return []
    return [*find_fills([path])] or [path["rect"]] * (not any(find_rules([path])))


def _is_over(link: Box, boxes: np.ndarray) -> bool:
    if not len(boxes):
        return False
    across, down = (boxes[:, 2:].clip(max=link[2:]) - boxes[:, :2].clip(min=link[:2])).T
    heights = (boxes[:, 3] - boxes[:, 1]).clip(max=link[3] - link[1])
    return bool(((across > _LEAST_WIDTH) & (down > _LEAST_OVERLAP * heights)).any())

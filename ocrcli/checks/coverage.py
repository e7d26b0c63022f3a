"""Signs that some of a page's text was never read."""

import math

import numpy as np
from PIL.Image import Image

from ocrcli.document import Box, Page
from ocrcli.geometry import area, rounded, scaled, union
from ocrcli.layout.regions import Region

_CELL = 24  # pixels: about a line of small print
_REDUCTIONS = (1, 3)  # the second makes small print of a headline
_EDGE = 48  # the step in grey from paper to ink
# Across a cell, a rule or the side of a shaded box has two edges, and letters have more.
_EDGES_IN_A_ROW = 3
_ROWS_OF_LETTERS = 4
_CELLS_OF_A_WORD = 3


def picture_doubts(page: Page) -> list[str]:
    unread = sum(area(block.bbox) for block in page.blocks if block.type == "figure" and not block.content)
    has_text = any(block.content for block in page.blocks)
    if unread > (0.8 if has_text else 0.4) * page.width * page.height:
        return ["most of the page was taken for a picture, so any text in it was not read"]
    return []


def layout_doubts(image: Image, regions: list[Region], across: float, down: float) -> list[str]:
    """`across` and `down` take pixels to the page's units."""
    grey, found = image.convert("L"), []
    for factor in _REDUCTIONS:
        pixels = np.asarray(grey.reduce(factor), dtype=np.int16)
        unread = np.ones(pixels.shape, dtype=bool)
        for region in regions:
            left, top, right, bottom = (math.floor(side / factor) for side in region.box)
            unread[max(top - 4, 0) : bottom + 5, max(left - 4, 0) : right + 5] = False
        sideways = [(top, left, bottom, right) for left, top, right, bottom in _words(pixels.T, unread.T)]
        found += [scaled(box, factor * across, factor * down) for box in _words(pixels, unread) + sideways]
    if not found:
        return []
    return [f"marks within {list(rounded(union(found)))} may be text, but are in no region and were not read"]


def _words(grey: np.ndarray, unread: np.ndarray) -> list[Box]:
    """Runs of cells that look like level writing."""
    steep = np.abs(grey[:, 2:] - grey[:, :-2]) > _EDGE
    edges = steep[:, 1:] & ~steep[:, :-1] & unread[:, 2:-1]
    rows, columns = edges.shape[0] // _CELL, edges.shape[1] // _CELL
    if columns < _CELLS_OF_A_WORD:
        return []
    cells = edges[: rows * _CELL, : columns * _CELL].reshape(rows, _CELL, columns, _CELL)
    counts = cells.sum(axis=3)
    # Rules that run side by side cross every row alike, and letters do not.
    lettered = ((counts >= _EDGES_IN_A_ROW).sum(axis=1) >= _ROWS_OF_LETTERS) & (np.ptp(counts, axis=1) > 1)
    runs = np.lib.stride_tricks.sliding_window_view(lettered, _CELLS_OF_A_WORD, axis=1).all(axis=2)
    return [scaled((x, y, x + _CELLS_OF_A_WORD, y + 1), _CELL, _CELL) for y, x in np.argwhere(runs).tolist()]

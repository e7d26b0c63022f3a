"""Signs that a layout model's regions leave some of the page's text unread."""

import math

import numpy as np
from PIL.Image import Image

from ocrcli.geometry import area, rounded, scaled
from ocrcli.layout.regions import Region

_CELL = 24  # pixels: about a line of small print
_EDGE = 48  # the step in grey from paper to ink
# Across a cell, a rule or the side of a shaded box has two edges, and letters have more.
_EDGES_IN_A_ROW = 3
_ROWS_OF_LETTERS = 4
_CELLS_OF_A_WORD = 3


def layout_doubts(image: Image, regions: list[Region], across: float, down: float) -> list[str]:
    """`across` and `down` take pixels to the page's units."""
    doubts = []
    if len(cells := _cells_with_letters(image, regions)):
        (top, left), (bottom, right) = cells.min(axis=0).tolist(), (cells.max(axis=0) + 1).tolist()
        box = rounded(scaled((left, top, right, bottom), _CELL * across, _CELL * down))
        doubts.append(
            f"marks that may be text lie outside every region, within {list(box)}, and were not read"
        )
    if any(region.task is None and area(region.box) > 0.7 * image.width * image.height for region in regions):
        doubts.append("most of the page was taken for one picture, so any text in it was not read")
    return doubts


def _cells_with_letters(image: Image, regions: list[Region]) -> np.ndarray:
    """The row and column of the two ends of each run of such cells outside the regions."""
    grey = np.asarray(image.convert("L"), dtype=np.int16)
    steep = np.abs(grey[:, 2:] - grey[:, :-2]) > _EDGE
    edges = steep[:, 1:] & ~steep[:, :-1]
    for region in regions:
        left, top, right, bottom = region.box
        edges[max(int(top) - 3, 0) : math.ceil(bottom) + 3, max(int(left) - 6, 0) : math.ceil(right) + 3] = (
            False
        )
    rows, columns = edges.shape[0] // _CELL, edges.shape[1] // _CELL
    cells = edges[: rows * _CELL, : columns * _CELL].reshape(rows, _CELL, columns, _CELL)
    lettered = (cells.sum(axis=3) >= _EDGES_IN_A_ROW).sum(axis=1) >= _ROWS_OF_LETTERS
    if columns < _CELLS_OF_A_WORD:
        return np.empty((0, 2), dtype=int)
    starts = np.argwhere(
        np.lib.stride_tricks.sliding_window_view(lettered, _CELLS_OF_A_WORD, axis=1).all(axis=2)
    )
    return np.concatenate([starts, starts + np.array([0, _CELLS_OF_A_WORD - 1])])

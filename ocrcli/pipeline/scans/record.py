"""Gives a scan's lines the form in which the page's record keeps them."""

import numpy as np

from ocrcli.core.document import ScanLine, ScanWord
from ocrcli.core.geometry import Size, clipped, rounded
from ocrcli.core.lines import Line
from ocrcli.core.projection import Projection
from ocrcli.pipeline.scans.turn import DOWNWARDS, is_column


def recorded_line(line: Line, to_page: Projection, size: Size) -> ScanLine:
    """Return a line of the sheet as it lies on a page of this size."""
    near = to_page.near(line.box)
    on_sheet = np.radians(-(DOWNWARDS if is_column(line) else line.words[0].turn or 0))
    along = np.array([np.cos(on_sheet), np.sin(on_sheet)]) @ np.reshape(near[:4], (2, 2))
    zoom_across = abs(near.a * near.d - near.b * near.c) / np.hypot(*along)
    words = [
        ScanWord(word.text, rounded(clipped(to_page(word.box), *size)), round(word.confidence or 0, 3))
        for word in line.words
    ]
    angle = round(float(np.degrees(np.arctan2(along[1], along[0]))), 1)
    return ScanLine(size=round(line.size * zoom_across, 2), angle=angle or None, words=words)

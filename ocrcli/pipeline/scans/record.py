"""Gives a scan's lines the form in which the page's record keeps them."""

from collections import defaultdict

import numpy as np

from ocrcli.core.document import ScanLine, ScanWord
from ocrcli.core.geometry import Size, clipped, overlaps, rounded
from ocrcli.core.lines import Line, find_lines
from ocrcli.core.projection import Projection
from ocrcli.core.words import Word
from ocrcli.pipeline.scans.scan import Scan

_DOWNWARDS = 90  # degrees


def recorded_lines(scan: Scan, to_page: Projection, size: Size) -> list[ScanLine]:
    """Return the lines in the order of their regions, on a page of this size."""
    return [_recorded(line, to_page, size) for line in _in_order(scan)]


def _in_order(scan: Scan) -> list[Line]:
    boxes = np.reshape([line.box for line in scan.lines], (-1, 4))
    shares = np.array([*(overlaps(boxes, region.box) for region in scan.regions), np.full(len(boxes), 1e-6)])
    lines = {Word(line.text, line.box): line for line in scan.lines}  # each as one word, to be put in rows
    regions = defaultdict(list)
    for number, whole in zip(shares.argmax(axis=0).tolist(), lines, strict=True):
        regions[number].append(whole)
    rows = [
        [lines[whole] for whole in row.words] for _, own in sorted(regions.items()) for row in find_lines(own)
    ]
    return [line for row in rows for line in (row[::-1] if all(map(_is_column, row)) else row)]


def _is_column(line: Line) -> bool:
    left, top, right, bottom = line.box
    return line.words[0].turn is None and bottom - top > right - left


def _recorded(line: Line, to_page: Projection, size: Size) -> ScanLine:
    near = to_page.near(line.box)
    on_sheet = np.radians(_DOWNWARDS if _is_column(line) else -(line.words[0].turn or 0))
    along = np.array([np.cos(on_sheet), np.sin(on_sheet)]) @ np.reshape(near[:4], (2, 2))
    zoom_across = abs(near.a * near.d - near.b * near.c) / np.hypot(*along)
    words = [
        ScanWord(word.text, rounded(clipped(to_page(word.box), *size)), round(word.confidence or 0, 3))
        for word in line.words
    ]
    angle = round(float(np.degrees(np.arctan2(along[1], along[0]))), 1)
    return ScanLine(size=round(line.size * zoom_across, 2), angle=angle or None, words=words)

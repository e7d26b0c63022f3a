"""Cuts writing into pieces along the gaps between its lines and columns, never through a line."""

from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image

from ocrcli.document import Box
from ocrcli.geometry import grown, union, whole_pixels
from ocrcli.ink.pose import paper_colour
from ocrcli.ink.runs import Run, typical_height


def box_of(runs: Sequence[Run]) -> Box:
    return union(run.box for run in runs)


def lines_of(runs: Sequence[Run]) -> list[list[Run]]:
    """From the top. Runs whose middles are level are one line."""
    lines: list[list[Run]] = []
    for run in sorted(runs, key=_middle):
        if not lines or _middle(run) - _middle(lines[-1][-1]) > 0.6 * max(run.height, lines[-1][-1].height):
            lines.append([])
        lines[-1].append(run)
    return lines


def cut(runs: Sequence[Run], is_small_enough: Callable[[Sequence[Run]], bool]) -> list[list[Run]]:
    """In reading order. A single line is a piece whatever its size."""
    if is_small_enough(runs) or not (halves := halved(runs)):
        return [[*runs]]
    return [piece for half in halves for piece in cut(half, is_small_enough)]


def halved(runs: Sequence[Run]) -> list[list[Run]] | None:
    """Left and right, or else top and bottom."""
    return _columns(runs) or _halves(runs)


def crop_of(image: Image.Image, own: Sequence[Run], others: Sequence[Run]) -> tuple[Image.Image, Box]:
    """The runs with a little paper around them, and its box. Other runs that reach in are painted out."""
    height = typical_height([*own])
    box = whole_pixels(grown(box_of(own), 1.2 * height, 0.6 * height), *image.size)
    whole = image.crop(box)
    crop, paper = whole.copy(), paper_colour(whole)

    def within(run: Run, margin: float) -> tuple[int, int, int, int]:
        left, top, right, bottom = grown(run.box, margin, margin)
        return (round(left) - box[0], round(top) - box[1], round(right) - box[0], round(bottom) - box[1])

    for run in others:
        crop.paste(paper, within(run, 2))
    for run in own:
        place = within(run, 0)
        crop.paste(whole.crop(place), place[:2])
    return crop, box


def _middle(run: Run) -> float:
    return (run.box[1] + run.box[3]) / 2


def _columns(runs: Sequence[Run]) -> list[list[Run]] | None:
    """Parted at a gutter, if prose stands on both sides. A table's columns stay together."""
    ordered = sorted(runs, key=lambda run: run.box[0])
    boxes = np.array([run.box for run in ordered])
    gaps = boxes[1:, 0] - np.maximum.accumulate(boxes[:, 2])[:-1]
    for place in np.argsort(-gaps)[:3]:
        sides = [ordered[: place + 1], ordered[place + 1 :]]
        if gaps[place] > 0 and all(
            sum(run.words >= 4 for run in side) > max(len(side) / 3, 2) for side in sides
        ):
            return sides
    return None


def _halves(runs: Sequence[Run]) -> list[list[Run]] | None:
    """Parted at a wide gap between lines, near the middle."""
    lines = lines_of(runs)
    if len(lines) < 2:
        return None
    boxes = np.array([box_of(line) for line in lines])
    gaps = np.minimum.accumulate(boxes[::-1, 1])[::-1][1:] - np.maximum.accumulate(boxes[:, 3])[:-1]
    off_centre = np.abs(np.arange(1, len(lines)) / len(lines) - 0.5)
    place = int(np.argmax(np.minimum(gaps / typical_height([*runs]), 3) - 4 * off_centre)) + 1
    return [[run for line in half for run in line] for half in (lines[:place], lines[place:])]

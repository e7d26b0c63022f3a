"""Groups runs into lines, and cuts writing along the gaps between lines and columns, never through one."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from ocrcli.core.geometry import Box, grown, union, whole_pixels
from ocrcli.sources.ink.orientation import paper_colour
from ocrcli.sources.ink.runs import InkRun, are_vertical, typical_height

# In heights of a letter.
_SAME_LINE = 0.6  # between the middles of two runs
_CROP_MARGINS = (1.2, 0.6)  # along the lines and across them, where the next line is near
_WIDE_GAP, _OFF_CENTRE_COST = 3, 4  # no wider gap is a better cut, and a cut at the very end costs half this

_HALO = 2  # pixels round a run that are painted out with it, for the grey edges of its letters
_GUTTERS_TRIED = 3  # of the widest gaps
_WORDS_OF_PROSE = 4  # a table's cell seldom has as many
_RUNS_TO_PROSE, _FEWEST_OF_PROSE = 3, 3  # in a column over one run in three is prose, and at least three are
_LETTERS_OF_A_JOINED_WORD = 2  # a mark has about 2.8 in rendered Hindi and Bengali, and 1 in Latin


def box_of(runs: Sequence[InkRun]) -> Box:
    return union(run.box for run in runs)


def lines_of(runs: Sequence[InkRun]) -> list[list[InkRun]]:
    """Return the runs that are level with each other, from the top, or from the right in vertical writing."""
    if are_vertical(runs):
        turned = _turned_level(runs)
        return [[turned[run] for run in line] for line in lines_of([*turned])]
    lines: list[list[InkRun]] = []
    for run in sorted(runs, key=_middle):
        last = lines[-1][-1] if lines else None
        if not last or _middle(run) - _middle(last) > _SAME_LINE * max(run.height, last.height):
            lines.append([])
        lines[-1].append(run)
    return lines


def cut(runs: Sequence[InkRun], is_small_enough: Callable[[Sequence[InkRun]], bool]) -> list[list[InkRun]]:
    """Halve the runs until each piece is small enough or is one line. Return the pieces in reading order."""
    if is_small_enough(runs) or not (halves := halved(runs)):
        return [[*runs]]
    return [piece for half in halves for piece in cut(half, is_small_enough)]


def halved(runs: Sequence[InkRun]) -> list[list[InkRun]] | None:
    """Return the runs in two parts, cut between columns or else between lines. None if they are one line."""
    if are_vertical(runs):
        turned = _turned_level(runs)
        halves = halved([*turned])
        return halves and [[turned[run] for run in half] for half in halves]
    return _columns(runs) or _halves(runs)


def crop_of(image: Image.Image, own: Sequence[InkRun], others: Sequence[InkRun]) -> tuple[Image.Image, Box]:
    """Return a crop of `own` with a margin, and its box. Any of `others` that reach in are painted out."""
    margins = [margin * typical_height(own) for margin in _CROP_MARGINS]
    box = whole_pixels(grown(box_of(own), *(margins[::-1] if are_vertical(own) else margins)), *image.size)
    whole = image.crop(box)
    crop, paper = whole.copy(), paper_colour(whole)

    def within(run: InkRun, margin: float) -> tuple[int, int, int, int]:
        left, top, right, bottom = grown(run.box, margin, margin)
        return (round(left) - box[0], round(top) - box[1], round(right) - box[0], round(bottom) - box[1])

    for run in others:
        crop.paste(paper, within(run, _HALO))
    for run in own:
        place = within(run, 0)
        crop.paste(whole.crop(place), place[:2])
    return crop, box


def _turned_level(runs: Sequence[InkRun]) -> dict[InkRun, InkRun]:
    """Map each run, as it would be on the page turned a quarter to the left, to the run itself."""
    return {
        replace(run, box=(run.box[1], -run.box[2], run.box[3], -run.box[0]), is_vertical=False): run
        for run in runs
    }


def _is_column(runs: Sequence[InkRun]) -> bool:
    # In Devanagari and Bengali a bar joins each word into one mark, so the marks count the words.
    words = (run.marks if run.letters >= _LETTERS_OF_A_JOINED_WORD * run.marks else run.words for run in runs)
    prose = sum(count >= _WORDS_OF_PROSE for count in words)
    return prose >= _FEWEST_OF_PROSE and prose * _RUNS_TO_PROSE > len(runs)


def _middle(run: InkRun) -> float:
    return (run.box[1] + run.box[3]) / 2


def _columns(runs: Sequence[InkRun]) -> list[list[InkRun]] | None:
    """Return the runs on each side of a gutter, if both are prose. A table's columns stay together."""
    ordered = sorted(runs, key=lambda run: run.box[0])
    boxes = np.array([run.box for run in ordered])
    gaps = boxes[1:, 0] - np.maximum.accumulate(boxes[:, 2])[:-1]
    for place in np.argsort(-gaps)[:_GUTTERS_TRIED]:
        sides = [ordered[: place + 1], ordered[place + 1 :]]
        if gaps[place] > 0 and all(map(_is_column, sides)):
            return sides
    return None


def _halves(runs: Sequence[InkRun]) -> list[list[InkRun]] | None:
    """Return the runs above and below a wide gap between lines that is near the middle."""
    lines = lines_of(runs)
    if len(lines) < 2:
        return None
    boxes = np.array([box_of(line) for line in lines])
    gaps = np.minimum.accumulate(boxes[::-1, 1])[::-1][1:] - np.maximum.accumulate(boxes[:, 3])[:-1]
    off_centre = np.abs(np.arange(1, len(lines)) / len(lines) - 0.5)
    scores = np.minimum(gaps / typical_height(runs), _WIDE_GAP) - _OFF_CENTRE_COST * off_centre
    place = int(np.argmax(scores)) + 1
    return [[run for line in half for run in line] for half in (lines[:place], lines[place:])]

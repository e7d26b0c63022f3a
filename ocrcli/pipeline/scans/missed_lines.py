"""Reads the ink that the line detector passed over, such as a lone digit in a table's cell."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from PIL.Image import Image

from ocrcli.core.geometry import grown, overlaps
from ocrcli.core.lines import Line, words_of
from ocrcli.core.words import usual_size
from ocrcli.readers.lines.reader import LineReader
from ocrcli.readers.lines.strips import Strip
from ocrcli.readers.lines.words import SURE, ReadLine
from ocrcli.sources.ink.runs import InkRun

# In ems of the page's usual type.
_HEIGHTS = (0.5, 1.1)  # of a digit or a capital
_MARGIN = 0.3  # that the detector would have left round the ink
_MOST_COVERED = 0.1  # of a run's area, by lines that were found
_MOST_TRIED = 100  # more short runs than this are the grain of a picture
_LEGIBLE = 0.8  # a line's confidence
_PLAIN_STROKES = "1lI0Oo"  # a piece of a rule or a drawing reads as one of these


def missed_lines(
    reader: LineReader, image: Image, runs: Sequence[InkRun], lines: Sequence[Line]
) -> list[ReadLine]:
    """Return the lines that can be read with confidence in the runs that lie outside `lines`."""
    if not (lines and runs):
        return []
    em, boxes = usual_size(words_of(lines)), np.array([run.box for run in runs])
    covered = sum(overlaps(boxes, grown(line.box, _MARGIN * em, 0)) for line in lines)
    free = [run for run in compress(runs, np.less(covered, _MOST_COVERED)) if not run.is_vertical]
    short = [run for run in free if not run.is_writing and _HEIGHTS[0] < run.height / em < _HEIGHTS[1]]
    short = [run for run in short if _stands_with_text(run, lines)] if len(short) <= _MOST_TRIED else []
    tried = [*(run for run in free if run.is_writing), *short]
    found = zip(tried, reader.recognise(image, map(_strip_around, tried)), strict=True)
    return [line for run, line in found if line and _is_text(line, run, lines)]


def _strip_around(run: InkRun) -> Strip:
    left, top, right, bottom = run.box
    margin = 2 * _MARGIN * (bottom - top)
    return Strip((left + right) / 2, (top + bottom) / 2, right - left + margin, bottom - top + margin, 0)


def _stands_with_text(run: InkRun, lines: Sequence[Line]) -> bool:
    """Return whether a run is level with a line, as a cell is with its row."""
    return any(line.box[1] < (run.box[1] + run.box[3]) / 2 < line.box[3] for line in lines)


def _is_text(line: ReadLine, run: InkRun, others: Sequence[Line]) -> bool:
    if run.is_writing:
        return line.confidence > _LEGIBLE and any(map(str.isalnum, line.text))
    if line.confidence < SURE or not (line.text.isascii() and line.text.isalnum()):
        return False
    left, _, right, _ = run.box
    is_in_column = any(
        w.box[0] < right and left < w.box[2] and w.text[-1].isdecimal() for w in words_of(others)
    )
    return bool(line.text.strip(_PLAIN_STROKES)) or (line.text.isdecimal() and is_in_column)

"""Reads a picture of a table as a table, as where a report has one pasted in from a spreadsheet."""

import numpy as np

from ocrcli.core.geometry import whole_pixels
from ocrcli.layout.regions import Region
from ocrcli.pipeline.checks.coverage import share_covered
from ocrcli.pipeline.checks.readings import Reading
from ocrcli.pipeline.reading.context import PageContext
from ocrcli.pipeline.reading.from_model import read_regions
from ocrcli.pipeline.reading.queries import Steps
from ocrcli.sources.ink.cutting import box_of, lines_of

_FEWEST_ROWS, _FEWEST_COLUMNS = 3, 2
_LEAST_COVERED = 0.1  # of the picture's area. A chart's labels cover less
_LEAST_IN_ROWS = 0.6  # of its lines, that must have several cells
_LEAST_RULE = 0.85  # of its width. A chart's grid lines leave room for the labels of its axis
_RULE_CONTRAST = 24  # grey levels
_THICKEST_RULE = 6  # pixels


def looks_like_table(context: PageContext, picture: Reading) -> bool:
    """Return whether a picture has rows of several pieces of writing, and rules or shading across it."""
    runs, image = context.runs_in(picture.box), context.sheet.image
    lines = lines_of(runs)
    if len(lines) < _FEWEST_ROWS or share_covered(picture.box, runs) < _LEAST_COVERED:
        return False
    grey = np.asarray(image.crop(whole_pixels(box_of(runs), *image.size)).convert("L")).astype(np.int16)
    edges = np.flatnonzero((abs(grey[2:] - grey[:-2]) >= _RULE_CONTRAST).mean(axis=1) >= _LEAST_RULE)
    rules = np.count_nonzero(np.diff(edges, prepend=-_THICKEST_RULE - 1) > _THICKEST_RULE)
    rows = sum(len(line) >= _FEWEST_COLUMNS for line in lines)
    return int(rules) >= _FEWEST_ROWS - 1 and rows >= _LEAST_IN_ROWS * len(lines)


def read_as_table(context: PageContext, picture: Reading) -> Steps[Reading | None]:
    """Return the model's reading of a picture as a table, or None if it gives no whole one."""
    has_failed, region = context.has_failed, Region("table", picture.box)
    reading = (yield from read_regions(context, [region]))[region]
    context.has_failed = has_failed  # a second reading that fails costs the page nothing
    return reading if not reading.reply_problem and any(block.cells for block in reading.blocks) else None

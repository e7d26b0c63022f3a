"""Compares a table that a model read with the rules that are drawn between its rows and its columns."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from ocrcli.core.document import Cell, Doubt, grid_size
from ocrcli.core.geometry import Box, area, grown, intersection, share_inside, union
from ocrcli.pipeline.checks.coverage import Coverage
from ocrcli.pipeline.checks.readings import Reading
from ocrcli.readers.markup.tables import places_of
from ocrcli.sources.ink.boxes import centres
from ocrcli.sources.ink.runs import typical_height
from ocrcli.sources.ink.sheet import Sheet
from ocrcli.sources.scan.rules import find_rules

_EM = 1.6  # heights of a letter
_SHORTEST_RULE = 0.5  # of the table's side. A shorter line may underline words within a cell
_SAME_RULE = 0.5  # ems. Lines nearer than this are a double rule, or pieces of one
_ON_A_RULE = 0.25  # ems. Ink whose middle is this near to an upright rule is a piece of it
_LETTER_HEIGHTS = (0.4, 1.5)  # ems. Lower ink is dirt, and taller ink is a drawing


def grid_doubts(readings: Sequence[Reading], sheet: Sheet) -> Iterator[Doubt]:
    """Yield a doubt for each table with fewer rows or columns than its rules, and each cell left empty."""
    tables = [r for r in readings if r.is_from_model and len(r.blocks) == 1 and r.blocks[0].cells]
    if not (tables and sheet.runs):
        return
    em = _EM * typical_height(sheet.writing or sheet.runs)
    rules = find_rules(np.asarray(sheet.image.convert("L")), em)
    coverage, (lowest, tallest) = Coverage(sheet.runs, readings), _LETTER_HEIGHTS
    for table in tables:
        # A model's box ends where it stopped writing, and the rules go on to the table's true end.
        crossing = [rule for rule in rules if area(intersection(grown(rule, 1, 1), table.box))]
        box = grown(union([table.box, *crossing]), em, em)
        runs = [run for run in coverage.owned(table) + coverage.unowned() if share_inside(run.box, box)]
        middles = centres(
            np.array([r.box for r in runs if lowest * em < r.height < tallest * em]).reshape(-1, 4)
        )
        across, down = (_rule_places(rules, box, axis, em) for axis in (0, 1))
        xs, ys = middles[(abs(middles[:, :1] - across) > _ON_A_RULE * em).all(axis=1)].T
        inked = {*zip(np.searchsorted(down, ys) - 1, np.searchsorted(across, xs) - 1, strict=True)}
        yield from _compare(table.blocks[0].cells or [], inked, across, down, box)


def _rule_places(rules: Sequence[Box], box: Box, axis: int, em: float) -> list[float]:
    """Return where the long rules in a box stand: across it for axis 0, and down it for axis 1."""
    along = 1 - axis
    lines: list[list[float]] = []  # the place of each, and its length
    for rule in sorted(rules, key=lambda rule: rule[axis]):
        length = min(rule[along + 2], box[along + 2]) - max(rule[along], box[along])
        if length > 0 and box[axis] < rule[axis] < box[axis + 2]:
            if not lines or rule[axis] - lines[-1][0] > _SAME_RULE * em:
                lines.append([rule[axis], 0])
            lines[-1][1] += length
    return [place for place, length in lines if length > _SHORTEST_RULE * (box[along + 2] - box[along])]


def _compare(
    cells: list[Cell], inked: set[tuple[int, int]], across: list[float], down: list[float], box: Box
) -> Iterator[Doubt]:
    """Yield where the cells lack what is `inked`: places in the grid of the rules `down` and `across`."""
    size, bands = grid_size(cells), []
    for axis, (name, places) in enumerate((("rows", down), ("columns", across))):
        # An empty row may be left out, and what lies outside the rules may be a caption or a note.
        ruled = [*range(len(places) - 1)]
        used = sorted({place[axis] for place in inked}.intersection(ruled))
        if len(used) > size[axis]:
            yield Doubt(reason=f"a table has {size[axis]} {name}, but its rules make {len(used)}", bbox=box)
        bands.append(next((own for own in (ruled, used) if len(own) == size[axis]), []))
    filled = {place for cell in cells if cell.text for place in places_of(cell)}
    for (row, y), (column, x) in product(*map(enumerate, bands)):
        if (y, x) in inked and (row, column) not in filled:
            place = (across[x], down[y], across[x + 1], down[y + 1])
            yield Doubt(reason="a table's cell has writing, but was read as empty", bbox=place)

"""Gathers unread ink into groups as large as can be cropped without taking in what was read."""

from collections.abc import Sequence

import numpy as np

from ocrcli.document import Box
from ocrcli.geometry import area, grown, intersection, share_inside, union
from ocrcli.ink.cutting import box_of, lines_of
from ocrcli.ink.runs import Run, letters_of, typical_height

_FEWEST_IN_A_COLUMN = 4
_LOOK_BACK = 30  # groups. Those further up the page are too far off to join


def grouped(loose: list[Run], writing: list[Run], taken: Sequence[Box]) -> list[list[Run]]:
    """`writing` is all the page's, read or not."""
    groups: list[list[Run]] = []
    for paragraph in _paragraphs([run for run in loose if run.is_writing]):
        for other in [*groups[-_LOOK_BACK:]]:
            if _can_join(other, paragraph, taken):
                groups.remove(other)
                paragraph = other + paragraph
        groups.append(paragraph)
    scraps = [run for run in loose if not run.is_writing]
    for group in groups:  # short words and punctuation
        reach = grown(box_of(group), 3 * group[0].height, group[0].height)
        group += [run for run in scraps if share_inside(run.box, reach) > 0.8]
        scraps = [run for run in scraps if share_inside(run.box, reach) <= 0.8]
    return groups + (_columns_of_figures(scraps, typical_height(writing)) if writing else [])


def _paragraphs(runs: list[Run]) -> list[list[Run]]:
    groups: list[list[Run]] = []
    for line in lines_of(runs):
        for run in line:
            reach = grown(run.box, 2 * run.height, 2 * run.height)
            near = (g for g in groups[-_LOOK_BACK:] if any(area(intersection(reach, r.box)) for r in g[-8:]))
            if group := next(near, None):
                group.append(run)
            else:
                groups.append([run])
    return groups


def _can_join(a: list[Run], b: list[Run], taken: Sequence[Box]) -> bool:
    first, second = box_of(a), box_of(b)
    both = union([first, second])
    gap = max(max(first[axis], second[axis]) - min(first[axis + 2], second[axis + 2]) for axis in (0, 1))
    is_level = min(first[3], second[3]) > max(first[1], second[1])
    if gap > 8 * a[0].height and not (is_level and letters_of(a) < 200 > letters_of(b)):
        return False
    return gap < 0 or all(share_inside(box, both) < 0.1 for box in taken if area(box))


def _columns_of_figures(scraps: list[Run], height: float) -> list[list[Run]]:
    """A number of two digits is too short to be known for writing, unless others stand under it."""
    short = [run for run in scraps if run.marks > 1 and 0.9 * height < run.height < 1.8 * height]
    short.sort(key=lambda run: run.box[2])
    starts = np.flatnonzero(np.diff([run.box[2] for run in short]) > 0.3 * height) + 1
    columns = [[short[index] for index in indices] for indices in np.split(np.arange(len(short)), starts)]
    return [
        column
        for column in columns
        if len(lines_of(column)) >= _FEWEST_IN_A_COLUMN
        and np.std([run.height for run in column]) < 0.1 * height
    ]

"""Parts the charts that stand side by side, or one above another, in what was taken for one picture."""

from itertools import takewhile
from math import isclose
from typing import NamedTuple

import numpy as np

from ocrcli.core.geometry import Box, grown
from ocrcli.layout.pictures.labels import Label

# In ems.
_NARROWEST_GAP = 0.2  # that neither a stroke nor a label crosses
_LABEL_REACH = 0.5  # at each side, since a name stands a little apart from its bar
_SMALLEST_DRAWING = 5  # on its short side. A legend, or one group of bars, is smaller

_ALIKE = 0.3  # of the wider, between two gaps that count as equal
_FEWEST_LABELS = 4  # of a chart. A diagram's box has fewer
_DEEPEST, _MOST_GAPS = 4, 12  # cuts within cuts, and gaps that are tried for each: these bound the time


class Panel(NamedTuple):
    labels: list[Label]
    strokes: np.ndarray  # a box in each row


def box_around(strokes: np.ndarray) -> Box:
    (left, top), (right, bottom) = strokes[:, :2].min(axis=0).tolist(), strokes[:, 2:].max(axis=0).tolist()
    return (left, top, right, bottom)


def split_panels(panel: Panel, em: float, depth: int = 0) -> list[Panel]:
    """Return the panel cut at its widest gaps that have whole charts between them, and those likewise."""
    if depth == _DEEPEST or len(panel.labels) < 2 * _FEWEST_LABELS:
        return [panel]
    label_boxes = np.array([grown(label.box, _LABEL_REACH * em, 0) for label in panel.labels])
    boxes = np.concatenate([label_boxes, panel.strokes])
    gaps = sorted((gap for axis in (0, 1) for gap in _gaps(boxes, axis, _NARROWEST_GAP * em)), reverse=True)
    for width, axis, _ in gaps[:_MOST_GAPS]:
        # Gaps of one width are all cut or none is. Those between a chart's bars would leave no whole chart.
        cuts = sorted(
            end for other, its, end in gaps if its == axis and isclose(other, width, rel_tol=_ALIKE)
        )
        if (len(cuts) + 1) * _FEWEST_LABELS > len(panel.labels):
            continue
        of_labels, of_strokes = (np.digitize(each[:, axis], cuts) for each in (label_boxes, panel.strokes))
        parts = (
            Panel(
                [panel.labels[n] for n in np.flatnonzero(of_labels == part)],
                panel.strokes[of_strokes == part],
            )
            for part in range(len(cuts) + 1)
        )
        if len(charts := [*takewhile(lambda part: _is_chart(part, em), parts)]) > len(cuts):
            return [each for chart in charts for each in split_panels(chart, em, depth + 1)]
    return [panel]


def _gaps(boxes: np.ndarray, axis: int, least: float) -> list[tuple[float, int, float]]:
    """Return the width, the axis and the end of each gap that no box crosses."""
    starts, ends = boxes[np.argsort(boxes[:, axis])][:, axis::2].T
    widths = starts[1:] - np.maximum.accumulate(ends)[:-1]
    return [(widths[place], axis, starts[place + 1]) for place in np.flatnonzero(widths > least)]


def _is_chart(panel: Panel, em: float) -> bool:
    if len(panel.labels) < _FEWEST_LABELS or not len(panel.strokes):
        return False
    left, top, right, bottom = box_around(panel.strokes)
    longest = (panel.strokes[:, 2:] - panel.strokes[:, :2]).max()
    return bool(min(right - left, bottom - top, longest) > _SMALLEST_DRAWING * em)

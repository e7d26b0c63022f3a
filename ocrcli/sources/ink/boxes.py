"""Geometry on many boxes at once. `boxes` is always an array with a row of left, top, right, bottom each."""

import numpy as np
import scipy  # its parts load when first used, and most runs on born-digital files use none
from numpy.typing import ArrayLike


def sides(boxes: np.ndarray) -> np.ndarray:
    """Return the width and the height of each box, or of a single one."""
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def outline(boxes: np.ndarray) -> np.ndarray:
    return np.concatenate([boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)])


def gaps_between(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the gap across and the gap down between each pair of boxes. An overlap is negative."""
    return np.maximum(a[..., :2], b[..., :2]) - np.minimum(a[..., 2:], b[..., 2:])


def nearest_pairs(points: np.ndarray, targets: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Pair each point with its `count` nearest targets, nearest first. Return the two lists of indices."""
    count = min(count, len(targets))
    nearest = scipy.spatial.KDTree(targets).query(points, count)[1]
    return np.repeat(np.arange(len(points)), count), np.ravel(nearest)


def linked_groups(boxes: np.ndarray, first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
    """Return the indices in each connected group, from the left. `first[i]` is linked to `second[i]`."""
    links = scipy.sparse.coo_array(
        (np.ones(len(first), bool), (first, second)), shape=(len(boxes), len(boxes))
    )
    labels = scipy.sparse.csgraph.connected_components(links, directed=False)[1]
    order = np.lexsort((boxes[:, 0], labels))
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


def split_at_gaps(boxes: np.ndarray, axis: int, gap: float = 0) -> list[np.ndarray]:
    """Return the boxes' indices from the left (axis 0) or the top (1), split at each gap of `gap` or more."""
    order = np.argsort(boxes[:, axis])
    gaps = boxes[order[1:], axis] - np.maximum.accumulate(boxes[order, axis + 2])[:-1]
    return np.split(order, np.flatnonzero(gaps >= gap) + 1)


def inside(points: np.ndarray, boxes: ArrayLike) -> np.ndarray:
    """Return whether each point lies in any of the boxes."""
    (x, y), (left, top, right, bottom) = points.T, np.reshape(boxes, (-1, 4)).T[..., None]
    return ((left <= x) & (x <= right) & (top <= y) & (y <= bottom)).any(axis=0)

"""What a page draws, in order, as PyMuPDF's `get_bboxlog` lists it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocrcli.document import Box

Mark = tuple[str, Box]  # the kind is "fill-text", "stroke-path", "fill-image" and so on


def overlaps(boxes: NDArray[Any], other: Box) -> NDArray[np.float64]:
    """`share_inside` for an array of boxes."""
    shared = np.minimum(boxes[:, 2:], other[2:]) - np.maximum(boxes[:, :2], other[:2])
    sizes = boxes[:, 2:] - boxes[:, :2]
    return shared.clip(0).prod(axis=1) / sizes.prod(axis=1).clip(1e-6)

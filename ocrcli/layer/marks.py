"""What a page draws, in order, as PyMuPDF's `get_bboxlog` lists it."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocrcli.document import Box
from ocrcli.layer.words import Word

Mark = tuple[str, Box]  # the kind is "fill-text", "stroke-path", "fill-image" and so on


def add_underscores(words: list[Word], marks: list[Mark]) -> None:
    """TeX draws an underscore as a short rule, and the layer has a space in its place."""
    rules = [
        box for kind, box in marks if "text" not in kind and box[3] - box[1] < 1.5 < box[2] - box[0] < 12
    ]
    if not rules:
        return
    lefts, tops, rights, _ = np.array(rules).T
    for before, word in pairwise(words):
        if word.turn == 0 and abs(word.baseline - before.baseline) < 0.1 and not word.hidden:
            is_between = (abs(lefts - before.box[2]) < 1.5) & (abs(rights - word.box[0]) < 1.5)
            if (is_between & (abs(tops - word.baseline) < 1.2)).any():
                before.text, word.spaced = f"{before.text}_", False


def overlaps(boxes: NDArray[Any], other: Box) -> NDArray[np.float64]:
    """`share_inside` for an array of boxes."""
    shared = np.minimum(boxes[:, 2:], other[2:]) - np.maximum(boxes[:, :2], other[:2])
    sizes = boxes[:, 2:] - boxes[:, :2]
    return shared.clip(0).prod(axis=1) / sizes.prod(axis=1).clip(1e-6)

"""Finds a phrase in a text, allowing for edits."""

import numpy as np
from numpy.typing import NDArray


def edits_from(phrase: str, text: str) -> NDArray[np.int64]:
    """For each place in the text, and for its end, the fewest edits that make the phrase start there.

    rapidfuzz's partial_ratio gives a likeness over windows of the phrase's length, not a count of edits.
    """
    # Both run backwards, because the table of edit distances says where a match ends.
    letters = np.array([ord(char) for char in reversed(text)], dtype=np.int64)
    places = np.arange(len(text) + 1, dtype=np.int64)
    row = np.zeros_like(places)
    for char in reversed(phrase):
        below = row + 1
        below[1:] = np.minimum(below[1:], row[:-1] + (letters != ord(char)))
        row = np.minimum.accumulate(below - places) + places
    return row[::-1]

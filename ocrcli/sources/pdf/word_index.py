"""Finds the words in a box, without a look at all of the page's."""

from bisect import bisect_left, bisect_right

import numpy as np

from ocrcli.core.geometry import Box
from ocrcli.sources.pdf.words import MID_HEIGHT, PdfWord


def middle_of(word: PdfWord) -> float:
    """Return the height of the middle of a word's small letters, in the coordinates of `level_box`."""
    return word.baseline - MID_HEIGHT * word.size


class WordIndex:
    """Words that all run one way. Boxes are in the coordinates of their `level_box`."""

    def __init__(self, words: list[PdfWord]) -> None:
        self.largest_size = max(word.size for word in words)
        self._words = sorted(words, key=middle_of)
        self._middles = [*map(middle_of, self._words)]
        self._lefts, _, self._rights, _ = np.array([word.level_box for word in self._words]).T

    def within(self, box: Box) -> list[PdfWord]:
        """Return the words whose middle line passes through the box."""
        first, last = bisect_left(self._middles, box[1]), bisect_right(self._middles, box[3])
        if first == last:
            return []
        are_across = (self._lefts[first:last] < box[2]) & (self._rights[first:last] > box[0])
        return [self._words[first + place] for place in np.flatnonzero(are_across).tolist()]

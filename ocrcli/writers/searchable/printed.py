"""Gives the words that the line reader found in a block the form that the fitting needs."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ocrcli.core.document import ScanLine
from ocrcli.core.geometry import Box, Transform
from ocrcli.core.words import ASCENT, DESCENT, LEVELLING
from ocrcli.writers.searchable.aligning import Span, spread
from ocrcli.writers.searchable.lines import LineProfile, in_one_size, segments_of
from ocrcli.writers.searchable.pieces import SPACE_WIDTH, pieces_of

# In ems.
_REACH = (2, 0.3)  # across and down, by which a model's box may miss the centres of its own words
_SAME_BASELINE = 0.1  # a word that is further from its line's, as in a photo, keeps its own

# A line's height is found only roughly, and often too low. Viewers begin a paragraph wherever the size
# changes, so it is taken from the words' widths, within these bounds.
_NARROWER = 1.1  # times. Most type is narrower than the font whose widths are known
_MOST_GROWTH = 1.5  # times


@dataclass(frozen=True)
class _Word:
    text: str
    turn: int
    # On the level page, once that is turned by `turn`.
    left: float
    right: float
    line: LineProfile


class PrintedWords:
    """The line reader's words on a page. `to_level` takes that page's boxes to the level one's."""

    def __init__(self, lines: Sequence[ScanLine], to_level: Transform) -> None:
        self._words = [word for line in lines for word in _levelled(line, to_level)]
        boxes = np.reshape([word.bbox for line in lines for word in line.words], (-1, 4))
        self._centres = (boxes[:, :2] + boxes[:, 2:]) / 2
        self._reaches = np.outer([line.size for line in lines for _ in line.words], _REACH)

    def within(self, box: Box) -> tuple[Transform, list[Span]]:
        """Return the turn that levels most of the words in a box of the page, and those words' pieces."""
        is_near = (np.maximum(box[:2] - self._centres, self._centres - box[2:]) < self._reaches).all(axis=1)
        words = [self._words[index] for index in np.flatnonzero(is_near)]
        if not words:
            return Transform(), []
        ((turn, _),) = Counter(word.turn for word in words for _ in word.text).most_common(1)
        words = [word for word in words if word.turn == turn and pieces_of(word.text)]
        lines = [*dict.fromkeys(word.line for word in words)]
        evened = dict(zip(lines, in_one_size(lines), strict=True))
        spans = [spread(pieces_of(word.text), evened[word.line], word.left, word.right) for word in words]
        return LEVELLING[turn], [span for own in spans for span in own]


def _levelled(line: ScanLine, to_level: Transform) -> list[_Word]:
    angle, size = math.radians(line.angle or 0), line.size * to_level.zoom
    turn = -Transform.rotation(line.angle or 0).then(to_level).turn % 360
    to_level = to_level.then(LEVELLING[turn])
    boxes = np.array([word.bbox for word in line.words])
    x, y, _, _ = np.transpose([to_level((x, y, x, y)) for x, y in (boxes[:, :2] + boxes[:, 2:]) / 2])
    # A box is the outline of a word that leans, and is as high as the type.
    outlines = (boxes[:, 2:] - boxes[:, :2]).sum(axis=1) * to_level.zoom
    lengths = outlines / (abs(math.cos(angle)) + abs(math.sin(angle))) - (ASCENT + DESCENT) * size
    lengths = lengths.clip(DESCENT * size)
    ems = sum(piece.width for word in line.words for piece in pieces_of(word.text))
    by_width = float(lengths.sum()) / max(ems - SPACE_WIDTH * len(line.words), SPACE_WIDTH)
    size = min(max(_NARROWER * by_width, size), _MOST_GROWTH * size)
    baselines = y + (ASCENT - DESCENT) / 2 * size
    words: list[_Word] = []
    for word, middle, length, baseline in zip(line.words, x, lengths, baselines.tolist(), strict=True):
        left, right = float(middle - length / 2), float(middle + length / 2)
        if not (words and abs(baseline - (profile := words[-1].line).baseline) < _SAME_BASELINE * size):
            profile = LineProfile(segments_of(left, right, size), baseline, size)
        words.append(_Word(word.text, turn, left, right, profile))
    return words

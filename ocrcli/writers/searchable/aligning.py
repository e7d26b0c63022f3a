"""Shares a text's pieces out over lines of ink, by their widths and by where the ink has gaps.

The lines are joined into one strip of segments, and dynamic programming gives each piece a span of them.
Ink may be passed over, as a bullet is, and a piece may get none, as one that the model added does.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ocrcli.writers.searchable.lines import LineProfile
from ocrcli.writers.searchable.pieces import TextPiece

# Costs. A word that is one deviation too wide or too narrow costs 1.
GOOD_FIT = 1.0  # for each piece, on average
_WRONG_GAP = 4.0  # a space where the ink has no gap, or a gap within a word
_ODD_GAP = 0.5  # characters that touch, or a space as wide as between cells
_NARROW_END = 2.0  # a cell or a paragraph that ends at an ordinary space
_BROKEN_WORD = 5.0  # over the end of a line
_UNUSED, _UNUSED_EM = 3.0, 1.0  # a stretch of ink with no text, and each em of it
_INKLESS = 5.0  # a piece with no ink, besides its ems
# In ems.
_DEVIATION, _DEVIATION_AN_EM = 0.2, 0.1  # of a piece's width from its estimate
_SPACES, _WIDE_GAP = (0.15, 0.5), 1.3  # the range of a narrow space, and a gap as between cells
# In narrow spaces, which three quarters of the spaces exceed.
_NARROW_QUANTILE = 0.75
_SPACELIKE = (0.5, 0.9)  # a gap goes from surely no space to surely one
_STRETCHED = 1.2  # the most that a gap adds to a word, so that justified lines keep their scale
# In segments. They keep a whole page's cost linear.
_MOST_SEGMENTS = 60  # in one piece
_FARTHEST = 1000  # from where an even spread would put a piece
# The scale is first taken as if the text were all of the ink. It is less where the model left some out.
_OTHER_SCALES = (0.85, 0.7, 0.55, 0.4, 1.2)


class Span(NamedTuple):
    """A piece of text, and the stretch of a line that it lies on."""

    piece: TextPiece
    line: LineProfile
    left: float
    right: float


class Alignment(NamedTuple):
    spans: list[Span]  # one for each piece, in order
    cost: float


def align(pieces: Sequence[TextPiece], lines: Sequence[LineProfile]) -> Alignment:
    """Return the cheapest way to lay the pieces along the lines. There must be one of each."""
    strip = _Strip(lines, spaces=sum(bool(piece.ending) for piece in pieces))
    widths = np.array([piece.width for piece in pieces])
    widths *= strip.places[-1] / widths.sum()
    cost, ranges = strip.cheapest(pieces, widths)
    if cost > GOOD_FIT * len(pieces) and len(pieces) > 1:
        others = [strip.cheapest(pieces, widths * scale) for scale in _OTHER_SCALES]
        cost, ranges = min([(cost, ranges), *others])
    return Alignment(strip.spans(pieces, ranges), cost)


def spread(pieces: Sequence[TextPiece], line: LineProfile, left: float, right: float) -> list[Span]:
    """Lay the pieces on a stretch of a line by their widths alone."""
    edges = np.cumsum([0, *(piece.width for piece in pieces)])
    edges = left + edges * (right - left) / edges[-1]
    return [Span(piece, line, edges[index], edges[index + 1]) for index, piece in enumerate(pieces)]


class _Strip:
    """The segments of several lines, end to end. Cut `n` lies before segment `n`. Lengths are in ems."""

    def __init__(self, lines: Sequence[LineProfile], spaces: int) -> None:
        self._lines = lines
        self._segments = np.concatenate([line.segments for line in lines])
        self._rows = np.repeat(np.arange(len(lines)), [len(line.segments) for line in lines])
        sizes = np.array([line.size for line in lines])[self._rows]
        is_break = np.append(np.diff(self._rows) > 0, True)
        gaps = np.where(is_break, 0, (np.roll(self._segments[:, 0], -1) - self._segments[:, 1]) / sizes)
        # The text says how many of the gaps are spaces, and so how wide a narrow one is.
        rank = min(int(_NARROW_QUANTILE * max(spaces - len(lines), 0)), len(gaps) - 1)
        space = float(np.clip(np.sort(gaps)[::-1][rank], *_SPACES))
        counted_gaps = np.where(is_break, space, gaps.clip(max=_STRETCHED * space))
        steps = np.diff(self._segments)[:, 0] / sizes + counted_gaps
        self.places = np.cumsum([0, *steps])

        spacelike = np.where(is_break, 1, np.interp(gaps / space, _SPACELIKE, (0, 1)))
        is_wide = gaps > _WIDE_GAP
        ending_costs = {
            "": _ODD_GAP * ((gaps == 0) & ~is_break),
            " ": _WRONG_GAP * (1 - spacelike) + _ODD_GAP * is_wide,
            "\n": _WRONG_GAP * (1 - spacelike) + _NARROW_END * ~(is_wide | is_break),
        }
        self._ending_costs = {ending: np.append(0, costs) for ending, costs in ending_costs.items()}

        # Each of these tables is indexed by [cut at which a span ends, its segments less one]
        starts = np.arange(len(self.places))[:, None] - np.arange(1, min(_MOST_SEGMENTS, len(gaps)) + 1)
        self._starts = starts.clip(0)
        self._lengths = (self.places[:, None] - self.places[self._starts]).astype(np.float32)
        within = np.cumsum([0, 0, *np.where(is_break, _BROKEN_WORD, _WRONG_GAP * (spacelike + is_wide))])
        self._gap_costs = np.where(starts < 0, np.inf, within[:-1, None] - within[self._starts + 1])
        self._gap_costs = self._gap_costs.astype(np.float32)

    def cheapest(
        self, pieces: Sequence[TextPiece], widths: np.ndarray
    ) -> tuple[float, list[tuple[int, int]]]:
        """Return the least cost, and the cuts at which each piece then begins and ends."""
        costs = np.full(len(self.places), np.inf, np.float32)
        costs[0] = 0
        costs, _ = self._after_skipping(costs, slice(0, len(costs)))
        choices = []
        even = np.searchsorted(self.places, np.cumsum(widths) / widths.sum() * self.places[-1]).tolist()
        for piece, width, own, following in zip(
            pieces, widths.tolist(), even, [*even[1:], even[-1]], strict=True
        ):
            near = slice(max(own - _FARTHEST, 0), following + _FARTHEST)
            most = 4 + int(8 * width)  # segments, allowing eight to the em for broken type
            misses = np.abs(self._lengths[near, :most] - width) / (_DEVIATION + _DEVIATION_AN_EM * width)
            totals = costs[self._starts[near, :most]] + misses * misses.clip(max=2)
            # A character of a script without spaces has gaps between its own strokes.
            totals += self._gap_costs[near, :most] * (1 if piece.ending else 0.5)
            inked = totals.min(axis=1) + self._ending_costs[piece.ending][near]
            inkless = costs[near] + _INKLESS + _UNUSED_EM * width
            taken = np.where(inked <= inkless, totals.argmin(axis=1) + 1, 0).astype(np.uint8)
            costs = np.full_like(costs, np.inf)
            costs[near], skipped = self._after_skipping(np.minimum(inked, inkless), near)
            choices.append((near.start, taken, skipped))
        cut, ranges = len(costs) - 1, []
        for first, taken, skipped in reversed(choices):
            end = cut - int(skipped[cut - first])
            cut = end - int(taken[end - first])
            ranges.append((cut, end))
        return float(costs[-1]), ranges[::-1]

    def _after_skipping(self, costs: np.ndarray, near: slice) -> tuple[np.ndarray, np.ndarray]:
        """Return each cut's cost if unused ink may lie before it, and how many segments are then unused."""
        unused, cuts = _UNUSED_EM * self.places[near], np.arange(len(costs))
        least = np.minimum.accumulate(costs - unused)
        origins = np.maximum.accumulate(np.where(costs - unused == least, cuts, 0))
        skipping = least + unused + _UNUSED + self._ending_costs[" "][near]
        skipped = np.where(skipping < costs, cuts - origins, 0)
        return np.minimum(costs, skipping).astype(np.float32), skipped.astype(np.uint32)

    def spans(self, pieces: Sequence[TextPiece], ranges: list[tuple[int, int]]) -> list[Span]:
        """Return each piece's span. One with no ink shares that of the one before, so no text is lost."""
        inked = [index for index, (start, end) in enumerate(ranges) if end > start]
        if not inked:
            return spread(pieces, *self._stretch(0, len(self._segments)))
        spans = []
        for index, first, last in zip(inked, [0, *inked[1:]], [*inked[1:], len(pieces)], strict=True):
            spans += spread(pieces[first:last], *self._stretch(*ranges[index]))
        return spans

    def _stretch(self, start: int, end: int) -> tuple[LineProfile, float, float]:
        """Return the line with most of these segments, and their extent on it. A word is never divided."""
        rows = self._rows[start:end]
        row = int(np.bincount(rows).argmax())
        segments = self._segments[start:end][rows == row]
        return self._lines[row], segments[0, 0], segments[-1, 1]

"""Shares a text's tokens out over lines of ink, by their widths and by where the ink has gaps.

The lines are joined into one strip of pieces, and dynamic programming gives each token a span of them.
Ink may be passed over, as a bullet is, and a token may get none, as one that the model added does.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ocrcli.searchable.lines import InkLine
from ocrcli.searchable.tokens import Token

# Costs. A word that is one deviation too wide or too narrow costs 1.
_WRONG_GAP = 4.0  # a space where the ink has no gap, or a gap within a word
_BROKEN_WORD = 5.0  # over the end of a line
_UNUSED = 3.0  # a stretch of ink with no token, or a token with no ink
_UNUSED_EM = 1.0  # and each em of it
GOOD_FIT = 1.0  # a token, on average

_WIDE_GAP = 1.3  # ems, as between cells
_MOST_PIECES = 60  # in one token
_FARTHEST = 1000  # pieces, from where an even spread would put a token. It keeps a whole page's cost linear
# The scale is reckoned as if the text were all of the ink. It is less where the model left some out.
_OTHER_SCALES = (0.85, 0.7, 0.55, 0.4, 1.2)


class Span(NamedTuple):
    token: Token
    line: InkLine
    left: float
    right: float


class Alignment(NamedTuple):
    spans: list[Span]  # one for each token, in order
    cost: float


def align(tokens: Sequence[Token], lines: Sequence[InkLine]) -> Alignment:
    """There must be a token and a line."""
    strip = _Strip(lines, spaces=sum(bool(token.ending) for token in tokens))
    widths = np.array([token.width for token in tokens])
    widths *= strip.places[-1] / widths.sum()
    cost, ranges = strip.cheapest(tokens, widths)
    if cost > GOOD_FIT * len(tokens) and len(tokens) > 1:
        others = [strip.cheapest(tokens, widths * scale) for scale in _OTHER_SCALES]
        cost, ranges = min([(cost, ranges), *others])
    return Alignment(strip.spans(tokens, ranges), cost)


def spread(tokens: Sequence[Token], line: InkLine, left: float, right: float) -> list[Span]:
    """By their widths alone."""
    edges = np.cumsum([0, *(token.width for token in tokens)])
    edges = left + edges * (right - left) / edges[-1]
    return [Span(token, line, edges[index], edges[index + 1]) for index, token in enumerate(tokens)]


class _Strip:
    """Cut `n` lies before piece `n`. Lengths are in ems."""

    def __init__(self, lines: Sequence[InkLine], spaces: int) -> None:
        self._lines = lines
        self._pieces = np.concatenate([line.pieces for line in lines])
        self._rows = np.repeat(np.arange(len(lines)), [len(line.pieces) for line in lines])
        sizes = np.array([line.size for line in lines])[self._rows]
        is_break = np.append(np.diff(self._rows) > 0, True)
        gaps = np.where(is_break, 0, (np.roll(self._pieces[:, 0], -1) - self._pieces[:, 1]) / sizes)
        # The text says how many of the gaps are spaces, and so how wide a narrow one is.
        rank = min(int(0.75 * max(spaces - len(lines), 0)), len(gaps) - 1)
        space = float(np.clip(np.sort(gaps)[::-1][rank], 0.15, 0.5))
        steps = np.diff(self._pieces)[:, 0] / sizes + np.where(is_break, space, gaps.clip(max=1.2 * space))
        self.places = np.cumsum([0, *steps])

        spacelike = np.where(is_break, 1, ((gaps / space - 0.5) / 0.4).clip(0, 1))
        is_wide = gaps > _WIDE_GAP
        ending_costs = {
            "": 0.5 * ((gaps == 0) & ~is_break),
            " ": _WRONG_GAP * (1 - spacelike) + 0.5 * is_wide,
            "\n": _WRONG_GAP * (1 - spacelike) + 2.0 * ~(is_wide | is_break),
        }
        self._ending_costs = {ending: np.append(0, costs) for ending, costs in ending_costs.items()}

        # [cut at which a span ends, its pieces less one]
        starts = np.arange(len(self.places))[:, None] - np.arange(1, min(_MOST_PIECES, len(gaps)) + 1)
        self._starts = starts.clip(0)
        self._lengths = (self.places[:, None] - self.places[self._starts]).astype(np.float32)
        within = np.cumsum([0, 0, *np.where(is_break, _BROKEN_WORD, _WRONG_GAP * (spacelike + is_wide))])
        self._gap_costs = np.where(starts < 0, np.inf, within[:-1, None] - within[self._starts + 1])
        self._gap_costs = self._gap_costs.astype(np.float32)

    def cheapest(self, tokens: Sequence[Token], widths: np.ndarray) -> tuple[float, list[tuple[int, int]]]:
        """The cost, and the cuts at which each token begins and ends."""
        costs = np.full(len(self.places), np.inf, np.float32)
        costs[0] = 0
        costs, _ = self._after_skipping(costs, slice(0, len(costs)))
        trail = []
        even = np.searchsorted(self.places, np.cumsum(widths) / widths.sum() * self.places[-1]).tolist()
        for token, width, own, following in zip(
            tokens, widths.tolist(), even, [*even[1:], even[-1]], strict=True
        ):
            near = slice(max(own - _FARTHEST, 0), following + _FARTHEST)
            most = 4 + int(8 * width)
            misses = np.abs(self._lengths[near, :most] - width) / (0.2 + 0.1 * width)
            totals = costs[self._starts[near, :most]] + misses * misses.clip(max=2)
            totals += self._gap_costs[near, :most] * (1 if token.ending else 0.5)
            inked = totals.min(axis=1) + self._ending_costs[token.ending][near]
            inkless = costs[near] + _UNUSED + _UNUSED_EM * (width + 2)
            taken = np.where(inked <= inkless, totals.argmin(axis=1) + 1, 0).astype(np.uint8)
            costs = np.full_like(costs, np.inf)
            costs[near], skipped = self._after_skipping(np.minimum(inked, inkless), near)
            trail.append((near.start, taken, skipped))
        cut, ranges = len(costs) - 1, []
        for first, taken, skipped in reversed(trail):
            end = cut - int(skipped[cut - first])
            cut = end - int(taken[end - first])
            ranges.append((cut, end))
        return float(costs[-1]), ranges[::-1]

    def _after_skipping(self, costs: np.ndarray, near: slice) -> tuple[np.ndarray, np.ndarray]:
        """Lets each cut be reached from any before it, over unused ink. Also says over how many pieces."""
        toll, cuts = _UNUSED_EM * self.places[near], np.arange(len(costs))
        least = np.minimum.accumulate(costs - toll)
        origins = np.maximum.accumulate(np.where(costs - toll == least, cuts, 0))
        skipping = least + toll + _UNUSED + self._ending_costs[" "][near]
        skipped = np.where(skipping < costs, cuts - origins, 0)
        return np.minimum(costs, skipping).astype(np.float32), skipped.astype(np.uint32)

    def spans(self, tokens: Sequence[Token], ranges: list[tuple[int, int]]) -> list[Span]:
        """A token with no ink shares that of the one before it, so that no text is lost."""
        inked = [index for index, (start, end) in enumerate(ranges) if end > start]
        if not inked:
            return spread(tokens, *self._stretch(0, len(self._pieces)))
        spans = []
        for index, first, last in zip(inked, [0, *inked[1:]], [*inked[1:], len(tokens)], strict=True):
            spans += spread(tokens[first:last], *self._stretch(*ranges[index]))
        return spans

    def _stretch(self, start: int, end: int) -> tuple[InkLine, float, float]:
        """A word that was hyphenated stays whole, so that a search finds it, on the line with most of it."""
        rows = self._rows[start:end]
        row = int(np.bincount(rows).argmax())
        pieces = self._pieces[start:end][rows == row]
        return self._lines[row], pieces[0, 0], pieces[-1, 1]

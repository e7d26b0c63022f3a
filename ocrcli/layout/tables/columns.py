"""Finds a table's columns from its upright lines and from the gaps that its printed lines share."""

from bisect import bisect
from collections import Counter
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from ocrcli.layout.tables.phrases import Phrase, PhraseLine, joined, phrase_of
from ocrcli.layout.tables.rulings import Rules

_INSET = 0.3  # ems by which a phrase may reach over its column's border
_ALIGNED = 0.3  # ems by which a cell's side or centre may differ from its column's
_SHORTEST_RULE = 1.3  # ems. A shorter upright line is the side of a tick box
_LONE_CUT = 0.5  # what it costs to cut a phrase that is alone on its line, as a title or a note is
_LEAST_EVIDENCE = 0.5  # for a border: the gaps that it passes through, less the phrases that it cuts
_LEAST_BESIDE_RULES = 0.5  # share of a ruled column's lines that must have a gap, for it to be two columns
_SIGNS = ("-", "\u2212", "\u2013", "+", "(")  # accounts set them at a cell's left, far from their figures


@dataclass
class Columns:
    """Where a table's columns are."""

    borders: list[float]  # between neighbours
    extents: list[tuple[float, float]]  # of each column's text
    is_ruled: list[bool]  # for each border, whether a line is drawn along most of it

    def __len__(self) -> int:
        return len(self.extents)

    def centre(self, first: int, last: int) -> float:
        return (self.extents[first][0] + self.extents[last][1]) / 2


def find_columns(lines: list[PhraseLine], upright: Rules) -> tuple[Columns, list[PhraseLine]]:
    """Return the columns, and the lines with a phrase for each cell, which knows its columns."""
    drawn = _drawn_borders(lines, upright)
    borders = _with_text_between(sorted([*drawn, *_gap_borders(lines, sorted(drawn))]), lines, drawn)
    borders = borders if drawn else _under_their_heads(borders, lines)
    held: list[list[tuple[float, float]]] = [[] for _ in range(len(borders) + 1)]
    phrases = [phrase for line in lines for phrase in line]
    for phrase in phrases:
        inset = min(_INSET * phrase.size, (phrase.right - phrase.left) / 2)
        phrase.first, phrase.last = (bisect(borders, x) for x in (phrase.left + inset, phrase.right - inset))
        if phrase.first == phrase.last:
            held[phrase.first].append((phrase.left, phrase.right))
    limits = [min(p.left for p in phrases), *borders, max(p.right for p in phrases)]
    extents = [
        (min(left for left, _ in own), max(right for _, right in own)) if own else limit
        for own, limit in zip(held, pairwise(limits), strict=True)
    ]
    is_ruled = [
        2 * sum(bool(upright.parting(*_gutter(a, b, x), line[0].middle)) for line in lines) >= len(lines)
        for x, (a, b) in zip(borders, pairwise(extents), strict=True)
    ]
    columns = Columns(borders, extents, is_ruled)
    return columns, [_by_cell(line, columns, upright) for line in lines]


def is_parted(columns: Columns, border: int, height: float, upright: Rules) -> bool:
    """Return whether a line is drawn after the column with this number, at this height."""
    before, after = columns.extents[border : border + 2]
    return bool(upright.parting(*_gutter(before, after, columns.borders[border]), height))


def _gutter(before: tuple[float, float], after: tuple[float, float], border: float) -> tuple[float, float]:
    return min(before[1], border) - 1, max(after[0], border) + 1


def _drawn_borders(lines: list[PhraseLine], upright: Rules) -> Counter[float]:
    """Return the places of the upright lines that have text on both sides, with their lengths."""
    left, right = min(line[0].right for line in lines), max(line[-1].left for line in lines)
    size, top, bottom = lines[0][0].size, lines[0][0].middle, lines[-1][0].middle
    lengths: Counter[float] = Counter()
    for place, start, end in upright.between(left - size / 2, right + size / 2):
        if end - start > _SHORTEST_RULE * size and start < bottom and end > top:
            lengths[place] += round(end - start)
    places = sorted(lengths)
    for phrase in (phrase for line in lines for phrase in line if phrase.is_figure and phrase.words[1:]):
        # A currency sign has a narrow cell of its own, which is no column.
        for place in places[bisect(places, phrase.words[0].box[0]) : bisect(places, phrase.words[-1].box[0])]:
            if phrase.left + size / 4 < place and upright.parting(place, place, phrase.middle):
                del lengths[place]
    return lengths


def _gap_borders(lines: list[PhraseLine], drawn: list[float]) -> list[float]:
    """Return borders that pass through the gaps which no drawn one does, the best attested first."""
    pairs = [pair for line in lines for pair in pairwise(line)]
    pairs = [(a, b) for a, b in pairs if bisect(drawn, a.centre) == bisect(drawn, b.centre)]
    pairs = [(a, b) for a, b in pairs if not (drawn and a.text in _SIGNS)]
    if not pairs:
        return []
    gaps = np.array([(a.right, b.left, b.gap) for a, b in pairs])
    spans = np.array([(p.left, p.right, 1 if line[1:] else _LONE_CUT) for line in lines for p in line])
    edges = np.unique(spans[:, :2])
    middles = (edges[:-1] + edges[1:]) / 2
    gap_ends, span_ends = np.searchsorted(edges, gaps[:, :2]), np.searchsorted(edges, spans[:, :2])
    least = np.full(len(middles), _LEAST_EVIDENCE)
    if drawn:
        counts = Counter(n for line in lines for n in {bisect(drawn, phrase.centre) for phrase in line})
        needed = [max(_LEAST_BESIDE_RULES * counts[n], 2) for n in range(len(drawn) + 1)]
        least = np.array(needed)[np.searchsorted(drawn, middles)]

    def sums(ends: np.ndarray, weights: np.ndarray) -> np.ndarray:
        steps = np.bincount(ends[:, 0], weights, len(edges)) - np.bincount(ends[:, 1], weights, len(edges))
        return steps.cumsum()[:-1]

    borders: list[float] = []
    while True:
        evidence = (sums(gap_ends, gaps[:, 2]) - sums(span_ends, spans[:, 2])).round(2)
        evidence[evidence < least] = 0
        if not evidence.any():
            return borders
        best = int(np.where(evidence == evidence.max(), np.diff(edges), -1).argmax())
        borders.append(float(middles[best]))
        is_open = (gap_ends[:, 0] > best) | (gap_ends[:, 1] <= best)
        gaps, gap_ends = gaps[is_open], gap_ends[is_open]
        spans[(span_ends[:, 0] <= best) & (span_ends[:, 1] > best), 2] = 0  # it spans columns already


def _with_text_between(borders: list[float], lines: list[PhraseLine], drawn: Counter[float]) -> list[float]:
    """Of borders that have no text between them, keep the one that is drawn the longest."""
    filled = {bisect(borders, phrase.centre) for line in lines for phrase in line}
    kept: list[float] = []
    for number, border in enumerate(borders[: max(filled)]):
        if number in filled:
            kept.append(border)
        elif kept and drawn[border] > drawn[kept[-1]]:
            kept[-1] = border
    return kept


def _under_their_heads(borders: list[float], lines: list[PhraseLine]) -> list[float]:
    """Return one border fewer if each head is at its cell's left, and the figures are at the right.

    The first such head then seems to be a column, and each other stands over the figures before its own.
    """
    body = [line for line in lines if any(phrase.is_figure for phrase in line[1:])]
    rights: dict[int, float] = {}
    for phrase in (phrase for line in body for phrase in line):
        column = bisect(borders, phrase.centre)
        rights[column] = max(rights.get(column, 0), phrase.right)
    empty = [column for column in range(1, len(borders)) if column not in rights]
    if len(empty) != 1 or len(body) < 2 or max(map(len, lines)) > len(borders) or len(borders) not in rights:
        return borders
    return [*borders[: empty[0]], *(rights[column] + 1 for column in range(empty[0] + 1, len(borders)))]


def _crowded_cells(phrase: Phrase, columns: Columns) -> list[Phrase]:
    """Cut a phrase into one for each column that it crosses, if each piece is then aligned in its own."""
    if phrase.first == phrase.last:
        return [phrase]
    pieces: list[Phrase] = []
    for column, words in groupby(phrase.words, lambda w: bisect(columns.borders, (w.box[0] + w.box[2]) / 2)):
        piece, (left, right) = phrase_of([*words], phrase.baseline, gap=1), columns.extents[column]
        offsets = (piece.left - left, piece.right - right, piece.centre - (left + right) / 2)
        if min(map(abs, offsets)) > _ALIGNED * phrase.size or (pieces and piece.text[0].islower()):
            return [phrase]
        piece.first = piece.last = column
        pieces.append(piece)
    return pieces if len(pieces) > phrase.last - phrase.first else [phrase]


def _by_cell(line: PhraseLine, columns: Columns, upright: Rules) -> PhraseLine:
    cells: PhraseLine = []
    for phrase in (piece for whole in line for piece in _crowded_cells(whole, columns)):
        if phrase.first < phrase.last:
            own = bisect(columns.borders, phrase.centre)
            reached = [
                number
                for number in range(phrase.first, phrase.last + 1)
                if phrase.left < columns.extents[number][1] and phrase.right > columns.extents[number][0]
            ] or [phrase.first, phrase.last]
            phrase.first, phrase.last = reached[0], reached[-1]
            if any(is_parted(columns, n, phrase.middle, upright) for n in range(phrase.first, phrase.last)):
                phrase.first = phrase.last = own  # it overflows its cell
        if cells and phrase.first <= cells[-1].last:
            cells[-1] = joined(cells[-1], phrase)
        else:
            cells.append(phrase)
    return cells

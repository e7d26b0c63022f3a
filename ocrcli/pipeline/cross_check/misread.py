"""Pairs the tokens that the two readings spell differently, by their likeness and their neighbours."""

from bisect import bisect_left

from rapidfuzz import fuzz, process

from ocrcli.pipeline.cross_check.pairs import Pair, Pairing
from ocrcli.pipeline.cross_check.tokens import LOOKALIKES

_ALIKE, _ALIKE_ALONE = 50, 65  # rapidfuzz's scores, out of 100, beside a pair in its line and elsewhere
_SHAPES = ((1, 1), (1, 2), (2, 1), (1, 3), (3, 1))  # tokens on each side, where words are spaced otherwise
_DISTINCT = 5  # letters. A shorter word is like some other by chance
_SEARCHED = 100  # unpaired words on each side that a misread one is compared with
_LONGEST_UNLIKE = 3  # tokens, that are paired for their place alone


def grow_all(pairing: Pairing) -> None:
    """Pair the misread words that stand beside a pair."""
    for free in pairing.unpaired_written():
        if before := pairing.of_written[free.start - 1]:
            _grow(pairing, before, 1)
        if after := pairing.of_written[free.stop]:
            _grow(pairing, after, -1)


def pair_alike(pairing: Pairing) -> None:
    """Pair the misread words that have no paired neighbour."""
    free = [place for place in range(len(pairing.printed)) if not pairing.of_printed[place]]
    keys, expected = [pairing.printed[place].key for place in free], 0
    for place, token in enumerate(pairing.written):
        if not (pairing.of_written[place] or token.is_opaque):
            first = max(bisect_left(free, expected) - _SEARCHED, 0)
            near = keys[first : first + 2 * _SEARCHED]
            for *_, found in process.extract(token.key, near, scorer=fuzz.ratio, score_cutoff=_ALIKE):
                other = free[first + found]
                if len(token.key) >= _DISTINCT or pairing.in_box(other, place):
                    _grow(pairing, Pair(range(other, other), range(place, place)), 1)
        if pair := pairing.of_written[place]:
            expected = pair.printed.stop


def pair_by_place(pairing: Pairing) -> None:
    """Pair a few unlike tokens that have the same neighbours, or the same one in their line."""
    for free in pairing.unpaired_written():
        before, after = pairing.of_written[free.start - 1], pairing.of_written[free.stop]
        options = []
        if before and after:
            options.append(range(before.printed.stop, after.printed.start))
        for pair, way in (before, 1), (after, -1):
            if pair and pairing.written[pair.written.start].passage is pairing.written[free.start].passage:
                options.append(_rest_of_line(pairing, pair, way))
        for printed in options if len(free) <= _LONGEST_UNLIKE else ():
            if len(printed) <= _LONGEST_UNLIKE and _may_pair(pairing, Pair(printed, free)):
                pairing.add(Pair(printed, free))


def _grow(pairing: Pairing, pair: Pair, way: int) -> None:
    """Pair the tokens after a pair, or before it if `way` is -1, for as long as they are alike."""
    while True:
        shapes = (Pair(_beside(pair[0], p, way), _beside(pair[1], w, way)) for p, w in _SHAPES)
        scores = {new: _likeness(pairing, new) for new in shapes if _may_pair(pairing, new, pair)}
        best = max(scores, key=scores.__getitem__, default=None)
        if not best or scores[best] < (_ALIKE if _continues(pairing, best, pair) else _ALIKE_ALONE):
            return
        pairing.add(pair := best)


def _continues(pairing: Pairing, pair: Pair, neighbour: Pair | None) -> bool:
    """Return whether two pairs are of one line and one passage."""
    if not (neighbour and neighbour.printed):
        return False
    (printed, written), (beside, own) = pairing.sides(pair), pairing.sides(neighbour)
    return beside[0].line is printed[0].line and own[0].passage is written[0].passage


def _likeness(pairing: Pairing, pair: Pair) -> float:
    """Return how alike a pair's sides are, or 0 if one has a token at its edge that only lessens that."""
    printed, written = ([token.key.translate(LOOKALIKES) for token in side] for side in pairing.sides(pair))
    longer, (other,) = sorted((printed, written), key=len, reverse=True)
    whole, *parts = (fuzz.ratio("".join(keys), other) for keys in (longer, longer[1:], longer[:-1]))
    return whole if whole > max(parts) else 0


def _may_pair(pairing: Pairing, pair: Pair, neighbour: Pair | None = None) -> bool:
    """Return whether tokens that differ are unpaired, of one line and one passage, and in one place."""
    for side, pairs in zip(pair, (pairing.of_printed, pairing.of_written), strict=True):
        if not 0 <= side.start < side.stop < len(pairs) or any(pairs[side.start : side.stop]):
            return False
    printed, written = pairing.sides(pair)
    is_one_line = printed[0].line is printed[-1].line or (len(printed) == 2 and printed[0].is_broken)
    # A box may be too short for its last line.
    in_box = pairing.in_box(pair.printed.start, pair.written.start)
    is_in_place = in_box is not False or _continues(pairing, pair, neighbour)
    return is_one_line and is_in_place and written[0].passage is written[-1].passage


def _rest_of_line(pairing: Pairing, pair: Pair, way: int) -> range:
    edge, count = pair.printed[-1 if way > 0 else 0], 0
    while 0 <= (place := edge + way * (count + 1)) < len(pairing.printed):
        if pairing.of_printed[place] or pairing.printed[place].line is not pairing.printed[edge].line:
            break
        count += 1
    return _beside(pair.printed, count, way)


def _beside(side: range, count: int, way: int) -> range:
    return range(side.stop, side.stop + count) if way > 0 else range(side.start - count, side.start)

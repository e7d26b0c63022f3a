"""Pairs the runs of tokens that both readings spell alike, however they are spaced."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate

from ocrcli.pipeline.cross_check.pairs import Pair, Pairing
from ocrcli.pipeline.cross_check.tokens import Token

_CANDIDATES = 3  # places that are tried on each side of the expected one, which keeps the time linear


def pair_equal_runs(pairing: Pairing, length: int, may_leave_box: bool) -> None:
    """Pair the runs that begin with so many equal letters, or if `length` is 0 with an equal token."""
    places: defaultdict[str, list[int]] = defaultdict(list)
    for place, seed in _seeds(pairing.written, pairing.of_written, length):
        places[seed].append(place)
    seeds = {p: places[s] for p, s in _seeds(pairing.printed, pairing.of_printed, length) if s in places}
    # The longest go first, or a phrase that was misread would take its next occurrence's words.
    runs, last = [], Pair(range(0), range(0))
    for start, candidates in seeds.items():
        if start >= last.printed.stop and (run := _best_run(pairing, start, candidates, last, may_leave_box)):
            runs.append(run)
            last = run[-1]
    for run in sorted(runs, key=len, reverse=True):
        if not any(pairing.of_written[place] for pair in run for place in pair.written):
            for pair in run:
                pairing.add(pair)
    for start, candidates in seeds.items():
        if not pairing.of_printed[start]:
            candidates[:] = [place for place in candidates if not pairing.of_written[place]]
            for pair in _best_run(pairing, start, candidates, last, may_leave_box):
                pairing.add(last := pair)


def _best_run(
    pairing: Pairing, start: int, candidates: list[int], last: Pair, may_leave_box: bool
) -> list[Pair]:
    """Return the longest run that begins at a printed token. Of equals, take the nearest to its place."""
    expected = (pairing.of_printed[start - 1] or last).written.stop
    middle = bisect_left(candidates, expected)

    def rank(run: list[Pair]) -> tuple[int, bool, int]:
        first = run[0].written.start
        return run[-1].printed.stop, bool(pairing.in_box(start, first)), -abs(first - expected)

    near = candidates[max(middle - _CANDIDATES, 0) : middle + _CANDIDATES]
    runs = (_equal_run(pairing, start, place, may_leave_box) for place in near)
    return max(filter(None, runs), key=rank, default=[])


def _equal_run(pairing: Pairing, p: int, w: int, may_leave_box: bool) -> list[Pair]:
    """Return the pairs that spell the same, from these two tokens on."""
    run: list[Pair] = []
    first_p, first_w, ours, theirs = p, w, "", ""
    while True:
        if len(ours) <= len(theirs):
            if p == len(pairing.printed) or pairing.of_printed[p]:
                return run
            ours, p = ours + pairing.printed[p].key, p + 1
        if len(theirs) < len(ours):
            if w == len(pairing.written) or pairing.of_written[w]:
                return run
            theirs, w = theirs + pairing.written[w].key, w + 1
        if ours == theirs:
            if not may_leave_box and pairing.in_box(first_p, first_w) is False:
                return run
            run.append(Pair(range(first_p, p), range(first_w, w)))
            first_p, first_w, ours, theirs = p, w, "", ""
        elif not (ours.startswith(theirs) or theirs.startswith(ours)):
            return run


def _seeds(tokens: Sequence[Token], pairs: list[Pair | None], length: int) -> Iterator[tuple[int, str]]:
    """Yield the place of each unpaired token, and so many unpaired letters from its start."""
    text = "".join([token.key if not pair else " " for token, pair in zip(tokens, pairs, strict=False)])
    sizes = (1 if pair else len(token.key) for token, pair in zip(tokens, pairs, strict=False))
    for place, (token, start) in enumerate(zip(tokens, accumulate(sizes, initial=0), strict=False)):
        seed = text[start : start + (length or len(token.key))]
        if len(seed) >= length and " " not in seed:
            yield place, seed

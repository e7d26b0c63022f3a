"""Pairs the VLM's tokens with the line reader's, in whatever order each has them.

Long equal runs are paired first and short ones last. After each pass the pairs grow over their misread
neighbours, so that a misread word is paired with the word in its place, and not with a copy elsewhere.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain

from ocrcli.pipeline.cross_check.equal_runs import pair_equal_runs
from ocrcli.pipeline.cross_check.misread import grow_all, pair_alike, pair_by_place
from ocrcli.pipeline.cross_check.pairs import InBox, Pair, Pairing, joined
from ocrcli.pipeline.cross_check.tokens import Printed, Written

_LONG_SEED, _SHORT_SEED = 24, 8  # letters with which a run must begin, in the first passes
_MOST_OUT_OF_BOX = 0.2  # of the long runs' words, for the VLM's boxes to be believed
_LONG_RUN = 4  # pairs. Fewer in a row may be common words that a skipped line shares with a doubled one
_NEAR = 3  # tokens
_LATER_PASSES: tuple[Callable[[Pairing], None], ...] = (
    partial(pair_equal_runs, length=_SHORT_SEED, may_leave_box=False),
    partial(pair_equal_runs, length=0, may_leave_box=False),
    partial(pair_equal_runs, length=0, may_leave_box=True),
    pair_alike,
)


def align(printed: Sequence[Printed], written: Sequence[Written], in_box: InBox) -> Pairing:
    pairing = Pairing(printed, written, in_box)
    pair_equal_runs(pairing, _LONG_SEED, may_leave_box=True)
    held = [pairing.in_box(pair.printed.start, pair.written.start) for pair in pairing.pairs]
    pairing.boxes_hold = held.count(False) <= _MOST_OUT_OF_BOX * len(held)
    grow_all(pairing)
    for pair_more in _LATER_PASSES:
        if all(pairing.of_printed[:-1]) or all(pairing.of_written[:-1]):
            return pairing
        pair_more(pairing)
        grow_all(pairing)
        _drop_accidents(pairing)
    grow_all(pairing)
    pair_by_place(pairing)
    return pairing


def _drop_accidents(pairing: Pairing) -> None:
    """Free each short run of pairs that has nothing but its words to say that it is in its place."""
    runs: list[list[Pair]] = []
    for pair in pairing.pairs:
        if not runs or (runs[-1][-1][0].stop, runs[-1][-1][1].stop) != (pair[0].start, pair[1].start):
            runs.append([])
        runs[-1].append(pair)
    weak = [
        run for run in runs if len(run) < _LONG_RUN and not _is_in_place(pairing, joined(run[0], run[-1]))
    ]
    for pair in chain(*weak):
        pairing.free(pair)
    # One may be parted from the rest of its line only by a word that one reader lacks.
    for run in [run for run in weak if _has_company(pairing, joined(run[0], run[-1]))]:
        for pair in run:
            pairing.add(pair)


def _is_in_place(pairing: Pairing, run: Pair) -> bool:
    """Return whether a run is in a cell or in its box, or has two edges at those of lines and passages."""
    (first, *_), (own, *_) = printed, written = pairing.sides(run)
    ends = printed[-1].stop == len(printed[-1].text), written[-1].stop == len(written[-1].passage.text)
    is_placed = own.passage.cell or pairing.in_box(run.printed.start, run.written.start)
    return bool(is_placed) or first.is_first + own.is_first + sum(ends) > 1


def _has_company(pairing: Pairing, run: Pair) -> bool:
    printed, written = run
    lines = pairing.printed[printed.start].line, pairing.printed[printed[-1]].line
    return any(
        pairing.printed[other.printed.start].line in lines
        and max(written.start - other.written.stop, other.written.start - written.stop) < _NEAR
        for other in filter(None, pairing.of_printed[max(printed.start - _NEAR, 0) : printed.stop + _NEAR])
    )

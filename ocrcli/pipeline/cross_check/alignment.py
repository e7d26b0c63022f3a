"""Pairs the VLM's tokens with the line reader's, in whatever order each has them. Each is used once.

Long equal runs are paired first and short ones last. After each pass the pairs grow over their misread
neighbours, so that a misread word is paired with the word in its place, and not with a copy elsewhere.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby
from typing import NamedTuple

from rapidfuzz import fuzz, process

from ocrcli.pipeline.cross_check.tokens import LOOKALIKES, Printed, Written, letters, stretches

_LONG_SEED, _SHORT_SEED = 24, 8  # letters with which a run must begin, in the first passes
_MOST_OUT_OF_BOX = 0.2  # of the long runs' words, for the VLM's boxes to be believed
_CANDIDATES = 3  # places that are tried on each side of the expected one, which keeps the time linear
_SEARCHED = 100  # likewise, unpaired words that a misread one is compared with
_DISTINCT = 5  # letters. A shorter word is like some other by chance
_ALIKE, _ALIKE_ALONE = 50, 65  # rapidfuzz's scores, out of 100, beside a pair in its line and elsewhere
_SHAPES = ((1, 1), (1, 2), (2, 1), (1, 3), (3, 1))  # tokens on each side, where words are spaced otherwise
_LONG_RUN = 4  # pairs. Fewer in a row may be common words that a skipped line shares with a doubled one
_NEAR = 3  # tokens
_LONGEST_UNLIKE = 3  # tokens, that are paired for their place alone


class Pair(NamedTuple):
    """The fewest tokens of both readings that stand for the same print."""

    printed: range
    written: range


@dataclass
class Alignment:
    printed: Sequence[Printed]
    written: Sequence[Written]
    in_box: Callable[[Printed, Written], bool | None]  # the VLM's box holds the word. None if it gave none

    def __post_init__(self) -> None:
        # Each has a last item that stays None, and that is also the item before the first.
        self.of_printed: list[Pair | None] = [None] * (len(self.printed) + 1)
        self.of_written: list[Pair | None] = [None] * (len(self.written) + 1)
        self.boxes_hold = True
        self._pair_equal_runs(_LONG_SEED, may_leave_box=True)
        held = [self._in_box(pair.printed.start, pair.written.start) for pair in self.pairs]
        self.boxes_hold = held.count(False) <= _MOST_OUT_OF_BOX * len(held)
        self._grow_all()
        for length, may_leave_box in (_SHORT_SEED, False), (0, False), (0, True), (None, False):
            if all(self.of_printed[:-1]) or all(self.of_written[:-1]):
                return
            self._pair_alike() if length is None else self._pair_equal_runs(length, may_leave_box)
            self._grow_all()
            self._drop_accidents()
        self._grow_all()
        self._pair_by_place()

    @property
    def pairs(self) -> list[Pair]:
        """In the VLM's order."""
        return [pair for pair, _ in groupby(self.of_written) if pair]

    def sides(self, pair: Pair) -> tuple[Sequence[Printed], Sequence[Written]]:
        return self.printed[pair[0].start : pair[0].stop], self.written[pair[1].start : pair[1].stop]

    def unpaired_written(self) -> list[range]:
        """Return the stretches that have no pair, each within one passage."""
        free = (n for n in range(len(self.written)) if not self.of_written[n])
        return stretches(free, lambda place: self.written[place].passage)

    def _add(self, pair: Pair) -> None:
        self._set(pair, pair)

    def _set(self, pair: Pair, value: Pair | None) -> None:
        for place in pair.printed:
            self.of_printed[place] = value
        for place in pair.written:
            self.of_written[place] = value

    def _in_box(self, printed: int, written: int) -> bool | None:
        return self.in_box(self.printed[printed], self.written[written]) if self.boxes_hold else None

    def _pair_equal_runs(self, length: int, may_leave_box: bool) -> None:
        """Pair the runs that begin with so many equal letters, or if `length` is 0 with an equal token."""
        places: defaultdict[str, list[int]] = defaultdict(list)
        for place, seed in _seeds(self.written, self.of_written, length):
            places[seed].append(place)
        seeds = {p: places[s] for p, s in _seeds(self.printed, self.of_printed, length) if s in places}
        # The longest go first, or a phrase that was misread would take its next occurrence's words.
        runs, last = [], Pair(range(0), range(0))
        for start, candidates in seeds.items():
            if start >= last.printed.stop and (run := self._best_run(start, candidates, last, may_leave_box)):
                runs.append(run)
                last = run[-1]
        for run in sorted(runs, key=len, reverse=True):
            if not any(self.of_written[place] for pair in run for place in pair.written):
                for pair in run:
                    self._add(pair)
        for start, candidates in seeds.items():
            if not self.of_printed[start]:
                candidates[:] = [place for place in candidates if not self.of_written[place]]
                for pair in self._best_run(start, candidates, last, may_leave_box):
                    self._add(last := pair)

    def _best_run(self, start: int, candidates: list[int], last: Pair, may_leave_box: bool) -> list[Pair]:
        """Return the longest run that begins at a printed token. Of equals, take the nearest to its place."""
        expected = (self.of_printed[start - 1] or last).written.stop
        middle = bisect_left(candidates, expected)

        def rank(run: list[Pair]) -> tuple[int, bool, int]:
            first = run[0].written.start
            return run[-1].printed.stop, bool(self._in_box(start, first)), -abs(first - expected)

        near = candidates[max(middle - _CANDIDATES, 0) : middle + _CANDIDATES]
        runs = (self._equal_run(start, place, may_leave_box) for place in near)
        return max(filter(None, runs), key=rank, default=[])

    def _equal_run(self, p: int, w: int, may_leave_box: bool) -> list[Pair]:
        """Return the pairs that spell the same, from these two tokens on."""
        run: list[Pair] = []
        first_p, first_w, ours, theirs = p, w, "", ""
        while True:
            if len(ours) <= len(theirs):
                if p == len(self.printed) or self.of_printed[p]:
                    return run
                ours, p = ours + self.printed[p].key, p + 1
            if len(theirs) < len(ours):
                if w == len(self.written) or self.of_written[w]:
                    return run
                theirs, w = theirs + self.written[w].key, w + 1
            if ours == theirs:
                if not may_leave_box and self._in_box(first_p, first_w) is False:
                    return run
                run.append(Pair(range(first_p, p), range(first_w, w)))
                first_p, first_w, ours, theirs = p, w, "", ""
            elif not (ours.startswith(theirs) or theirs.startswith(ours)):
                return run

    def _grow_all(self) -> None:
        for free in self.unpaired_written():
            if before := self.of_written[free.start - 1]:
                self._grow(before, 1)
            if after := self.of_written[free.stop]:
                self._grow(after, -1)

    def _grow(self, pair: Pair, way: int) -> None:
        """Pair the tokens after a pair, or before it if `way` is -1, for as long as they are alike."""
        while True:
            shapes = (Pair(_beside(pair[0], p, way), _beside(pair[1], w, way)) for p, w in _SHAPES)
            scores = {new: self._likeness(new) for new in shapes if self._may_pair(new, pair)}
            best = max(scores, key=scores.__getitem__, default=None)
            if not best or scores[best] < (_ALIKE if self._continues(best, pair) else _ALIKE_ALONE):
                return
            self._add(pair := best)

    def _continues(self, pair: Pair, neighbour: Pair | None) -> bool:
        """Return whether two pairs are of one line and one passage."""
        if not (neighbour and neighbour.printed):
            return False
        (printed, written), (beside, own) = self.sides(pair), self.sides(neighbour)
        return beside[0].line is printed[0].line and own[0].passage is written[0].passage

    def _likeness(self, pair: Pair) -> float:
        """Return how alike a pair's sides are, or 0 if one has a token at its edge that only lessens that."""
        printed, written = ([token.key.translate(LOOKALIKES) for token in side] for side in self.sides(pair))
        longer, (other,) = sorted((printed, written), key=len, reverse=True)
        whole, *parts = (fuzz.ratio("".join(keys), other) for keys in (longer, longer[1:], longer[:-1]))
        return whole if whole > max(parts) else 0

    def _may_pair(self, pair: Pair, neighbour: Pair | None = None) -> bool:
        """Return whether tokens that differ are unpaired, of one line and one passage, and in one place."""
        for side, pairs in zip(pair, (self.of_printed, self.of_written), strict=True):
            if not 0 <= side.start < side.stop < len(pairs) or any(pairs[side.start : side.stop]):
                return False
        printed, written = self.sides(pair)
        is_one_line = printed[0].line is printed[-1].line or (len(printed) == 2 and printed[0].is_broken)
        # A box may be too short for its last line.
        is_in_place = self._in_box(pair[0].start, pair[1].start) is not False or self._continues(
            pair, neighbour
        )
        return is_one_line and is_in_place and written[0].passage is written[-1].passage

    def _pair_alike(self) -> None:
        """Pair the misread words that have no paired neighbour."""
        free = [place for place in range(len(self.printed)) if not self.of_printed[place]]
        keys, expected = [self.printed[place].key for place in free], 0
        for place, token in enumerate(self.written):
            if not (self.of_written[place] or token.is_opaque):
                first = max(bisect_left(free, expected) - _SEARCHED, 0)
                near = keys[first : first + 2 * _SEARCHED]
                for *_, found in process.extract(token.key, near, scorer=fuzz.ratio, score_cutoff=_ALIKE):
                    other = free[first + found]
                    if len(token.key) >= _DISTINCT or self._in_box(other, place):
                        self._grow(Pair(range(other, other), range(place, place)), 1)
            if pair := self.of_written[place]:
                expected = pair.printed.stop

    def _drop_accidents(self) -> None:
        """Free each short run of pairs that has nothing but its words to say that it is in its place."""
        runs: list[list[Pair]] = []
        for pair in self.pairs:
            if not runs or (runs[-1][-1][0].stop, runs[-1][-1][1].stop) != (pair[0].start, pair[1].start):
                runs.append([])
            runs[-1].append(pair)
        for run in runs:
            if len(run) < _LONG_RUN and not self._is_in_place(run[0], run[-1]):
                for pair in run:
                    self._set(pair, None)

    def _is_in_place(self, first: Pair, last: Pair) -> bool:
        printed, written = self.sides(
            Pair(*(range(a.start, b.stop) for a, b in zip(first, last, strict=True)))
        )
        passage = written[0].passage
        if passage.cell or self._in_box(first.printed.start, first.written.start):
            return True
        is_whole_line = printed[0].is_first and printed[-1].stop == len(printed[-1].text)
        is_whole_passage = written[0].is_first and written[-1].stop == len(written[-1].passage.text)
        # The run may be parted from the rest of its line only by a word that one reader lacks.
        near = self.of_printed[max(first.printed.start - _NEAR, 0) : last.printed.stop + _NEAR]
        has_company = any(
            0 < first.written.start - p.written.start <= _NEAR
            or 0 < p.written.stop - last.written.stop <= _NEAR
            for p in near
            if p and self.printed[p.printed.start].line in (printed[0].line, printed[-1].line)
        )
        return is_whole_line or is_whole_passage or has_company

    def _pair_by_place(self) -> None:
        """Pair a few unlike tokens that have the same neighbours, or the same one in their line."""
        for free in self.unpaired_written():
            before, after = self.of_written[free.start - 1], self.of_written[free.stop]
            options = []
            if before and after:
                options.append(range(before.printed.stop, after.printed.start))
            for pair, way in (before, 1), (after, -1):
                if pair and self.written[pair.written.start].passage is self.written[free.start].passage:
                    options.append(self._rest_of_line(pair, way))
            for printed in options if len(free) <= _LONGEST_UNLIKE else ():
                if len(printed) <= _LONGEST_UNLIKE and self._may_pair(Pair(printed, free)):
                    self._add(Pair(printed, free))

    def _rest_of_line(self, pair: Pair, way: int) -> range:
        edge, count = pair.printed[-1 if way > 0 else 0], 0
        while 0 <= (place := edge + way * (count + 1)) < len(self.printed):
            if self.of_printed[place] or self.printed[place].line is not self.printed[edge].line:
                break
            count += 1
        return _beside(pair.printed, count, way)


def _beside(side: range, count: int, way: int) -> range:
    return range(side.stop, side.stop + count) if way > 0 else range(side.start - count, side.start)


def _seeds(
    tokens: Sequence[Printed | Written], pairs: list[Pair | None], length: int
) -> Iterator[tuple[int, str]]:
    """Yield the place of each unpaired token, and so many unpaired letters from its start."""
    text = "".join([token.key if not pair else " " for token, pair in zip(tokens, pairs, strict=False)])
    sizes = (1 if pair else len(token.key) for token, pair in zip(tokens, pairs, strict=False))
    for place, (token, start) in enumerate(zip(tokens, accumulate(sizes, initial=0), strict=False)):
        seed = text[start : start + (length or len(token.key))]
        if len(seed) >= length and " " not in seed:
            yield place, seed

"""Which of the VLM's tokens stand for which of the line reader's. Each is in one pair at most."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

from ocrcli.pipeline.cross_check.tokens import Printed, Written, stretches

InBox = Callable[[Printed, Written], bool | None]  # the VLM's box holds the word. None if it gave no box


class Pair(NamedTuple):
    """The fewest tokens of both readings that stand for the same print."""

    printed: range
    written: range


class Pairing:
    def __init__(self, printed: Sequence[Printed], written: Sequence[Written], in_box: InBox) -> None:
        self.printed, self.written, self._in_box = printed, written, in_box
        # Each has a last item that stays None, and that is also the item before the first.
        self.of_printed: list[Pair | None] = [None] * (len(printed) + 1)
        self.of_written: list[Pair | None] = [None] * (len(written) + 1)
        self.boxes_hold = True  # the VLM's boxes are to be believed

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

    def in_box(self, printed: int, written: int) -> bool | None:
        return self._in_box(self.printed[printed], self.written[written]) if self.boxes_hold else None

    def add(self, pair: Pair) -> None:
        self._set(pair, pair)

    def free(self, pair: Pair) -> None:
        self._set(pair, None)

    def _set(self, pair: Pair, value: Pair | None) -> None:
        for place in pair.printed:
            self.of_printed[place] = value
        for place in pair.written:
            self.of_written[place] = value


def joined(first: Pair, last: Pair) -> Pair:
    return Pair(*(range(a.start, b.stop) for a, b in zip(first, last, strict=True)))

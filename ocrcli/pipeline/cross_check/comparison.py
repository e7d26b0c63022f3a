"""Two readings of a scan side by side, and what is known of the text that only one of them has."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ocrcli.core.document import Block
from ocrcli.core.geometry import Box, Size, area, grown, intersection
from ocrcli.pipeline.checks.coverage import shares
from ocrcli.pipeline.checks.readings import Problem, Reading
from ocrcli.pipeline.cross_check.alignment import Alignment
from ocrcli.pipeline.cross_check.tokens import (
    Printed,
    Written,
    letters,
    passages_of,
    printed_tokens,
    written_tokens,
)
from ocrcli.readers.lines.words import ReadLine
from ocrcli.sources.ink.runs import InkRun, letters_of

LEGIBLE = 0.7  # a line's confidence. Print is over 0.9, and most handwriting or an unknown script is under it
_TELLING_BOX = 0.9  # of the page's area. A larger box says nothing of where a text is
_BOX_ERROR = 0.5  # heights of a word
_RULE_LETTERS = 0.8  # a ruled line has one stroke, and a letter has more
_LEAST_INK = 0.4  # of a text's letters. Joined handwriting has few marks, and some lie under other lines
_SHORTEST_COPY = 8  # letters. Fewer recur by chance


class Extra(NamedTuple):
    """A stretch of one passage that the line reader has no words for."""

    tokens: Sequence[Written]
    place: Box  # where on the page it could be
    stands: bool  # it may be what the line reader could not read. Otherwise it is doubled or invented


class Comparison:
    """Aligns the readings with the lines, and collects what the later steps change and doubt."""

    def __init__(
        self, readings: Sequence[Reading], lines: Sequence[ReadLine], ink: Sequence[InkRun], size: Size
    ) -> None:
        self._ink, self._page = ink, (0, 0, *size)
        self.lines = lines
        self.reading_of = {id(b): r for r in readings for b in (*r.blocks, *r.labels)}
        self.passages = {id(b): passages_of(b) for r in readings for b in (*r.blocks, *r.labels)}
        blocks, most = [own[0].block for own in self.passages.values()], _TELLING_BOX * area(self._page)
        self._boxes = {id(block): block.bbox if area(block.bbox) < most else None for block in blocks}
        self.printed = printed_tokens(lines)
        alphabet = "".join({line.alphabet for line in lines})
        self.written = written_tokens((p for own in self.passages.values() for p in own), alphabet)
        self.alignment = Alignment(self.printed, self.written, self._in_box)
        self.printed_in: defaultdict[int, list[Printed]] = defaultdict(list)  # by a block's id
        for pair in self.alignment.pairs:
            printed, written = self.alignment.sides(pair)
            self.printed_in[id(written[0].passage.block)] += printed
        self.extras = [*map(self._extra, self.alignment.unpaired_written())]
        self.changes: list[Problem] = []  # what was mended, which --no-repair only reports
        self.doubts: list[Problem] = []

    @cached_property
    def unconfirmed(self) -> Counter[int]:
        """By a block's id, how many of its letters stand with no word of the line reader's behind them."""
        counts = Counter[int]()
        for extra in self.extras:
            counts[id(extra.tokens[0].passage.block)] += extra.stands * len(letters(extra.tokens))
        return counts

    def partner(self, place: int, side: int = 0) -> Written | None:
        """Return the first written token that is paired with a printed one, or the last if `side` is -1."""
        pair = self.alignment.of_printed[place]
        return self.written[pair.written[side]] if pair else None

    def has_ink_for(self, count: float, place: Box, must_be_writing: bool = False) -> bool:
        """Return whether a place has enough ink for so many letters, beyond the legible lines'."""
        near = (run for run in self._unread_ink if area(intersection(run.box, place)))
        return letters_of(run for run in near if run.is_writing or not must_be_writing) >= _LEAST_INK * count

    def problem(self, reason: str, box: Box, block: Block | None, kind: str) -> Problem:
        return Problem(reason, box, 1, self.reading_of.get(id(block)), kind=kind)

    def _in_box(self, printed: Printed, written: Written) -> bool | None:
        return holds(box, printed) if (box := self._boxes[id(written.passage.block)]) else None

    @cached_property
    def _unread_ink(self) -> list[InkRun]:
        runs = [run for run in self._ink if run.letters > _RULE_LETTERS]
        legible = [line.box for line in self.lines if line.confidence >= LEGIBLE]
        is_unread = shares(runs, legible).sum(axis=1) < 1 / 2
        return [runs[place] for place in np.flatnonzero(is_unread)]

    @cached_property
    def _printed_letters(self) -> str:
        return letters(self.printed)

    def _extra(self, stretch: range) -> Extra:
        tokens, place = self.written[stretch.start : stretch.stop], self._place_of(stretch)
        text = letters(tokens)
        is_copy = len(text) >= _SHORTEST_COPY and text[1:-1] in self._printed_letters
        is_opaque = any(token.is_opaque for token in tokens)
        return Extra(tokens, place, is_opaque or self.has_ink_for(len(text), place, is_copy))

    def _place_of(self, stretch: range) -> Box:
        """Return its block's box, or else the page, cut down to the lines between its paired neighbours."""
        passage = self.written[stretch.start].passage
        has_box = self.alignment.boxes_hold and self._boxes[id(passage.block)]
        left, top, right, bottom = passage.block.bbox if has_box else self._page
        before, after = (
            self.printed[pair.printed.start].line.box
            if pair and (self.written[pair.written.start].passage.block is passage.block or not has_box)
            else None
            for pair in (self.alignment.of_written[place] for place in (stretch.start - 1, stretch.stop))
        )
        start, end = before[1] if before else top, after[3] if after else bottom
        # Where the two are in different columns, they bound nothing.
        is_bounded = start < end and (has_box or (before and after))
        return (left, start, right, end) if is_bounded else (left, top, right, bottom)


def holds(box: Box, token: Printed) -> bool:
    """Return whether a VLM's box holds the middle of a printed word, give or take a little."""
    (left, top, right, bottom), slack = token.word.box, _BOX_ERROR * token.word.size
    x, y, box = (left + right) / 2, (top + bottom) / 2, grown(box, slack, slack)
    return box[0] <= x <= box[2] and box[1] <= y <= box[3]

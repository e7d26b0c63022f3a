"""Two readings of a scan side by side: what they share, what only one has, and what is to be changed."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ocrcli.core.document import Block
from ocrcli.core.geometry import Box, area, intersection
from ocrcli.core.spellings import LINE_END
from ocrcli.core.words import GAP, box_of
from ocrcli.layout.regions import Region
from ocrcli.pipeline.checks.coverage import shares
from ocrcli.pipeline.checks.readings import Problem, Reading
from ocrcli.pipeline.cross_check.alignment import align
from ocrcli.pipeline.cross_check.tokens import (
    Printed,
    Written,
    letters,
    passages_of,
    printed_tokens,
    written_tokens,
)
from ocrcli.pipeline.scans.line_order import blocks_around
from ocrcli.readers.lines.words import ReadLine
from ocrcli.sources.ink.runs import InkRun, letters_of
from ocrcli.sources.ink.sheet import Sheet

# The line reader's confidences. Few words are wrong above the first, and few lines right below the other.
SURE, LEGIBLE = 0.9, 0.7
MOST_UNCONFIRMED = 0.2  # of a block's letters. The ink could not tell whether so few are right
_TELLING_BOX = 0.9  # of the page's area. A larger box says nothing of where a text is
_BOX_ERROR = 0.5  # sizes of a word's type
_RULE_LETTERS = 0.8  # a ruled line has one stroke, and a letter has more
_LEAST_INK = 0.4  # of a text's letters. Joined handwriting has few strokes that can be counted
_SHORTEST_COPY = 8  # letters. Fewer recur by chance


class Extra(NamedTuple):
    """A stretch of one passage that the line reader has no words for."""

    tokens: Sequence[Written]
    place: Box  # where on the page it could be
    is_copy: bool  # of text that is printed elsewhere
    stands: bool  # it may be what the line reader could not read. Otherwise it is doubled or invented


class Comparison:
    """Aligns the readings with the lines. The later steps record here what they change and what they doubt.

    A printed token is known by its place in `printed`, and a block, which has no hash, by its id.
    """

    def __init__(
        self, readings: Sequence[Reading], lines: Sequence[ReadLine], sheet: Sheet, regions: Sequence[Region]
    ) -> None:
        self._ink, self._page = sheet.runs, (0, 0, *sheet.image.size)
        self._reading_of = {id(b): r for r in readings for b in (*r.blocks, *r.labels)}
        self.lines, self.regions = lines, regions
        self.blocks = [block for reading in readings for block in (*reading.blocks, *reading.labels)]
        self.passages = {id(block): passages_of(block) for block in self.blocks}
        self._has_box = {id(b) for b in self.blocks if area(b.bbox) < _TELLING_BOX * area(self._page)}
        self.printed = printed_tokens(lines)
        alphabet = "".join({line.alphabet for line in lines})
        self.written = written_tokens((p for own in self.passages.values() for p in own), alphabet)
        self.pairing = align(self.printed, self.written, self._in_box)
        self.places_in: defaultdict[int, list[int]] = defaultdict(list)  # the printed tokens of each block
        for pair in self.pairing.pairs:
            self.places_in[id(self.written[pair.written.start].passage.block)] += pair.printed
        self.extras = [*map(self._extra, self.pairing.unpaired_written())]

        self.skipped: set[int] = set()  # the printed tokens that are to be brought in
        self.covered: dict[int, Written] = {}  # those that stand within an unpaired text, such as a formula
        self.illegible: list[Box] = []  # where the VLM skipped what the line reader could not read
        self.gone: set[int] = set()  # the VLM's blocks that are given up
        self.new: list[tuple[int, Block]] = []  # each with its first printed token
        self.changes: list[Problem] = []  # what is mended, which --no-repair only reports
        self.doubts: list[Problem] = []

    @cached_property
    def homes(self) -> list[Block | None]:
        """The block that the line reader's own layout has each printed token in."""
        return blocks_around([token.word.box for token in self.printed], self.regions)

    @cached_property
    def unconfirmed(self) -> Counter[int]:
        """How many of each block's letters stand with no word of the line reader's behind them."""
        counts = Counter[int]()
        for extra in self.extras:
            counts[id(extra.tokens[0].passage.block)] += extra.stands * len(letters(extra.tokens))
        return counts

    def printed_in(self, *blocks: Block) -> list[Printed]:
        return [self.printed[place] for block in blocks for place in self.places_in[id(block)]]

    def partner(self, place: int, side: int = 0) -> Written | None:
        """Return the first written token that is paired with a printed one, or the last if `side` is -1."""
        pair = self.pairing.of_printed[place]
        return self.written[pair.written[side]] if pair else None

    def has_ink_for(self, count: float, place: Box, must_be_writing: bool = False) -> bool:
        """Return whether a place has enough ink for so many letters, beyond that of the legible lines."""
        near = (run for run in self._unread_ink if area(intersection(run.box, place)))
        return letters_of(run for run in near if run.is_writing or not must_be_writing) >= _LEAST_INK * count

    def problem(self, reason: str, box: Box, block: Block | None, kind: str, *texts: str) -> Problem:
        """`texts` are the words in doubt as the block will have them, and then any other reading."""
        text, other, *_ = *(text.replace(LINE_END, "") for text in texts), None, None
        return Problem(reason, box, 1, self._reading_of.get(id(block)), kind=kind, text=text, other=other)

    def _in_box(self, printed: Printed, written: Written) -> bool | None:
        block = written.passage.block
        return holds(block.bbox, printed) if id(block) in self._has_box else None

    @cached_property
    def _unread_ink(self) -> list[InkRun]:
        runs = [run for run in self._ink if run.letters > _RULE_LETTERS]
        lines = {token.line for token in self.printed}  # a line of signs may be the VLM's "x" or "O"
        legible = [
            box_of(words)
            for line in lines
            if line.confidence >= LEGIBLE
            for words in line.split(lambda a, b: GAP in (a.text, b.text))
            if words[0].text != GAP
        ]
        return [runs[place] for place in np.flatnonzero(shares(runs, legible).sum(axis=1) < 1 / 2)]

    @cached_property
    def _printed_letters(self) -> str:
        return letters(self.printed)

    def _extra(self, stretch: range) -> Extra:
        tokens, place = self.written[stretch.start : stretch.stop], self._place_of(stretch)
        text = letters(tokens)
        is_copy = len(text) >= _SHORTEST_COPY and text in self._printed_letters
        is_opaque = any(token.is_opaque for token in tokens)
        return Extra(tokens, place, is_copy, is_opaque or self.has_ink_for(len(text), place, is_copy))

    def _place_of(self, stretch: range) -> Box:
        """Return its block's box, or else the page, cut down to the lines between its paired neighbours."""
        block = self.written[stretch.start].passage.block
        has_box = self.pairing.boxes_hold and id(block) in self._has_box
        left, top, right, bottom = block.bbox if has_box else self._page
        before, after = (
            self.printed[pair.printed.start].line.box
            if pair and (self.written[pair.written.start].passage.block is block or not has_box)
            else None
            for pair in (self.pairing.of_written[place] for place in (stretch.start - 1, stretch.stop))
        )
        start, end = before[1] if before else top, after[3] if after else bottom
        # Where the two are in different columns, they bound nothing.
        is_bounded = start < end and (has_box or (before and after))
        return (left, start, right, end) if is_bounded else (left, top, right, bottom)


def holds(box: Box, token: Printed) -> bool:
    """Return whether a box holds the middle of a printed word, give or take a little."""
    word = token.word
    (left, top, right, bottom), slack = word.box, _BOX_ERROR * word.size
    x, y = (left + right) / 2, (top + bottom) / 2
    return box[0] - slack <= x <= box[2] + slack and box[1] - slack <= y <= box[3] + slack

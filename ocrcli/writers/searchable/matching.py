"""Lays a text on the words that the line reader found, which say nearly the same but may be in another order.

Runs of equal words are paired first. What lies between them is then paired letter by letter.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from statistics import mode

from rapidfuzz import fuzz
from rapidfuzz.distance import Indel, Levenshtein

from ocrcli.writers.searchable.aligning import Span, spread
from ocrcli.writers.searchable.pieces import TextPiece

_SURE_RUN = 3  # equal words in a row. Fewer may be equal by chance, so they are paired last
_SPARE_LETTERS = 4  # by which the printed words may be longer than the text that is laid on them
_LEAST_SHARED = 0.5  # of the text's letters. With fewer, the line reader could not read it, and is no guide
_NEARLY_EQUAL = 80  # percent. Words that are less alike are first searched for equal ones
_MOST_UNPRINTED = 3  # words in a row that have no place. With more, the line reader missed a line


def match(pieces: Sequence[TextPiece], printed: Sequence[Span]) -> list[Span] | None:
    """Return a span for each piece, or None if too little of the text is among the printed words."""
    letters = Counter("".join(piece.text for piece in pieces))
    shared = letters & Counter("".join(span.piece.text for span in printed))
    if shared.total() < _LEAST_SHARED * letters.total():
        return None
    pairing = _Pairing(pieces, printed)
    for least in (_SURE_RUN, 1):
        while pairing.pair_runs(least):
            pass
        pairing.fill_gaps(must_be_enclosed=least > 1)
    placed = sorted(pairing.spans)
    if not placed or max(map(len, pairing.gaps()), default=0) > _MOST_UNPRINTED:
        return None
    # A piece with no place shares that of the one before it, so no text is lost.
    spans = []
    for index, first, end in zip(placed, [0, *placed[1:]], [*placed[1:], len(pieces)], strict=True):
        _, line, left, right = pairing.spans[index]
        spans += spread(pieces[first:end], line, left, right)
    return spans


class _Pairing:
    def __init__(self, pieces: Sequence[TextPiece], printed: Sequence[Span]) -> None:
        self._pieces, self._printed = pieces, printed
        self.spans: dict[int, Span] = {}  # by the number of the piece
        self._partners = {-1: -1, len(pieces): len(printed)}  # likewise, the number of its printed word
        self._free = set(range(len(printed)))

    def gaps(self) -> list[list[int]]:
        """Return each run of pieces that have no place yet."""
        runs = groupby(range(len(self._pieces)), self.spans.__contains__)
        return [[*run] for is_placed, run in runs if not is_placed]

    def pair_runs(self, least: int) -> bool:
        """Pair the runs of at least so many equal words that are in order. Return whether there were any."""
        own, free = [index for gap in self.gaps() for index in gap], sorted(self._free)
        texts = [self._pieces[index].text for index in own], [self._printed[n].piece.text for n in free]
        runs = [run for run in Indel.opcodes(*texts).as_matching_blocks() if run.size >= least]
        for run in runs:
            for index, partner in zip(own[run.a : run.a + run.size], free[run.b :], strict=False):
                self.spans[index], self._partners[index] = self._printed[partner], partner
                self._free.remove(partner)
        return bool(runs)

    def fill_gaps(self, must_be_enclosed: bool) -> None:
        """Lay each gap's pieces on the free words that follow its neighbour before, or precede that after."""
        for gap in self.gaps():
            text = "".join(self._pieces[index].text for index in gap)
            after = self._free_from(self._partners[gap[0] - 1], 1, len(text))
            before = self._free_from(self._partners[gap[-1] + 1], -1, len(text))[::-1]
            alike, free = max((fuzz.ratio(text, self._text_of(own)), own) for own in (after, before))
            is_sure = after == before and (len(gap) < _SURE_RUN or alike >= _NEARLY_EQUAL)
            if (free := free or after or before) and (is_sure or not must_be_enclosed):
                self._lay(gap, text, free)

    def _free_from(self, start: int, step: int, letters: int) -> list[int]:
        """Return the free words next to a printed one, as far as they could hold so many letters."""
        found, letters = [], letters + _SPARE_LETTERS
        while (start := start + step) in self._free and letters > 0:
            found.append(start)
            letters -= len(self._printed[start].piece.text)
        return found

    def _text_of(self, printed: list[int]) -> str:
        return "".join(self._printed[number].piece.text for number in printed)

    def _lay(self, gap: list[int], text: str, free: list[int]) -> None:
        letters = [(number, letter) for number in free for letter in _letters(self._printed[number])]
        owners = [index for index in gap for _ in self._pieces[index].text]
        pairs = [
            (owners[op.src_start + step], *letters[op.dest_start + step])
            for op in Levenshtein.opcodes(text, self._text_of(free))
            for step in range(min(op.src_end - op.src_start, op.dest_end - op.dest_start))
        ]
        for index, group in groupby(pairs, lambda pair: pair[0]):
            _, numbers, spans = zip(*group, strict=True)
            line = mode(span.line for span in spans)  # a word is never divided
            left, right = zip(*((span.left, span.right) for span in spans if span.line is line), strict=True)
            self.spans[index] = Span(self._pieces[index], line, min(left), max(right))
            self._partners[index] = numbers[-1]
            self._free -= {*numbers}


def _letters(span: Span) -> list[Span]:
    return spread([TextPiece(letter, "", 0) for letter in span.piece.text], span.line, span.left, span.right)

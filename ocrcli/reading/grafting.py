"""Fills the few gaps in a text layer's paragraph from a model's reading, and keeps its other words."""

import re
from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein

from ocrcli.document import Block
from ocrcli.sources.base import GAP

_TOKEN = re.compile(r"\w+|\S")
_MOST_TOKENS_A_GAP = 8


def grafted(blocks: Sequence[Block], reading: str) -> list[Block]:
    """A gap stays unless the reading agrees with the layer on both sides of it."""
    ours = [(place, token) for place, block in enumerate(blocks) for token in _TOKEN.finditer(block.content)]
    theirs = [*_TOKEN.finditer(reading)]
    edits = Levenshtein.opcodes([token[0] for _, token in ours], [token[0] for token in theirs])
    equal = [
        (0, 0, 0),
        *((e.src_start, e.dest_start, e.src_end - e.src_start) for e in edits if e.tag == "equal"),
    ]
    filled = [block.model_copy() for block in blocks]
    end, their_end = len(ours), len(theirs)
    for start, their_start, length in reversed(equal):  # backwards, so that the offsets hold
        gaps, words = ours[start + length : end], theirs[their_start + length : their_end]
        end, their_end = start, their_start
        is_gap = {token[0] for _, token in gaps} == {GAP} and gaps[0][0] == gaps[-1][0]
        if is_gap and 0 < len(words) <= _MOST_TOKENS_A_GAP * len(gaps):
            block = filled[gaps[0][0]]
            before, after = block.content[: gaps[0][1].start()], block.content[gaps[-1][1].end() :]
            block.content = before + " ".join(reading[words[0].start() : words[-1].end()].split()) + after
    return filled

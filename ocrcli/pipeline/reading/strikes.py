"""Carries the text layer's strikes over to a model's text, as a model reads struck-out words as live."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ocrcli.core.document import Block, Cell
from ocrcli.core.geometry import overlaps, union
from ocrcli.core.lines import Line, is_spaced
from ocrcli.core.runs import carried, runs_of, trimmed
from ocrcli.core.words import PLAIN, Style
from ocrcli.pipeline.checks.readings import Reading, letters_in
from ocrcli.pipeline.checks.reference_text import lines_under
from ocrcli.pipeline.reading.context import PageContext

UNMARKED_STRIKE = "text is struck out here, and may not be marked so"


def mark_strikes(context: PageContext, readings: Sequence[Reading]) -> None:
    """Strike the same words in each of a model's readings. Where they are not found, leave a doubt."""
    unmarked = {
        line: union(struck)
        for line in context.layer_lines
        if (struck := [word.box for word in line.words if word.style.struck])
    }
    from_model = [reading for reading in readings if reading.is_from_pixels]
    if not (unmarked and from_model):
        return
    for reading, lines in lines_under(from_model, context.layer_lines).items():
        if any(line in unmarked for line in lines) and _strike(reading.blocks, lines):
            for line in lines:
                unmarked.pop(line, None)
    from_layer = np.array([reading.box for reading in readings if not reading.is_from_pixels]).reshape(-1, 4)
    for box in unmarked.values():
        if not overlaps(from_layer, box).any():  # those have their strikes already
            context.doubt(UNMARKED_STRIKE, box)


def _strike(blocks: list[Block], lines: list[Line]) -> bool:
    """Strike in the blocks what is struck in the lines, and return True, if they have just those letters."""
    printed, styles = "", list[Style]()
    for line in lines:
        spaces = [True, *(is_spaced(*pair) for pair in pairwise(line.words))]
        for word, has_space in zip(line.words, spaces, strict=True):
            printed += " " * has_space + word.text
            styles += [PLAIN] * has_space + [Style(struck=word.style.struck)] * len(word.text)
    parts: list[Block | Cell] = []
    for block in blocks:
        parts += block.cells or ([] if block.type == "formula" else (block,))  # a formula shows no runs
    texts = [part.text if isinstance(part, Cell) else part.content for part in parts]
    found = carried(printed, styles, " ".join(texts))
    if _struck_letters(" ".join(texts), found) != _struck_letters(printed, styles):
        return False
    start = 0
    for part, text in zip(parts, texts, strict=True):
        part.runs, start = (
            runs_of(text, trimmed(text, found[start : start + len(text)])),
            start + len(text) + 1,
        )
    return True


def _struck_letters(text: str, styles: list[Style]) -> str:
    return letters_in("".join(sign for sign, style in zip(text, styles, strict=True) if style.struck))

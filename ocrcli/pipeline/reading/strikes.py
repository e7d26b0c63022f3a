"""Carries the text layer's strikes over to a model's text, as a model reads struck-out words as live."""

from collections.abc import Sequence
from itertools import pairwise

from ocrcli.core.document import Block, Cell
from ocrcli.core.geometry import union
from ocrcli.core.lines import Line, is_spaced
from ocrcli.core.runs import carried, runs_of, trimmed
from ocrcli.core.words import PLAIN, Style
from ocrcli.pipeline.checks.readings import Reading, letters_in
from ocrcli.pipeline.checks.reference_text import lines_under
from ocrcli.pipeline.reading.context import PageContext

UNMARKED_STRIKE = "text is struck out here, and may not be marked so"


def mark_strikes(context: PageContext, readings: Sequence[Reading]) -> None:
    """Strike the same words in each of a model's readings. Where they are not found, leave a doubt."""
    unmarked = {line: None for line in context.draft_lines if any(word.style.struck for word in line.words)}
    if not unmarked:
        return
    for reading, lines in lines_under(readings, context.draft_lines).items():
        own = [line for line in lines if line in unmarked]
        if own and (not reading.is_from_model or _strike(reading.blocks, lines)):
            for line in own:
                del unmarked[line]
    for line in unmarked:
        context.doubt(UNMARKED_STRIKE, union(word.box for word in line.words if word.style.struck))


def _strike(blocks: list[Block], lines: list[Line]) -> bool:
    """Strike in the blocks what is struck in the lines, and return True, if they have just those letters."""
    printed, styles = "", list[Style]()
    for line in lines:
        spaces = [True, *(is_spaced(*pair) for pair in pairwise(line.words))]
        for word, has_space in zip(line.words, spaces, strict=True):
            printed += " " * has_space + word.text
            styles += [PLAIN] * has_space + [Style(struck=word.style.struck)] * len(word.text)
    parts: list[Block | Cell] = [p for b in blocks if b.type != "formula" for p in b.cells or [b]]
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

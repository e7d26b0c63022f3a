"""Takes from a model's text only what a text layer lacks: the words in its gaps, and inline mathematics."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Indel

from ocrcli.core.document import REDACTED, Block, table_text
from ocrcli.core.text import UNSPACED, split_maths
from ocrcli.core.words import GAP
from ocrcli.pipeline.reading.formulas import agrees

_TOKEN = re.compile(rf"{UNSPACED}|(?:(?!{UNSPACED})\w)+|\S")
_SCRIPTS_ONLY = re.compile(r"\$\s*(?:[_^]\s*\{[^{}]*\}\s*)+\$")
_PROSE_WORD = re.compile(r"[^\W\d_]{3,}")
_MOST_TOKENS_A_GAP = 8  # a gap is one word, so a longer filling is likely to be invented


class _Token(NamedTuple):
    text: str
    source: int  # which of the texts it is in
    start: int
    end: int
    is_maths: bool = False


def fill_blocks(blocks: Sequence[Block], model_text: str) -> bool:
    """Apply `filled_texts` to the layer's blocks in place. Return whether all the mathematics was taken."""
    cells = [cell for block in blocks for cell in block.cells or ()]
    prose = [block.content for block in blocks if not block.cells]
    texts, took_all_maths = filled_texts([*(cell.text for cell in cells), *prose], model_text)
    filled = iter(texts)
    for cell in cells:
        cell.text = next(filled)
    for block in blocks:
        block.content = table_text(block.cells) if block.cells else next(filled)
    return took_all_maths


def filled_texts(texts: Sequence[str], model_text: str) -> tuple[list[str], bool]:
    """Return the layer's texts with the model's additions, and whether all of its mathematics was taken.

    The model's text replaces a stretch between words that both have, and only if it loses nothing of it.
    """
    filled, model_text, took_all_maths = [*texts], " ".join(model_text.split()), True
    ours = [token for source, text in enumerate(texts) for token in _tokens(text, source)]
    for old, new in reversed([*_differences(ours, [*_tokens(model_text, 0)])]):  # so that the offsets hold
        has_maths = any(token.is_maths and not _SCRIPTS_ONLY.fullmatch(token.text) for token in new)
        if old and new and (source := old[0].source) == old[-1].source:
            text, start, end = " ".join(filled[source].split()), old[0].start, old[-1].end
            addition = model_text[new[0].start : new[-1].end]
            if _may_replace(old, new, text[start:end], addition, has_maths):
                filled[source] = text[:start] + addition + text[end:]
                continue
        took_all_maths &= not has_maths
    return filled, took_all_maths


def _may_replace(old: list[_Token], new: list[_Token], was: str, addition: str, has_maths: bool) -> bool:
    if REDACTED in was or not agrees(was, addition):
        return False
    if gaps := was.count(GAP):
        return len(new) <= len(old) + (_MOST_TOKENS_A_GAP - 1) * gaps
    return has_maths and not any(_PROSE_WORD.fullmatch(t.text) and t.text not in was for t in new)


def _tokens(text: str, source: int) -> Iterator[_Token]:
    """Yield words, signs and whole stretches of mathematics. Offsets count each run of spaces as one."""
    start = 0
    for index, part in enumerate(split_maths(text)):
        if index % 2:
            part = f"${part}$"
            yield _Token(part, source, start, start + len(part), is_maths=True)
        else:
            for token in _TOKEN.finditer(part):
                yield _Token(token[0], source, start + token.start(), start + token.end())
        start += len(part)


def _differences(ours: list[_Token], theirs: list[_Token]) -> Iterator[tuple[list[_Token], list[_Token]]]:
    """Yield the stretches of each text that lie between the tokens that both have."""
    end = their_end = 0
    for match in Indel.opcodes([t.text for t in ours], [t.text for t in theirs]).as_matching_blocks():
        if match.a > end or match.b > their_end:
            yield ours[end : match.a], theirs[their_end : match.b]
        end, their_end = match.a + match.size, match.b + match.size

"""Signs that a model could not read a page, or a block, though it wrote something."""

from collections.abc import Sequence

from ocrcli.cards import Card
from ocrcli.checks.claims import Claim, letters_in
from ocrcli.checks.scripts import lacking_script, script_reason, with_script_hint
from ocrcli.ink.runs import Run, letters_of
from ocrcli.sources.base import Line

# Confidences. Granite-Docling's is over 0.95 on clean print, near 0.85 on a stained book, and under 0.75 on
# handwriting.
GUESS = 0.5
HOPELESS = 0.6
UNSURE = 0.8
_FEWEST_LETTERS = 3
_LETTERS_OF_A_TEXT = 150


def guessed_letters(claim: Claim) -> int:
    counts = [len(letters_in(block.content)) for block in claim.blocks if (block.confidence or 1) < GUESS]
    return sum(counts) if sum(counts) >= _FEWEST_LETTERS else 0


def illegible(claims: Sequence[Claim], lines: Sequence[Line], card: Card, below: float) -> str | None:
    """`lines` are the page's text layer, and `below` is the confidence that most of the text must reach."""
    read = [block for claim in claims for block in (*claim.blocks, *claim.labels) if block.source == "model"]
    for text in (
        " ".join(line.text for line in lines if line.sound),
        " ".join(block.content for block in read),
    ):
        if script := lacking_script(text, card):
            return script_reason(script, card)
    total = sum(len(letters_in(claim.text)) for claim in claims)
    unsure = sum(len(letters_in(block.content)) for block in read if (block.confidence or 1) < below)
    return with_script_hint("the model was unsure of the text", card) if unsure > 0.4 * total else None


def barely_read(claims: Sequence[Claim], writing: Sequence[Run], card: Card) -> str | None:
    """A tenth allows for Chinese, whose characters have the strokes of several letters."""
    written, ink = sum(len(letters_in(claim.text)) for claim in claims), letters_of(writing)
    is_little = ink > _LETTERS_OF_A_TEXT and written < 0.1 * ink
    return with_script_hint("the model read little of the writing", card) if is_little else None

"""Signs that a model could not read a page or a block: low confidence, a script that it lacks, no text."""

from collections.abc import Sequence

from ocrcli.catalog.cards import Card
from ocrcli.core.geometry import Size, area
from ocrcli.core.lines import Line
from ocrcli.pipeline.checks.readings import Reading, confidence_of, letters_in
from ocrcli.pipeline.checks.scripts import expected_letters, lacking_script, script_reason, with_script_hint
from ocrcli.sources.ink.runs import InkRun, letters_of

# Confidences. Granite-Docling's is over 0.95 on clean print, near 0.85 on a stained book, and under 0.75 on
# handwriting.
GUESS, HOPELESS, UNSURE = 0.5, 0.6, 0.8
_SHORTEST_GUESS = 3  # letters. Fewer are not worth a doubt
_MUCH_OF_A_PAGE = 0.4  # of its letters, or of its area
_LEAST_READ = 0.1  # of a page's writing
_FEWEST_TO_JUDGE = 150  # letters of writing


def guessed_letters(reading: Reading) -> int:
    """Return how many letters are in the blocks that the model guessed at."""
    count = sum(len(letters_in(block.content)) for block in reading.blocks if confidence_of(block) < GUESS)
    return count if count >= _SHORTEST_GUESS else 0


def illegible(readings: Sequence[Reading], layer: Sequence[Line], card: Card, least: float) -> str | None:
    """Return a reason if the model lacks the page's script, or its confidence is often under `least`."""
    unconfirmed = [reading for reading in readings if not reading.is_confirmed]
    read = [block for r in unconfirmed for block in (*r.blocks, *r.labels) if not block.is_from_words]
    for texts in ([line.text for line in layer if line.usable], [block.content for block in read]):
        if script := lacking_script(" ".join(texts), card):
            return script_reason(script, card)
    total = sum(len(letters_in(reading.text)) for reading in readings)
    unsure = sum(len(letters_in(block.content)) for block in read if confidence_of(block) < least)
    is_unsure = unsure > _MUCH_OF_A_PAGE * total
    return with_script_hint("the model was unsure of the text", card) if is_unsure else None


def barely_read(readings: Sequence[Reading], runs: Sequence[InkRun], card: Card) -> str | None:
    """Return a reason if the text accounts for very little of the page's writing."""
    written = sum(expected_letters(reading.text) for reading in readings)
    ink = letters_of(run for run in runs if run.is_writing)
    is_little = ink > _FEWEST_TO_JUDGE and written < _LEAST_READ * ink
    return with_script_hint("the model read little of the writing", card) if is_little else None


def nothing_read(readings: Sequence[Reading], page: Size, by_model: bool) -> str | None:
    """Return a reason if a page gave no blocks, or only large pictures. This needs no ink to be found."""
    if not readings:
        return "the model found nothing on this page" if by_model else "nothing was read on this page"
    pictured = sum(area(reading.box) for reading in readings if reading.is_picture)
    if pictured > _MUCH_OF_A_PAGE * page[0] * page[1] and not any(reading.text for reading in readings):
        return "most of the page was taken for a picture, so any text in it was not read"
    return None

"""Settles which way up a page is with no line reader, by which way the model reads a few of its lines.

The ink only says which ways are worth trying: faded capitals can look plainly upside down. One line cannot
say it either, as a fax's header or a stamp may stand the other way up from its page.
"""

from collections import Counter
from dataclasses import replace

from ocrcli.catalog.cards import Card
from ocrcli.pipeline.checks.legibility import HOPELESS
from ocrcli.pipeline.checks.readings import letters_in
from ocrcli.pipeline.checks.scripts import expected_letters, lacking_script
from ocrcli.pipeline.reading.context import PageContext
from ocrcli.pipeline.reading.queries import Response, Steps
from ocrcli.sources.ink.cutting import crop_of, lines_of
from ocrcli.sources.ink.orientation import Orientation
from ocrcli.sources.ink.runs import InkRun
from ocrcli.sources.ink.sheet import Sheet, oriented_sheet

# A few words are enough to judge by, so a sample and its replies are kept short.
_LONGEST_SAMPLE = 56  # heights of its letters
_MOST_TOKENS = 48
_ENOUGH_LETTERS = 15
_MOST_SAMPLES = 3
_PLAINLY_BETTER = 0.15  # confidence, by which a sample must read better one way than any other to count


def confirm_turn(context: PageContext) -> Steps[None]:
    """Turn the context's sheet as the model reads it, if its ink left the orientation in doubt."""
    sheet, guess = context.sheet, context.sheet.orientation.turn
    if context.scan or sheet.is_surely_upright or not (sheet.writing or guess):
        return
    turn = yield from _best_turn(context)
    if turn != guess:
        turned = oriented_sheet(sheet.image, Orientation((turn - guess) % 360))
        context.sheet = replace(turned, orientation=Orientation(turn, sheet.orientation.skew))
        context.draft_lines = context.reference_text = ()


def _best_turn(context: PageContext) -> Steps[int]:
    """Return the turn that the samples show to be needed. If they disagree, flag the page."""
    sheet, guess = context.sheet, context.sheet.orientation.turn
    samples, votes = _samples(sheet), Counter[int]()
    # One line suffices where the ink agrees with it, and the page is sideways or has no other.
    is_one_enough = guess != 180 or len(samples) == 1
    for sample in samples:
        if (vote := (yield from _legible_turn(context, sample))) is not None:
            votes[vote] += 1
            lead = 2 * votes[vote] - votes.total()
            if lead >= (1 if vote == 0 or (vote == guess and is_one_enough) else 2):
                return vote
        elif not (guess or votes):  # nothing speaks for a turn
            return 0
    is_sideways = guess % 180 and sheet.writing
    if is_sideways and all(value is None for own in context.responses for value in own.reply.logprobs):
        # A server may give no probabilities. The lines do run down the page, so it cannot stay as it came.
        context.doubt("the page was turned by the shapes of its letters alone, so it may be upside down")
        return guess
    if votes or is_sideways:  # shapes alone are no cause for doubt: upright Tamil can look upside down
        context.doubt("the page may be sideways or upside down, but that is not sure, so it was not turned")
    return 0


def _samples(sheet: Sheet) -> list[InkRun]:
    """Return the longest run in the middle, the top and the bottom third of the page's lines."""
    lines = lines_of(sheet.writing or sheet.runs)
    count = min(len(lines), _MOST_SAMPLES)
    parts = [lines[len(lines) * part // count : len(lines) * (part + 1) // count] for part in range(count)]
    longest = [max((run for line in part for run in line), key=lambda run: run.letters) for part in parts]
    return longest[1:2] + longest[:1] + longest[2:]


def _legible_turn(context: PageContext, sample: InkRun) -> Steps[int | None]:
    """Return the turn of the page at which the model reads a sample plainly best, if there is one."""
    sheet, guess = context.sheet, context.sheet.orientation.turn
    line, _ = crop_of(sheet.image, [sample], [run for run in sheet.writing if run is not sample])
    line = line.crop((0, 0, min(line.width, round(_LONGEST_SAMPLE * sample.height)), line.height))
    # Chinese and Japanese may be written down the page, so a sideways page is also tried as it came.
    may_be_vertical = "Han" in context.card.scripts or not context.card.scripts
    turns = sorted({guess, (guess + 180) % 360, *([0] if may_be_vertical else [])})
    crops = [Orientation((turn - guess) % 360).applied(line) for turn in turns]
    queries = [context.image_query(crop, sample.box, [sample], _MOST_TOKENS) for crop in crops]
    responses = yield from context.ask(queries)
    if error := next((response.reply.error for response in responses if response.reply.error), None):
        context.doubt(f"which way up the page is was not settled: {error}")
        return None
    # A model may take upside-down print for a script that it lacks, and be fairly sure of that.
    scores = [
        0 if turn and _is_foreign(response, context.card) else _legibility(response, sample.letters)
        for turn, response in zip(turns, responses, strict=True)
    ]
    *_, second, best = sorted(scores)
    return turns[scores.index(best)] if best >= max(HOPELESS, second + _PLAINLY_BETTER) else None


def _is_foreign(response: Response, card: Card) -> bool:
    return bool(lacking_script(" ".join(block.content for block in response.blocks()), card))


def _legibility(response: Response, letters: float) -> float:
    """Return the reply's confidence, scaled down if it has far fewer letters than the line."""
    read = [block for block in response.blocks() if letters_in(block.content)]
    if response.looped or not read:
        return 0.0
    written = sum(expected_letters(block.content) for block in read)
    return (read[0].confidence or 0) * min(written / (min(letters / 2, _ENOUGH_LETTERS) or 1), 1)

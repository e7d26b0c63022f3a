"""Settles which way up a page is, by which way the model reads a line of it with most confidence."""

from dataclasses import replace

from ocrcli.pipeline.checks.legibility import HOPELESS
from ocrcli.pipeline.checks.readings import letters_in
from ocrcli.pipeline.checks.scripts import expected_letters
from ocrcli.pipeline.reading.context import PageContext
from ocrcli.pipeline.reading.queries import Response, Steps
from ocrcli.sources.ink.cutting import crop_of
from ocrcli.sources.ink.orientation import Orientation
from ocrcli.sources.ink.runs import InkRun
from ocrcli.sources.ink.sheet import oriented_sheet

# A few words are enough to judge by, so the sample and its replies are kept short.
_LONGEST_SAMPLE = 56  # heights of its letters
_MOST_TOKENS = 48
_ENOUGH_LETTERS = 15
_PREFER_UNTURNED = 0.15  # confidence. The page stays as it came unless another way reads this much better


def confirm_turn(context: PageContext) -> Steps[None]:
    """Turn the context's sheet if its ink left the orientation in doubt, and the model finds it wrong."""
    sheet, guess = context.sheet, context.sheet.orientation.turn
    if sheet.is_surely_upright or not (sheet.writing or guess):
        return
    sample = max(sheet.writing or sheet.runs, key=lambda run: run.letters, default=None)
    turn = (yield from _best_turn(context, sample)) if sample else 0
    if turn != guess:
        turned = oriented_sheet(sheet.image, Orientation((turn - guess) % 360))
        context.sheet = replace(turned, orientation=Orientation(turn, sheet.orientation.skew))
        context.draft_lines = context.reference_text = ()


def _best_turn(context: PageContext, sample: InkRun) -> Steps[int]:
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
    scores = {
        turn: _legibility(response, sample.letters) + _PREFER_UNTURNED * (turn == 0)
        for turn, response in zip(turns, responses, strict=True)
    }
    if max(scores.values()) < HOPELESS:  # the model cannot read it any way up, so the ink decides
        return guess if guess % 180 and sheet.writing else 0
    return max(scores, key=scores.__getitem__)


def _legibility(response: Response, letters: float) -> float:
    """Return the reply's confidence, scaled down if it has far fewer letters than the line."""
    read = [block for block in response.blocks() if letters_in(block.content)]
    if response.looped or not read:
        return 0.0
    written = sum(expected_letters(block.content) for block in read)
    return (read[0].confidence or 0) * min(written / (min(letters / 2, _ENOUGH_LETTERS) or 1), 1)

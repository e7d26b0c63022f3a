"""Settles which way up a page is, by which way the model reads a line of it with most confidence."""

from dataclasses import replace
from functools import partial

from ocrcli.checks.claims import letters_in
from ocrcli.ink.cutting import crop_of
from ocrcli.ink.pose import Pose
from ocrcli.ink.sheet import posed_sheet
from ocrcli.reading.asking import Answer, Question, Steps
from ocrcli.reading.desk import Desk

_TOKENS = 48
_LONGEST_SAMPLE = 56  # in heights of its letters
# The page as it came is kept unless another way reads this much better.
_MARGIN = 0.15
_LEGIBLE = 0.6


def confirm_turn(desk: Desk) -> Steps[None]:
    sheet = desk.sheet
    guess = sheet.pose.turn
    if sheet.is_surely_upright or not (sheet.writing or guess):
        return
    sample = max(sheet.writing or sheet.runs, key=lambda run: run.letters, default=None)
    turn = 0
    if sample:
        line, _ = crop_of(sheet.image, [sample], [run for run in sheet.writing if run is not sample])
        line = line.crop((0, 0, min(line.width, round(_LONGEST_SAMPLE * sample.height)), line.height))
        # Chinese and Japanese may be written down the page, so a sideways page is also tried as it came.
        may_be_vertical = "Han" in desk.card.scripts or not desk.card.scripts
        turns = sorted({guess, (guess + 180) % 360, *([0] if may_be_vertical else [])})
        crops = [Pose((turn - guess) % 360).applied(line) for turn in turns]
        answers = yield from desk.ask(
            [
                Question(
                    partial(desk.show, crop, (0, 0, *crop.size), "text", [sample]),
                    sample.box,
                    [sample],
                    (),
                    _TOKENS,
                )
                for crop in crops
            ]
        )
        if error := next((answer.reply.error for answer in answers if answer.reply.error), None):
            desk.doubt(f"which way up the page is was not settled: {error}")
        scores = {
            turn: _legibility(answer, sample.letters) + _MARGIN * (turn == 0)
            for turn, answer in zip(turns, answers, strict=True)
        }
        turn = max(scores, key=scores.__getitem__)
        if scores[turn] < _LEGIBLE:  # the model cannot read it any way up, and has no say
            turn = guess if guess % 180 and sheet.writing else 0
    if turn != guess:
        turned = posed_sheet(sheet.image, Pose((turn - guess) % 360))
        desk.sheet = replace(turned, pose=Pose(turn, sheet.pose.skew))
        desk.lines = desk.witness = ()


def _legibility(answer: Answer, letters: float) -> float:
    """Its confidence, less if it wrote far less than the line holds."""
    read = [block for block in answer.blocks() if letters_in(block.content)]
    if answer.looped or not read:
        return 0.0
    written = sum(len(letters_in(block.content)) for block in read)
    return (read[0].confidence or 0) * min(written / (0.5 * min(letters, 30) or 1), 1)

"""What the steps of one page's reading share: the sheet, other readings of it, and the answers so far."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from PIL import Image

from ocrcli.cards import Card
from ocrcli.checks.loops import LOOPED
from ocrcli.document import Box, Doubt, Page
from ocrcli.geometry import share_inside
from ocrcli.ink.cutting import box_of, crop_of
from ocrcli.ink.runs import Run, typical_height
from ocrcli.ink.sheet import Sheet
from ocrcli.options import Options
from ocrcli.reading.asking import Answer, Question, Steps
from ocrcli.showing import Showing, show_crop
from ocrcli.sources.base import Line


@dataclass
class Desk:
    """All boxes here are in the sheet's pixels."""

    sheet: Sheet
    card: Card
    options: Options
    lines: Sequence[Line]  # to draft from
    witness: Sequence[Line]  # those that are worth comparing with
    answers: list[Answer] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)  # that no second reading would remove
    has_failed: bool = False  # a part of its first reading got no reply

    @property
    def frame(self) -> Page:
        """For asking what lies in the margins."""
        return Page(number=0, width=self.sheet.image.width, height=self.sheet.image.height)

    def ask(self, questions: Sequence[Question]) -> Steps[list[Answer]]:
        answers = yield questions
        self.answers += answers
        for answer in answers:
            if answer.reply.warning:
                self.doubt(answer.reply.warning, answer.box)
        return answers

    def doubt(self, reason: str, box: Box | None = None) -> None:
        self.doubts.append(Doubt(reason=reason, bbox=box))

    def runs_in(self, box: Box) -> list[Run]:
        return [run for run in self.sheet.runs if share_inside(run.box, box) > 0.3]

    def lines_in(self, box: Box) -> list[Line]:
        return [line for line in self.lines if share_inside(line.box, box) > 0.3]

    def show(self, crop: Image.Image, frame: Box, task: str, runs: Sequence[Run], zoom: float = 1) -> Showing:
        """`runs` are the ink of the crop, and `zoom` asks for type larger than usual."""
        writing = [run for run in runs if run.is_writing]
        height = typical_height(writing) / zoom if writing else None
        task = task if task in self.card.prompts else "text"
        return show_crop(self.card, crop, frame, task, self.options.resolution, height)

    def about_runs(self, runs: Sequence[Run], task: str, zoom: float) -> Question:
        box, own = box_of(runs), set(runs)
        others = [run for run in self.sheet.writing if run not in own]
        return Question(
            lambda: self.show(*crop_of(self.sheet.image, runs, others), task, runs, zoom),
            box,
            runs,
            self.lines_in(box),
        )

    def trouble(self, answer: Answer) -> str | None:
        """What the reply itself shows to be wrong with it."""
        reply = answer.reply
        if reply.error:
            return f"there is no reply: {reply.error}"
        if answer.looped:
            return LOOPED
        if not reply.stopped:
            remedy = (
                "raise --max-tokens" if self.met_limit(answer) else "the model may have been repeating itself"
            )
            return (
                f"the reply was cut off at the token limit of {reply.tokens}, "
                f"so text may be missing; {remedy}"
            )
        if reply.overruled:
            return (
                f"the rule against loops changed {reply.overruled} token(s) of the reply, "
                "so a passage that repeats may be wrong"
            )
        return None

    def met_limit(self, answer: Answer) -> bool:
        """The user's own, which is there to bound the wait."""
        return not answer.reply.stopped and answer.reply.tokens == self.options.max_tokens

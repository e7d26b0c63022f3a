"""Lets a page's reading be written as plain steps, while its requests share a reader with other pages'.

The steps are a generator. It yields questions, and is sent their answers once all have come.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from ocrcli.cards import EXTRACT
from ocrcli.checks.loops import is_loop
from ocrcli.document import Block, Box
from ocrcli.geometry import moved
from ocrcli.ink.runs import Run
from ocrcli.options import Options
from ocrcli.readers.base import Reply, Request
from ocrcli.showing import Showing, View
from ocrcli.sources.base import Line, passages


@dataclass(frozen=True)
class Question:
    show: Callable[[], Showing]  # called when the reader has room, so that few crops exist at once
    box: Box | None  # in the sheet's pixels; None for all of it
    runs: Sequence[Run]  # the ink in it, which bounds the reply
    lines: Sequence[Line] = ()  # to draft from
    max_tokens: int | None = None


@dataclass(frozen=True)
class Answer:
    box: Box | None
    view: View
    reply: Reply
    looped: bool

    def blocks(self) -> list[Block]:
        """With boxes in the sheet's pixels."""
        blocks = self.view.blocks(self.reply)
        for block in blocks:
            block.bbox = moved(block.bbox, *self.view.frame[:2])
        return blocks


_Result = TypeVar("_Result")
Steps = Generator[Sequence[Question], list[Answer], _Result]


class Dialogue:
    def __init__(
        self,
        steps: Steps[None],
        options: Options,
        send: Callable[[Iterator[Request]], None],
        on_progress: Callable[[float, int], None],
    ) -> None:
        self._steps = steps
        self._options = options
        self._send = send
        self._on_progress = on_progress
        self._answers: dict[int, Answer] = {}
        self._progress: list[tuple[float, int]] = []  # of each open question
        self._earlier_tokens = 0

    def start(self) -> None:
        self._go_on(None)

    def _go_on(self, answers: list[Answer] | None) -> None:
        try:
            questions = next(self._steps) if answers is None else self._steps.send(answers)
            while not questions:
                questions = self._steps.send([])
        except StopIteration:
            return
        self._earlier_tokens += sum(tokens for _, tokens in self._progress)
        self._answers, self._progress = {}, [(0.0, 0)] * len(questions)
        self._send(self._request(place, question) for place, question in enumerate(questions))

    def _request(self, place: int, question: Question) -> Request:
        image, settings, view = question.show()
        # The values that a model reads off a chart are not ink, nor are a template's names.
        is_guarded = not self._options.no_repair and view.task not in ("chart", EXTRACT)
        loops = partial(is_loop, view=view, runs=question.runs) if is_guarded else None
        ends = [end for end in (view.has_ended, loops) if end]
        limits = [limit for limit in (question.max_tokens, self._options.max_tokens) if limit]

        def take(reply: Reply) -> None:
            # A loop in our own padding comes after all that was on the page.
            in_padding = view.has_ended and view.has_ended(reply.text)
            looped = bool(loops and not in_padding and loops(reply.text))
            self._answers[place] = Answer(question.box, view, reply, looped)
            if len(self._answers) == len(self._progress):
                self._go_on([answer for _, answer in sorted(self._answers.items())])

        return Request(
            image,
            view.card.prompt(view.task) + (self._options.template or "") * (view.task == EXTRACT),
            settings,
            min(limits, default=view.card.max_tokens),
            partial(self._advance, place),
            take,
            (lambda text: any(end(text) for end in ends)) if ends else None,
            passages(question.lines),
        )

    def _advance(self, place: int, seen: float, tokens: int) -> None:
        self._progress[place] = (seen, tokens)
        seen_all, tokens_all = map(sum, zip(*self._progress, strict=True))
        self._on_progress(seen_all / len(self._progress), self._earlier_tokens + int(tokens_all))

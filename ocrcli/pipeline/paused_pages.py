"""Runs the steps of pages, each up to its next need of a model. What goes in and out can be pickled."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any

from ocrcli.catalog.cards import Card
from ocrcli.core.document import Stats
from ocrcli.core.errors import OcrError, describe_bug
from ocrcli.core.options import Options
from ocrcli.pipeline.analysis import PageAnalysis
from ocrcli.pipeline.drawing import DrawnPage
from ocrcli.pipeline.reading.page import PageReading
from ocrcli.pipeline.reading.queries import LayoutQuery, Query, Response, request_for
from ocrcli.pipeline.tasks import PageResult, PageTask
from ocrcli.readers.base import Request

_MOST_PIXELS = 4_000_000  # of the images made at a time. All of a page's padded crops can take 200 MB


@dataclass(frozen=True)
class Requests:
    """The next few requests of a round, which is all that a page asks before it needs the replies."""

    requests: list[Request]
    in_round: int


Pause = Requests | LayoutQuery | PageResult
_Run = Generator[Pause, Any, None]


class PausedPages:
    def __init__(self, card: Card) -> None:
        self._card = card
        self._runs: dict[PageTask, _Run] = {}

    def start(self, task: PageTask, drawn: DrawnPage) -> Pause:
        self._runs[task] = _run(task, drawn.analysis(), self._card)
        return self.resume(task, None)

    def resume(self, task: PageTask, answers: list[Any] | None) -> Pause:
        """Go on with the detections, with all the replies of a round, or with None for its next requests."""
        run = self._runs.pop(task)
        try:
            pause = run.send(answers)
        except Exception as error:
            if isinstance(error, OcrError) or task.options.verbose:
                raise
            # A bug that one odd page brings out must not end a batch.
            return PageResult.failure(task.number, describe_bug(error))
        if not isinstance(pause, PageResult):
            self._runs[task] = run
        return pause

    def end(self, conversion: int) -> None:
        self._runs = {task: run for task, run in self._runs.items() if task.conversion != conversion}


def _run(task: PageTask, analysis: PageAnalysis, card: Card) -> _Run:
    reading = PageReading(task.number, analysis, card, task.options)
    steps = reading.steps()
    asked = next(steps, None)
    while asked:
        answers = (yield asked) if isinstance(asked, LayoutQuery) else (yield from _ask(asked, task.options))
        try:
            asked = steps.send(answers)
        except StopIteration:
            break
    yield _result(reading, analysis)


def _ask(queries: Sequence[Query], options: Options) -> Generator[Requests, Any, list[Response]]:
    unmade = deque(queries)
    responders: list[Callable[..., Response]] = []

    def next_few() -> Requests:
        requests, pixels = [], 0
        while unmade and pixels < _MOST_PIXELS:
            request, responder = request_for(unmade.popleft(), options)
            requests.append(request)
            responders.append(responder)
            pixels += request.image.width * request.image.height
        return Requests(requests, len(queries))

    while unmade:
        replies = yield next_few()
    return [respond(reply) for respond, reply in zip(responders, replies, strict=True)]


def _result(reading: PageReading, analysis: PageAnalysis) -> PageResult:
    replies = reading.replies
    stats = Stats(
        generated_tokens=sum(reply.tokens for reply in replies),
        decode_steps=sum(reply.steps for reply in replies),
        drafted_tokens=sum(reply.drafted for reply in replies),
        accepted_tokens=sum(reply.accepted for reply in replies),
    )
    has_failure = reading.page.status == "failed" or analysis.layer_failed or any(r.error for r in replies)
    return PageResult(
        page=reading.page, stats=stats, is_final=not has_failure, lacked_lines=analysis.wants_lines
    )

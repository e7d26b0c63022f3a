"""Lets a page's reading be written as plain steps, while its requests share a reader with other pages'.

The steps are a generator. It yields queries, and is sent their responses once all have come.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from ocrcli.catalog.cards import EXTRACT
from ocrcli.core.document import Block
from ocrcli.core.geometry import Box, moved
from ocrcli.core.lines import Line, paragraph_texts
from ocrcli.core.options import Options
from ocrcli.pipeline.checks.loops import before_loop, is_loop
from ocrcli.readers.base import Reply, Request
from ocrcli.readers.model_input import ModelInput, ReplyParser
from ocrcli.sources.ink.runs import InkRun


@dataclass(frozen=True, eq=False)
class Query:
    """A part of a page for the model to read. It becomes a `Request` when the reader has room."""

    show: Callable[[], ModelInput]  # makes its image. That is put off so that few crops exist at once
    task: str
    box: Box | None  # in the sheet's pixels; None for all of it
    runs: Sequence[InkRun]  # the ink in it, which bounds the reply
    draft_lines: Sequence[Line] = ()
    max_tokens: int | None = None


@dataclass(frozen=True)
class Response:
    """The model's reply to a query, with what is needed to judge it and to place it on the page."""

    query: Query
    parser: ReplyParser
    reply: Reply
    looped: bool
    met_user_limit: bool  # --max-tokens cut it off

    def blocks(self) -> list[Block]:
        """Return the reply's blocks, with boxes in the sheet's pixels, and without a loop's copies."""
        blocks = self.parser.blocks(self.reply)
        for block in blocks:
            block.bbox = moved(block.bbox, *self.parser.box[:2])
        return before_loop(blocks) if self.looped else blocks

    @property
    def is_final(self) -> bool:
        """Whether asking again is ruled out: the reader failed, or the user has bounded the wait."""
        return bool(self.reply.error) or self.met_user_limit

    @property
    def problem(self) -> str | None:
        """What the reply itself shows to be wrong with it."""
        if self.reply.error:
            return f"there is no reply: {self.reply.error}"
        if self.looped:
            return "the model began to repeat itself and was stopped"
        if not self.reply.stopped:
            hint = "raise --max-tokens" if self.met_user_limit else "the model may have been repeating itself"
            limit = self.reply.tokens
            return f"the reply was cut off at the token limit of {limit}, so text may be missing; {hint}"
        if self.reply.overruled:
            return (
                f"the rule against loops changed {self.reply.overruled} token(s) of the reply, "
                "so a passage that repeats may be wrong"
            )
        return None


_Result = TypeVar("_Result")
Steps = Generator[Sequence[Query], list[Response], _Result]


class StepRunner:
    """Runs a page's steps: sends each round of queries as requests, and resumes once all are answered."""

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
        self._queries: Sequence[Query] = ()  # of this round
        self._responses: dict[Query, Response] = {}
        self._seen: dict[Query, float] = {}  # the share of each image of this round
        self._tokens: dict[Query, int] = {}  # written in any round

    def start(self) -> None:
        if queries := next(self._steps, None):
            self._send_round(queries)

    def _send_round(self, queries: Sequence[Query]) -> None:
        self._queries, self._responses, self._seen = queries, {}, {}
        self._send(map(self._request, queries))

    def _take(self, response: Response) -> None:
        self._responses[response.query] = response
        if len(self._responses) == len(self._queries):
            with suppress(StopIteration):
                self._send_round(self._steps.send([self._responses[query] for query in self._queries]))

    def _request(self, query: Query) -> Request:
        image, settings, parser = query.show()
        # The values that a model reads off a chart are not ink, nor are a template's names.
        is_guarded = not self._options.no_repair and parser.task not in ("chart", EXTRACT)
        loops = partial(is_loop, parser=parser, runs=query.runs) if is_guarded else None
        ends = [end for end in (parser.has_ended, loops) if end]
        limits = [limit for limit in (query.max_tokens, self._options.max_tokens) if limit]

        def on_reply(reply: Reply) -> None:
            # A loop in our own padding comes after all that was on the page.
            in_padding = parser.has_ended and parser.has_ended(reply.text)
            looped = bool(loops and not in_padding and loops(reply.text))
            met_user_limit = not reply.stopped and reply.tokens == self._options.max_tokens
            self._take(Response(query, parser, reply, looped, met_user_limit))

        return Request(
            image,
            parser.card.prompt(parser.task) + (self._options.template or "") * (parser.task == EXTRACT),
            settings,
            min(limits, default=parser.card.max_tokens),
            partial(self._report_progress, query),
            on_reply,
            (lambda text: any(end(text) for end in ends)) if ends else None,
            paragraph_texts(query.draft_lines),
        )

    def _report_progress(self, query: Query, seen: float, tokens: int) -> None:
        self._seen[query], self._tokens[query] = seen, tokens
        self._on_progress(sum(self._seen.values()) / len(self._queries), sum(self._tokens.values()))

"""Lets a page's reading be written as plain steps, while its requests share a reader with other pages'.

The steps are a generator. It yields queries and is sent their responses once all have come, or it yields
a LayoutQuery and is sent the layout model's detections.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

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


@dataclass(frozen=True)
class LayoutQuery:
    """Pictures in which the layout model is to find regions."""

    inputs: list[np.ndarray]  # from `layout_input`


_Result = TypeVar("_Result")
Steps = Generator[Sequence[Query] | LayoutQuery, list[Any], _Result]


def request_for(query: Query, options: Options) -> tuple[Request, Callable[[Reply], Response]]:
    """Return a query's request, which can be pickled, and the function that makes a response of its reply."""
    image, settings, parser = query.show()
    # The values that a model reads off a chart are not ink, nor are a template's names.
    is_guarded = not options.no_repair and parser.task not in ("chart", EXTRACT)

    def response(reply: Reply) -> Response:
        # A loop in our own padding comes after all that was on the page.
        looped = (
            is_guarded and not parser.is_in_padding(reply.text) and is_loop(reply.text, parser, query.runs)
        )
        met_user_limit = not reply.stopped and reply.tokens == options.max_tokens
        return Response(query, parser, reply, looped, met_user_limit)

    request = Request(
        image,
        parser.card.prompt(parser.task) + (options.template or "") * (parser.task == EXTRACT),
        settings,
        min(filter(None, (query.max_tokens, options.max_tokens)), default=parser.card.max_tokens),
        has_ended=partial(_ends_or_loops, parser, query.runs) if is_guarded else parser.has_ended,
        draft_text=paragraph_texts(query.draft_lines),
    )
    return request, response


def _ends_or_loops(parser: ReplyParser, runs: Sequence[InkRun], text: str) -> bool:
    return parser.is_in_padding(text) or is_loop(text, parser, runs)

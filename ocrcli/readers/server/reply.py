"""Collects a server's streamed chunks into a Reply. What the server does not tell is left unknown."""

import math
import re
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import replace
from statistics import fmean
from typing import Any

from ocrcli.catalog.cards import Card
from ocrcli.readers.base import END_CHECK_INTERVAL, Reply, Request
from ocrcli.readers.server.api import LLAMA_CPP, SGLANG, VLLM, Choice, ServerError, Token, TokensStripped
from ocrcli.readers.server.client import Server

_TIE = 1e-3  # log-probabilities closer than this may differ by rounding alone

StopCheck = Callable[[Reply], bool]  # is given the reply so far every few tokens, and says whether to stop


class ReplyStream:
    """One try at a reply, to an image that was sent at `scale` times its size."""

    def __init__(self, server: Server, card: Card, request: Request, scale: float) -> None:
        self._server, self._engine = server, server.model.engine
        self._card, self._request, self._scale = card, request, scale
        self._pieces: list[str] = []
        self._logprobs: list[float | None] = []
        self._ids: list[int] = []
        self._pending: list[Token] = []  # whose text has not come yet, such as half of a character
        self._own_count = 0  # of tokens. A chunk that lists none counts as one
        self._server_count = 0
        self._overruled = 0
        self._began_blank = False
        self._finish_reason: str | None = None

    async def read(self, body: dict[str, Any], should_stop: StopCheck) -> Reply:
        """Send the body and return the reply. A token limit that the body leaves out is applied here."""
        own_limit = math.inf if "max_tokens" in body else self._request.max_tokens or math.inf
        next_check = END_CHECK_INTERVAL
        try:
            async with aclosing(self._server.stream(body)) as chunks:
                async for chunk in chunks:
                    for choice in chunk.choices or ():
                        self._add(choice)
                    self._server_count = chunk.token_count or self._server_count
                    if self._finish_reason or self._count < min(next_check, own_limit):
                        continue
                    next_check = self._count + END_CHECK_INTERVAL
                    reply = self._reply()
                    if (stopped := should_stop(reply)) or self._count >= own_limit:
                        return replace(reply, stopped=stopped)
        except ServerError:
            if not self._finish_reason:  # after it, only the count of tokens is lost
                raise
        return self._finished_reply(body.get("max_tokens"))

    @property
    def _count(self) -> int:
        return self._server_count or self._own_count

    @property
    def _ids_are_missing(self) -> bool:
        # After the first token, llama-server skips any that adds no text, such as the stop token.
        return self._count - len(self._ids) > (self._finish_reason == "stop")

    def _add(self, choice: Choice) -> None:
        tokens = choice.tokens or []
        ids = choice.token_ids or choice.fastdeploy_ids or [t.id for t in tokens if t.id is not None]
        if tokens and not self._ids:
            self._began_blank = tokens[0].token == ""
        self._ids += ids
        self._own_count += len(ids) or len(tokens) or bool(choice.text)
        self._finish_reason = choice.finish_reason or self._finish_reason
        if self._card.serving.repeat_rule:
            self._overruled += sum(map(_was_overruled, tokens))
        self._pending += tokens
        if not choice.text:
            return
        tokens, self._pending = self._pending, []
        pieces = [token.token or "" for token in tokens]
        if "".join(pieces) == choice.text:
            self._pieces += pieces
            self._logprobs += [token.logprob for token in tokens]
        else:
            known = [token.logprob for token in tokens if token.logprob is not None]
            self._pieces.append(choice.text)
            self._logprobs.append(fmean(known) if known else None)

    def _reply(self) -> Reply:
        """Return the reply so far. Without its special tokens a table's cells run together, so that fails."""
        if self._is_stripped():
            raise TokensStripped(self._engine)
        warning = (
            f"the server refused the image as too large, and read it at {self._scale:.0%} of its size, "
            "so small type may be wrong"
        )
        return Reply(
            [] if self._ids_are_missing else list(self._ids),
            list(self._pieces),
            list(self._logprobs),
            overruled=self._overruled,
            counted=self._count,
            warning=warning if self._scale < 1 else None,
        )

    def _finished_reply(self, max_tokens: int | None) -> Reply:
        reason = self._finish_reason
        if reason is None:
            raise ServerError("broke off its reply")
        if reason not in ("stop", "length", "repetition"):
            raise ServerError(f"gave up on its reply (finish_reason {reason!r:.40})")
        reply = self._reply()
        if reason == "length" and max_tokens and not self._server_count:
            return replace(reply, counted=max_tokens)
        if reason != "stop":
            return reply
        # A server that keeps special tokens may keep the stop token too.
        stop = next(filter(reply.text.endswith, self._card.serving.stop_tokens), "")
        pieces = _without_last(reply.pieces, len(stop))
        return replace(reply, pieces=pieces, logprobs=reply.logprobs[: len(pieces)], stopped=True)

    def _is_stripped(self) -> bool:
        """Return whether the reply so far shows that the server leaves out special tokens."""
        if self._engine in (VLLM, SGLANG):  # they do as the request says
            return False
        if self._engine == LLAMA_CPP and self._ids:
            if self._began_blank and len(self._ids) > 1:  # alone, it would be the stop token
                return True
            if not self._ids_are_missing:
                return False
        serving, text = self._card.serving, "".join(self._pieces)
        if not serving.special_tokens or re.search(serving.special_tokens, text):
            return False
        signs = serving.if_stripped | (serving.if_stripped_at_end if self._finish_reason == "stop" else {})
        tasks = [task for task, prompt in self._card.prompts.items() if prompt == self._request.instruction]
        return any(re.search(signs[task], text) for task in tasks if task in signs)


def _was_overruled(token: Token) -> bool:
    """Return whether the server's rule against loops barred a likelier token, as nothing else would."""
    best, own = token.best_logprob, token.logprob
    return best is not None and own is not None and best > own + _TIE


def _without_last(pieces: list[str], characters: int) -> list[str]:
    pieces = list(pieces)
    while characters > 0:
        last = pieces.pop()
        if len(last) > characters:
            pieces.append(last[:-characters])
        characters -= len(last)
    return pieces

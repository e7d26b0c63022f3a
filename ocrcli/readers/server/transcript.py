"""A stream's chunks to a Reply. What the server does not tell is left unknown."""

import re
from dataclasses import replace
from statistics import fmean

from ocrcli.cards import Card
from ocrcli.readers.base import Reply
from ocrcli.readers.server.failures import Failure
from ocrcli.readers.server.server import LLAMA_CPP, SGLANG, VLLM
from ocrcli.readers.server.wire import Choice, Chunk, Token

_CUT_OFF = ("length", "repetition")
_TIE = 1e-3  # of log-probabilities


class Transcript:
    def __init__(self, card: Card, instruction: str, engine: str) -> None:
        self._serving = card.serving
        self._engine = engine
        self._if_stripped = [
            sign for task, sign in card.serving.if_stripped.items() if card.prompts[task] == instruction
        ]
        self._pieces: list[str] = []
        self._logprobs: list[float | None] = []
        self._ids: list[int] = []
        self._unspelt: list[Token] = []  # whose text has not come yet, such as half of a character
        self._tokens = 0
        self._usage: int | None = None
        self._overruled = 0
        self._began_blank = False
        self.finish_reason: str | None = None

    @property
    def tokens(self) -> int:
        """Where the server gives neither a count nor the tokens, a chunk counts as one."""
        return self._usage or self._tokens

    def add(self, chunk: Chunk) -> None:
        for choice in chunk.choices or ():
            self._add_choice(choice)
        if chunk.usage:
            self._usage = chunk.usage.completion_tokens

    def so_far(self) -> Reply:
        return Reply(
            [] if self._has_gaps() else list(self._ids),
            list(self._pieces),
            list(self._logprobs),
            overruled=self._overruled,
            counted=self.tokens,
        )

    def whole(self, max_tokens: int | None) -> Reply:
        if self.finish_reason is None:
            raise Failure("broke off its reply")
        reply = self.so_far()
        if self.finish_reason in _CUT_OFF:
            is_uncounted = self.finish_reason == "length" and not self._usage
            return replace(reply, counted=max_tokens) if is_uncounted and max_tokens else reply
        if self.finish_reason != "stop":
            raise Failure(f"gave up on its reply (finish_reason {self.finish_reason[:40]!r})")
        # A server that keeps special tokens may keep this one too.
        stop = next(filter(reply.text.endswith, self._serving.stop_tokens), "")
        pieces = _without_last(reply.pieces, len(stop))
        return replace(reply, pieces=pieces, logprobs=reply.logprobs[: len(pieces)], stopped=True)

    def lacks_special_tokens(self) -> bool:
        if self._engine in (VLLM, SGLANG):  # they do as the request says
            return False
        if self._engine == LLAMA_CPP and self._ids:
            if self._began_blank and len(self._ids) > 1:  # alone, it would be the stop token
                return True
            if not self._has_gaps():
                return False
        return any(re.match(sign, "".join(self._pieces)) for sign in self._if_stripped)

    def _has_gaps(self) -> bool:
        """After the first, llama-server skips any token that adds no text, such as the stop token."""
        return self.tokens - len(self._ids) > (self.finish_reason == "stop")

    def _add_choice(self, choice: Choice) -> None:
        text = choice.delta.content or ""
        tokens = (choice.logprobs and choice.logprobs.content) or []
        ids = choice.token_ids or choice.delta.completion_token_ids
        ids = ids or [token.id for token in tokens if token.id is not None]
        if tokens and not self._ids:
            self._began_blank = tokens[0].token == ""
        self._ids += ids
        self._tokens += len(ids) or len(tokens) or bool(text)
        self.finish_reason = choice.finish_reason or self.finish_reason
        if self._serving.repeat_rule:
            self._overruled += sum(map(_was_not_first_choice, tokens))
        self._unspelt += tokens
        if text:
            self._spell(text)

    def _spell(self, text: str) -> None:
        tokens, self._unspelt = self._unspelt, []
        if "".join(token.token or "" for token in tokens) == text:
            self._pieces += [token.token or "" for token in tokens]
            self._logprobs += [token.logprob for token in tokens]
        else:
            known = [token.logprob for token in tokens if token.logprob is not None]
            self._pieces.append(text)
            self._logprobs.append(fmean(known) if known else None)


def _was_not_first_choice(token: Token) -> bool:
    """Decoding is greedy, so only the server's rule against loops can have made it so."""
    best = token.top_logprobs[0].logprob if token.top_logprobs else None
    return best is not None and token.logprob is not None and best > token.logprob + _TIE


def _without_last(pieces: list[str], characters: int) -> list[str]:
    pieces = list(pieces)
    while characters > 0:
        last = pieces.pop()
        if len(last) > characters:
            pieces.append(last[:-characters])
        characters -= len(last)
    return pieces

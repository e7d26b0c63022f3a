"""What every reader takes and gives: a Request, a Reply, and the Reader protocol."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any, Protocol

from PIL.Image import Image

END_CHECK_INTERVAL = 16  # tokens between calls of `has_ended`, which parses the whole reply


@dataclass(frozen=True)
class Reply:
    """What a model wrote. A server may leave out ids or probabilities, or join tokens into one piece."""

    token_ids: list[int] = field(default_factory=list)  # with the stop token, if it was reached
    pieces: list[str] = field(default_factory=list)  # the text of each token but the stop token
    logprobs: Sequence[float | None] = ()  # of each piece
    steps: int = 0
    stopped: bool = False  # the model or `has_ended` ended it, not the token limit
    error: str | None = None
    overruled: int = 0  # tokens that the model wanted and its rule against loops barred
    drafted: int = 0
    accepted: int = 0  # of the drafted tokens
    counted: int = 0  # tokens, where their ids may be unknown
    warning: str | None = None  # why it may be worse than the model's best

    @property
    def tokens(self) -> int:
        return self.counted or len(self.token_ids)

    @cached_property
    def text(self) -> str:
        return "".join(self.pieces)

    @cached_property
    def _ends(self) -> list[int]:
        return list(accumulate(map(len, self.pieces)))

    def confidence(self, start: int, end: int) -> float | None:
        """Return the geometric mean probability of the tokens that spell `text[start:end]`."""
        known = self._logprobs_of(start, end)
        return round(math.exp(sum(known) / len(known)), 4) if known else None

    def least_probability(self, start: int, end: int) -> float:
        """Return that of the least likely token in `text[start:end]`, or 1 if none is known."""
        return math.exp(min(self._logprobs_of(start, end), default=0))

    def _logprobs_of(self, start: int, end: int) -> list[float]:
        if start >= end:
            return []
        logprobs = self.logprobs[bisect_left(self._ends, start + 1) : bisect_right(self._ends, end - 1) + 1]
        return [logprob for logprob in logprobs if logprob is not None]


OnReply = Callable[[Reply], None]


def _ignore(*_: object) -> None:
    pass


@dataclass(frozen=True)
class Request:
    image: Image
    instruction: str
    image_settings: Mapping[str, Any]  # from the card
    max_tokens: int | None  # None allows what is left of the model's context
    on_progress: Callable[[float, int], None] = _ignore  # the share of the image seen, and the tokens written
    on_reply: OnReply = _ignore
    # Given the text so far every few tokens. If it says yes, the reply ends there.
    has_ended: Callable[[str], bool] | None = None
    # The paragraphs of another reading of the image, to draft from. They change the speed, never the reply.
    draft_text: tuple[str, ...] = ()

    def is_among(self, callbacks: Collection[OnReply] | None) -> bool:
        """Return whether `Reader.cancel` means this request by these callbacks."""
        return callbacks is None or self.on_reply in callbacks


def stop_check(request: Request, decode: Callable[[list[int]], str]) -> Callable[[list[int]], bool] | None:
    """Return the request's `has_ended` as a function of token ids, cheap enough to call after each."""
    if not (has_ended := request.has_ended):
        return None
    return lambda token_ids: len(token_ids) % END_CHECK_INTERVAL == 0 and has_ended(decode(token_ids))


class Reader(Protocol):
    """Takes requests at any time, and answers them in the order in which they end."""

    description: str
    capacity: int  # more requests than this in flight would only wait

    @property
    def in_flight(self) -> int: ...

    def submit(self, request: Request) -> None: ...

    def step(self) -> None:
        """Do a little work, and call back for each request that it ends."""

    def cancel(self, callbacks: Collection[OnReply] | None = None) -> None:
        """Forget the requests whose `on_reply` is one of these, or else all that are in flight."""

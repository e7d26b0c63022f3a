"""A page's requests on their way through the reader, and their replies on the way back."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ocrcli.pipeline.paused_pages import Requests
from ocrcli.readers.base import OnReply, Reply, Request

_PROGRESS_SECONDS = 0.1  # between two reports of a page's tokens, which each of its crops would make


class Rounds:
    """Collects the replies to each round of one page's requests, and reports the page's progress."""

    def __init__(
        self, on_replies: Callable[[list[Reply]], None], on_progress: Callable[[float, int], None]
    ) -> None:
        self.unsent: deque[Request] = deque()
        self.unanswered: dict[int, OnReply] = {}  # the callbacks by which the reader knows those requests
        self._on_replies = on_replies
        self._on_progress = on_progress
        self._size = 0  # of this round
        self._replies: dict[int, Reply] = {}
        self._progress: list[tuple[float, int]] = []  # of each request that has been made for it
        self._earlier_tokens = 0
        self._report_at = 0.0

    @property
    def has_unmade(self) -> bool:
        """Whether this round has requests that are still to be made."""
        return len(self._progress) < self._size

    def add(self, made: Requests) -> None:
        self._size = made.in_round
        for request in made.requests:
            index = len(self._progress)
            self._progress.append((0.0, 0))
            on_progress, on_reply = partial(self._advance, index), partial(self._take, index)
            self.unsent.append(replace(request, on_progress=on_progress, on_reply=on_reply))
            self.unanswered[index] = on_reply

    def _take(self, index: int, reply: Reply) -> None:
        self._replies[index] = reply
        del self.unanswered[index]
        if len(self._replies) == self._size:
            replies = [self._replies[index] for index in range(self._size)]
            self._report()
            self._earlier_tokens += sum(tokens for _, tokens in self._progress)
            self._size, self._replies, self._progress = 0, {}, []
            self._on_replies(replies)

    def _advance(self, index: int, seen: float, tokens: int) -> None:
        self._progress[index] = seen, tokens
        if time.monotonic() > self._report_at:
            self._report()

    def _report(self) -> None:
        self._report_at = time.monotonic() + _PROGRESS_SECONDS
        seen, tokens = map(sum, zip(*self._progress, strict=True))
        self._on_progress(seen / self._size, self._earlier_tokens + int(tokens))

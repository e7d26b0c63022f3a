"""Shares one run's requests between the servers, and keeps them from any that is in trouble."""

import asyncio
import random
import time
from collections.abc import Callable
from dataclasses import dataclass

from ocrcli.errors import ModelError
from ocrcli.readers.base import Reply, Request
from ocrcli.readers.server.exchange import Watcher, exchange
from ocrcli.readers.server.failures import Busy, Denied, Failure, Refusal, Unfit
from ocrcli.readers.server.fleet import Fleet, denied
from ocrcli.readers.server.server import Server
from ocrcli.verification.first_use import KnownLine

_MOST_FAULTS = 4  # of one request
_MOST_BUSY_ANSWERS = 12
_FIRST_PAUSE = 0.5  # seconds, as are the next three
_LONGEST_PAUSE = 15.0
_LONGEST_RETRY_AFTER = 600.0
_PATIENCE = 60.0  # with a server that does not answer
# After this many requests fail with no success between them, the fault is not in the pages.
_MOST_FAILED_IN_A_ROW = 10


@dataclass(eq=False)
class _Post:
    """A server's standing in this run."""

    server: Server
    most: int
    allowed: float  # fewer than `most` since it said that it was busy
    busy: int = 0
    closed_until: float = 0.0
    pauses: int = 0  # since its last reply
    reopening: asyncio.Task[None] | None = None  # while there is one, it takes no requests
    lost: Failure | None = None  # why it is no longer waited for


class Pool:
    """Lives on the background loop."""

    def __init__(self, fleet: Fleet, warn: Callable[[str], None]) -> None:
        self._fleet = fleet
        self._card = fleet.checkpoint.card
        self._warn = warn
        self._posts: list[_Post] = []
        self._changed = asyncio.Event()
        self._failed_in_a_row = 0

    async def read(self, request: Request, watch: Watcher) -> Reply:
        """Raises ModelError once no page could be read."""
        if not self._posts:
            self._open()
        tried: set[_Post] = set()
        faults = busy_answers = 0
        while True:
            post = await self._take(tried)
            try:
                reply = await exchange(post.server, self._card, request, watch)
            except Denied as failure:
                raise denied(post.server, failure) from None
            except Failure as failure:
                tried.add(post)
                busy_answers += isinstance(failure, Busy)
                faults += not isinstance(failure, Busy)
                self._set_back(post, failure)
                # Another server may have a longer context, or have been started rightly.
                is_final = isinstance(failure, Refusal) and not self._untried(tried)
                if is_final or faults >= _MOST_FAULTS or busy_answers >= _MOST_BUSY_ANSWERS:
                    return self._give_up(f"the server {post.server.url} {failure}")
            else:
                self._failed_in_a_row = post.pauses = 0
                post.allowed = min(post.allowed + 1 / post.allowed, post.most)
                return reply
            finally:
                post.busy -= 1
                self._wake()

    async def close(self) -> None:
        for post in self._posts:
            if post.reopening:
                post.reopening.cancel()

    def _open(self) -> None:
        for server in self._fleet.servers:
            most = self._fleet.batch_of(server)
            self._posts.append(post := _Post(server, most, most))
            post.reopening = asyncio.create_task(self._reopen(post))

    def _untried(self, tried: set[_Post]) -> list[_Post]:
        return [post for post in self._posts if not post.reopening and post not in tried]

    async def _take(self, tried: set[_Post]) -> _Post:
        while True:
            for post in self._posts:
                if isinstance(post.lost, Denied):
                    raise denied(post.server, post.lost)
                if post.reopening and post.reopening.done():
                    post.reopening.result()  # an error of our own must not look like a slow server
            if all(post.lost for post in self._posts):
                troubles = "; ".join(f"{post.server.url} {post.lost}" for post in self._posts)
                raise ModelError(f"No server can be used: {troubles}.")
            posts = self._untried(tried) or self._untried(set())
            if free := [post for post in posts if post.busy + 1 <= post.allowed]:
                post = min(free, key=lambda post: (post.pauses, post.busy / post.allowed))
                post.busy += 1
                return post
            await self._changed.wait()

    def _wake(self) -> None:
        self._changed.set()
        self._changed.clear()

    def _give_up(self, reason: str) -> Reply:
        self._failed_in_a_row += 1
        if self._failed_in_a_row >= _MOST_FAILED_IN_A_ROW:
            raise ModelError(f"{_MOST_FAILED_IN_A_ROW} requests in a row have failed: {reason}.")
        return Reply(error=reason)

    def _set_back(self, post: _Post, failure: Failure) -> None:
        if isinstance(failure, Refusal):
            return
        if isinstance(failure, Busy):
            post.allowed = max(min(post.allowed, post.busy - 1), 1)
        # Requests that fail together make one pause, not one each.
        self._pause(post, failure, is_new=not post.reopening)
        if not post.reopening:
            self._warn(f"The server {post.server.url} {failure}. Trying again.")
            post.reopening = asyncio.create_task(self._reopen(post))

    def _pause(self, post: _Post, failure: Failure, is_new: bool = True) -> None:
        seconds = min(failure.retry_after, _LONGEST_RETRY_AFTER)
        if is_new:
            back_off = min(_FIRST_PAUSE * 2 ** min(post.pauses, 20), _LONGEST_PAUSE)
            seconds = max(seconds, back_off * random.uniform(0.75, 1))
            post.pauses += 1
        post.closed_until = max(post.closed_until, time.monotonic() + seconds)

    async def _reopen(self, post: _Post) -> None:
        """Pages wait for this, so an outage costs each no more than one of its tries."""
        began = time.monotonic()
        try:
            while True:
                while (seconds := post.closed_until - time.monotonic()) > 0:
                    await asyncio.sleep(seconds)
                try:
                    await self._examine(post.server)
                except Refusal as failure:
                    self._lose(post, failure)
                    return
                except Failure as failure:
                    self._pause(post, failure)
                    if time.monotonic() - began > _PATIENCE:
                        self._lose(post, failure)
                else:
                    if post.closed_until <= time.monotonic():
                        post.reopening = post.lost = None
                        return
        finally:
            self._wake()

    def _lose(self, post: _Post, failure: Failure) -> None:
        was_lost, post.lost = post.lost, failure
        if not (was_lost or isinstance(failure, Denied) or all(other.lost for other in self._posts)):
            self._warn(f"Going on without the server {post.server.url}, which {failure}.")
        self._wake()

    async def _examine(self, server: Server) -> None:
        await self._fleet.greet_again(server)
        if server.has_read_line or self._fleet.options.no_verify:
            return
        line = KnownLine(self._card)
        request = line.request(lambda _: None)
        reply = await exchange(
            server, self._card, request, lambda part: bool(request.has_ended and request.has_ended(part.text))
        )
        if fault := line.fault(reply):
            raise Unfit(
                f"{fault}, so its text cannot be trusted; check that it serves {self._card.name}, "
                "or use --no-verify if that model is not meant to read English"
            )
        server.has_read_line = True

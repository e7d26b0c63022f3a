"""Shares one run's requests between the servers, retries those that fail, and rests a server that fails."""

import asyncio
import random
import time
from collections.abc import Callable
from dataclasses import dataclass

from ocrcli.core.errors import ModelError
from ocrcli.readers.base import Reply, Request
from ocrcli.readers.self_check import SelfCheck
from ocrcli.readers.server.api import Busy, Refused, ServerError
from ocrcli.readers.server.client import Server
from ocrcli.readers.server.pool import ServerPool
from ocrcli.readers.server.reply import StopCheck
from ocrcli.readers.server.request import send

_MOST_TRIES = 4  # of one request, so that an image that crashes a server costs only its page
_MOST_BUSY_TRIES = 12  # more, because a 429 says nothing against the request
_MOST_FAILED_IN_A_ROW = 10  # requests. After so many, the fault is not in the pages
_FIRST_PAUSE = 0.5  # seconds. It doubles with each failure in a row
_LONGEST_PAUSE = 15.0  # seconds, so that a server that is back is soon noticed
_JITTER = (0.75, 1)  # shares of a pause, so that several clients do not return together
_LONGEST_RETRY_AFTER = 600.0  # seconds, so that a wild header cannot hang the run
_LONGEST_OUTAGE = 60.0  # seconds that pages wait for a server that may be restarting


@dataclass(eq=False)
class _ServerState:
    server: Server
    allowed: float  # requests at once. It falls when the server is busy, and grows back with each reply
    in_flight: int = 0
    paused_until: float = 0.0
    backoff: float = 0.0  # its last pause in seconds, or 0 if it has replied since
    recovery: asyncio.Task[None] | None = None  # while there is one, it takes no requests
    lost: ServerError | None = None  # why it is no longer waited for

    def pause(self, error: ServerError, back_off: bool = True) -> None:
        seconds = min(error.retry_after, _LONGEST_RETRY_AFTER)
        if back_off:
            self.backoff = min(2 * self.backoff or _FIRST_PAUSE, _LONGEST_PAUSE)
            seconds = max(seconds, self.backoff * random.uniform(*_JITTER))
        self.paused_until = max(self.paused_until, time.monotonic() + seconds)


class Dispatcher:
    """The state of the servers in one run. Its methods run on the background loop."""

    def __init__(self, pool: ServerPool, warn: Callable[[str], None]) -> None:
        self._pool = pool
        self._card = pool.checkpoint.card
        self._warn = warn
        self._states: list[_ServerState] = []
        self._changed = asyncio.Event()
        self._failed_in_a_row = 0
        self._fatal: Exception | None = None  # what a recovery raised: wrong credentials, or a bug of ours

    async def read(self, request: Request, should_stop: StopCheck) -> Reply:
        """Return a reply, which holds an error if every try failed. Raise ModelError if the run must end."""
        if not self._states:
            self._states = [
                _ServerState(server, self._pool.max_batch(server)) for server in self._pool.servers
            ]
            for state in self._states:
                state.recovery = asyncio.create_task(self._recover(state))
        tried: set[_ServerState] = set()
        tries = busy_tries = 0
        while True:
            state = await self._acquire(tried)
            try:
                reply = await send(state.server, self._card, request, should_stop)
            except ServerError as error:
                tried.add(state)
                busy_tries += isinstance(error, Busy)
                tries += not isinstance(error, Busy)
                if not isinstance(error, Refused):
                    self._rest(state, error)
                # Another server may have a longer context, or the right flags.
                is_final = isinstance(error, Refused) and not self._available(tried)
                if is_final or tries >= _MOST_TRIES or busy_tries >= _MOST_BUSY_TRIES:
                    return self._give_up(f"the server {state.server.url} {error}")
            else:
                self._failed_in_a_row = state.backoff = 0
                state.allowed = min(state.allowed + 1 / state.allowed, self._pool.max_batch(state.server))
                return reply
            finally:
                state.in_flight -= 1
                self._wake()

    async def close(self) -> None:
        for state in self._states:
            if state.recovery:
                state.recovery.cancel()

    def _available(self, but: set[_ServerState]) -> list[_ServerState]:
        return [state for state in self._states if not state.recovery and state not in but]

    async def _acquire(self, tried: set[_ServerState]) -> _ServerState:
        """Wait for room on a server and take it. One that has not failed this request is preferred."""
        while not self._fatal:
            if all(state.lost for state in self._states):
                reasons = "; ".join(f"{state.server.url} {state.lost}" for state in self._states)
                raise ModelError(f"No server can be used: {reasons}.")
            states = self._available(tried) or self._available(set())
            if free := [state for state in states if state.in_flight + 1 <= state.allowed]:
                state = min(free, key=lambda state: (state.backoff, state.in_flight / state.allowed))
                state.in_flight += 1
                return state
            await self._changed.wait()
        raise self._fatal

    def _wake(self) -> None:
        self._changed.set()
        self._changed.clear()

    def _give_up(self, reason: str) -> Reply:
        self._failed_in_a_row += 1
        if self._failed_in_a_row >= _MOST_FAILED_IN_A_ROW:
            raise ModelError(f"{_MOST_FAILED_IN_A_ROW} requests in a row have failed: {reason}.")
        return Reply(error=reason)

    def _rest(self, state: _ServerState, error: ServerError) -> None:
        if isinstance(error, Busy):
            state.allowed = max(min(state.allowed, state.in_flight - 1), 1)
        state.pause(error, back_off=not state.recovery)  # requests that fail together make one pause
        if not state.recovery:
            self._warn(f"The server {state.server.url} {error}. Trying again.")
            state.recovery = asyncio.create_task(self._recover(state))

    async def _recover(self, state: _ServerState) -> None:
        """Check a server until it is fit for use. Pages wait for this, so an outage costs each one try."""
        began = time.monotonic()
        try:
            while True:
                while (seconds := state.paused_until - time.monotonic()) > 0:
                    await asyncio.sleep(seconds)
                try:
                    await self._verify(state.server)
                except Refused as error:
                    return self._lose(state, error)
                except ServerError as error:
                    state.pause(error)
                    if time.monotonic() - began > _LONGEST_OUTAGE:
                        self._lose(state, error)
                else:
                    if state.paused_until <= time.monotonic():
                        state.recovery = state.lost = None
                        return
        except Exception as error:
            self._fatal = error
        finally:
            self._wake()

    def _lose(self, state: _ServerState, error: ServerError) -> None:
        was_lost, state.lost = state.lost, error
        if not was_lost and not all(other.lost for other in self._states):
            self._warn(f"Going on without the server {state.server.url}, which {error}.")
        self._wake()

    async def _verify(self, server: Server) -> None:
        """Check that a server has the run's model and, once, that it can read the test line."""
        await self._pool.check_model(server)
        if server.is_verified or self._pool.options.no_verify:
            return
        line = SelfCheck(self._card)
        request = line.request(lambda _: None)
        has_ended = request.has_ended or (lambda _: False)
        reply = await send(server, self._card, request, lambda so_far: has_ended(so_far.text))
        if fault := line.fault(reply):
            raise Refused(
                f"{fault}, so its text cannot be trusted; check that it serves {self._card.name}, "
                "or use --no-verify if that model is not meant to read English"
            )
        server.is_verified = True

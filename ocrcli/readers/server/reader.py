"""The Reader over servers. Streams run in the background, and `step` calls back on the caller's thread."""

import queue
from collections.abc import Callable, Collection
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import cache

from ocrcli.core.events import Observer
from ocrcli.readers.base import OnReply, Reply, Request
from ocrcli.readers.server.client import run_in_background
from ocrcli.readers.server.dispatch import Dispatcher
from ocrcli.readers.server.pool import ServerPool

_WAIT_SECONDS = 0.05  # in a step. Meanwhile no new page is sent, and on Windows Ctrl-C is not seen


class ServerReader:
    def __init__(self, pool: ServerPool, observer: Observer) -> None:
        self._pool = pool
        self._warn_once = cache(observer.warned)
        self._requests: dict[Future[Reply], Request] = {}
        self._start_run()
        # One more than fit, so that a place that falls free has a request ready for it.
        self.capacity = sum(map(pool.max_batch, pool.servers)) + 1
        self.description = "server " + " and ".join(
            f"{server.url} ({server.model.id or 'not up'}, {pool.max_batch(server)} requests at once)"
            for server in pool.servers
        )

    @property
    def in_flight(self) -> int:
        return len(self._requests)

    def submit(self, request: Request) -> None:
        def should_stop(so_far: Reply) -> bool:
            self._callbacks.put(lambda: self._update(future, so_far))
            return False  # `has_ended` belongs to the caller's thread, which cancels the stream

        future = run_in_background(self._dispatcher.read(request, should_stop))
        self._requests[future] = request
        future.add_done_callback(lambda _: self._callbacks.put(lambda: self._update(future)))

    def step(self) -> None:
        with suppress(queue.Empty):
            self._callbacks.get(timeout=_WAIT_SECONDS)()

    def cancel(self, callbacks: Collection[OnReply] | None = None) -> None:
        for future, request in list(self._requests.items()):
            if request.is_among(callbacks):
                future.cancel()
                del self._requests[future]
        if callbacks is None:
            run_in_background(self._dispatcher.close())
            self._start_run()  # which gives a server that was lost another chance

    def _start_run(self) -> None:
        callbacks = self._callbacks = queue.SimpleQueue[Callable[[], None]]()
        self._dispatcher = Dispatcher(self._pool, lambda text: callbacks.put(lambda: self._warn_once(text)))

    def _update(self, future: Future[Reply], so_far: Reply | None = None) -> None:
        """Pass on a stream's progress, or without `so_far` its end, unless its request is done with."""
        if not (request := self._requests.get(future)):
            return
        if so_far is None:
            self._answer(future, future.result())
        elif request.has_ended and request.has_ended(so_far.text):
            future.cancel()
            self._answer(future, replace(so_far, stopped=True))
        else:
            request.on_progress(1.0, so_far.tokens)

    def _answer(self, future: Future[Reply], reply: Reply) -> None:
        request = self._requests.pop(future)
        if reply.text and all(logprob is None for logprob in reply.logprobs):
            self._warn_once(
                "The server gives no log-probabilities, so blocks have no confidence, the checks that need "
                "one are skipped, and an upside-down page is not turned."
            )
        request.on_progress(1.0, reply.tokens)
        request.on_reply(reply)

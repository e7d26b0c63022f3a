"""The Reader over servers. Streams run in the background, and `step` passes their news to the caller."""

import queue
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from ocrcli.observer import Observer
from ocrcli.readers.base import Reply, Request
from ocrcli.readers.server import background
from ocrcli.readers.server.fleet import Fleet
from ocrcli.readers.server.pool import Pool

# The longest that a step waits. Meanwhile no new page is sent, and on Windows Ctrl-C is not seen.
_WAIT_SECONDS = 0.05


@dataclass(eq=False)
class _Job:
    request: Request
    reply: Future[Reply] = field(init=False)


class ServerReader:
    def __init__(self, fleet: Fleet, observer: Observer) -> None:
        self._fleet = fleet
        self._observer = observer
        self._jobs: set[_Job] = set()
        self._news: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._warnings: set[str] = set()
        self._pool = self._new_pool()
        # One more than fit, so that a place that falls free has a request ready for it.
        self.capacity = sum(map(fleet.batch_of, fleet.servers)) + 1
        self.description = "server " + " and ".join(
            f"{server.url} ({server.model.id or 'not up'}, {fleet.batch_of(server)} requests at once)"
            for server in fleet.servers
        )

    @property
    def in_flight(self) -> int:
        return len(self._jobs)

    def submit(self, request: Request) -> None:
        job = _Job(request)

        def watch(reply: Reply) -> bool:
            self._news.put(partial(self._advance, job, reply))
            return False  # `has_ended` belongs to the caller's thread, which cancels the stream

        self._jobs.add(job)
        job.reply = background.start(self._pool.read(request, watch))
        job.reply.add_done_callback(lambda _: self._news.put(partial(self._collect, job)))

    def step(self) -> None:
        with suppress(queue.Empty):
            self._news.get(timeout=_WAIT_SECONDS)()

    def cancel(self) -> None:
        for job in self._jobs:
            job.reply.cancel()
        self._jobs.clear()
        background.start(self._pool.close())
        # The next run gives a server that was lost another chance.
        self._news = queue.SimpleQueue()
        self._pool = self._new_pool()

    def _new_pool(self) -> Pool:
        news = self._news
        return Pool(self._fleet, lambda message: news.put(partial(self._warn, message)))

    def _advance(self, job: _Job, reply: Reply) -> None:
        if job not in self._jobs:
            return
        if job.request.has_ended and job.request.has_ended(reply.text):
            job.reply.cancel()
            self._answer(job, replace(reply, stopped=True))
        else:
            job.request.on_progress(1.0, reply.tokens)

    def _collect(self, job: _Job) -> None:
        if job in self._jobs:
            self._answer(job, job.reply.result())

    def _answer(self, job: _Job, reply: Reply) -> None:
        self._jobs.remove(job)
        if reply.text and all(logprob is None for logprob in reply.logprobs):
            self._warn(
                "The server gives no log-probabilities, so blocks have no confidence, the checks that need "
                "one are skipped, and an upside-down page is not turned."
            )
        job.request.on_progress(1.0, reply.tokens)
        job.request.on_reply(reply)

    def _warn(self, message: str) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            self._observer.warned(message)

"""Reads with our own networks and engine."""

import os
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace

from ocrcli.engine import cpu
from ocrcli.engine.drafts.sources import KnownText, Source
from ocrcli.engine.loop import Engine
from ocrcli.engine.memory import explain_out_of_memory, is_out_of_memory
from ocrcli.engine.sequence import Sequence
from ocrcli.engine.transfer import pinned
from ocrcli.errors import first_line
from ocrcli.models.base import Model, Prompt
from ocrcli.readers.base import Reply, Request, end_check
from ocrcli.readers.vision_queue import VisionQueue

# Telling of every row's progress after every step would take as long as a GPU's step.
_PROGRESS_SECONDS = 0.05

_Prepared = tuple[Prompt, list[Source]]


@dataclass(frozen=True)
class _Ticket:
    """A request without its image, which is large and is done with once it has been resized."""

    max_tokens: int | None
    on_progress: Callable[[float, int], None]
    on_reply: Callable[[Reply], None]
    is_enough: Callable[[list[int]], bool] | None


class NativeReader:
    def __init__(self, model: Model, engine: Engine, working_bytes: int) -> None:
        self._model = model
        self._engine = engine
        self._vision = VisionQueue(model, working_bytes)
        placement, scheduler = model.decoder.placement, engine.scheduler
        # On a CPU the model has a use for every core. A GPU outruns several.
        resizers = 1 if placement.device.type == "cpu" else min(os.cpu_count() or 1, 8)
        self._resizer = ThreadPoolExecutor(resizers, thread_name_prefix="resize")
        self._preparing: deque[tuple[_Ticket, Future[_Prepared]]] = deque()
        self._tickets: dict[Sequence, _Ticket] = {}
        self._told_at = 0.0
        # More than fit, so that a row that falls free has a prompt ready for it.
        self.capacity = scheduler.max_rows + 1 + scheduler.max_rows // 16 * 8
        has_kernels = cpu.AVAILABLE and placement.is_cpu_float32
        way = "CUDA graphs" if engine.graphs else "its own kernels" if has_kernels else "torch's kernels"
        self.description = (
            f"native engine on {placement}, through {way}, "
            f"up to {scheduler.max_rows} rows sharing {scheduler.budget:,} cached tokens"
        )

    @property
    def in_flight(self) -> int:
        return len(self._preparing) + len(self._tickets)

    def submit(self, request: Request) -> None:
        is_enough = end_check(request, self._model.vocabulary.decode)
        ticket = _Ticket(request.max_tokens, request.on_progress, request.on_reply, is_enough)
        self._preparing.append((ticket, self._resizer.submit(self._prepare, request)))

    def step(self) -> None:
        with explain_out_of_memory(self._model.decoder.placement.device):
            # With nothing to decode, waiting for a resize costs little and fills the tower's next pack.
            while self._preparing and (self._preparing[0][1].done() or self._starved()):
                self._admit(*self._preparing.popleft())
            ended = self._engine.step()
        if is_due := time.monotonic() > self._told_at + _PROGRESS_SECONDS:
            self._told_at = time.monotonic()
        for sequence in self._tickets if is_due else ended:
            if sequence.token_ids:
                self._tickets[sequence].on_progress(1.0, len(sequence.token_ids))
        for sequence in ended:
            self._tickets.pop(sequence).on_reply(self._reply(sequence))

    def cancel(self) -> None:
        for _, prompt in self._preparing:
            prompt.cancel()
        self._preparing.clear()
        self._tickets.clear()
        self._vision.clear()
        self._engine.clear()

    def _prepare(self, request: Request) -> _Prepared:
        model = self._model
        prompt = model.prepare(request.image, request.instruction, request.image_settings)
        views = tuple(pinned(view, model.decoder.placement.device) for view in prompt.views)
        known = [model.vocabulary.encode(passage) for passage in request.draft_text]
        return replace(prompt, views=views), [KnownText(known)] if known else []

    def _starved(self) -> bool:
        return self._engine.idle and self._vision.has_room

    def _admit(self, ticket: _Ticket, prepared: Future[_Prepared]) -> None:
        try:
            prompt, sources = prepared.result()
            room = self._engine.context - len(prompt.token_ids)
            if room < 1:
                raise ValueError(f"a prompt of {len(prompt.token_ids)} tokens leaves no room for its reply")
        except Exception as error:
            if is_out_of_memory(error):
                raise
            ticket.on_reply(Reply(error=first_line(error)))
            return
        sequence = Sequence(
            self._vision.add(prompt, lambda seen: ticket.on_progress(seen, 0)),
            len(prompt.token_ids),
            min(ticket.max_tokens or room, room),
            self._model.stop_ids,
            prompt.positions,
            self._model.repeat_rule,
            ticket.is_enough,
            sources,
        )
        self._engine.add(sequence)
        self._tickets[sequence] = ticket

    def _reply(self, sequence: Sequence) -> Reply:
        written = sequence.token_ids[:-1] if sequence.stopped else sequence.token_ids
        return Reply(
            sequence.token_ids,
            self._model.vocabulary.pieces(written),
            sequence.logprobs,
            sequence.steps,
            sequence.stopped or sequence.had_enough,
            None if sequence.error is None else first_line(sequence.error),
            sequence.overruled,
            sequence.drafted,
            sequence.accepted,
        )

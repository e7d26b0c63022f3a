"""Reads with our own networks and engine."""

import time
from collections import deque
from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from PIL.Image import Image

from ocrcli.core.errors import first_line
from ocrcli.core.machine import usable_cores
from ocrcli.engine import cpu
from ocrcli.engine.device import pinned
from ocrcli.engine.drafts.sources import KnownText
from ocrcli.engine.loop import Engine
from ocrcli.engine.memory import explain_out_of_memory, is_out_of_memory
from ocrcli.engine.sequence import Sequence
from ocrcli.models.base import Model, Prompt
from ocrcli.readers.base import OnReply, Reply, Request, stop_check
from ocrcli.readers.vision_queue import VisionQueue

# Between reports of progress: at least, and for each request. Reporting one costs as much as several tokens.
_PROGRESS_SECONDS, _PROGRESS_SECONDS_EACH = 0.05, 0.002
_MOST_RESIZERS = 8  # threads for a GPU, which outruns several. On a CPU the model needs every core
_SPARE_PROMPTS, _PER_ROWS = 8, 16  # more prompts for each so many rows, as several end in one step
_MOST_SPARE = 64  # prompts. So many crops fill the tower's largest pack, and each holds its pixels
_NO_IMAGE = Image()  # stands in for a request's own, which is large and is done with once it is resized


class NativeReader:
    def __init__(self, model: Model, engine: Engine, working_bytes: int) -> None:
        self._model = model
        self._engine = engine
        self._vision = VisionQueue(model, working_bytes)
        placement, scheduler = model.decoder.placement, engine.scheduler
        resizers = 1 if placement.device.type == "cpu" else min(usable_cores(), _MOST_RESIZERS)
        self._resizer = ThreadPoolExecutor(resizers, thread_name_prefix="resize")
        self._preparing: deque[tuple[Request, Future[Prompt]]] = deque()
        self._requests: dict[Sequence, Request] = {}
        self._reported_at = 0.0
        # More than fit, so that a row that falls free has a prompt ready for it.
        self.capacity = (
            scheduler.max_rows + 1 + min(scheduler.max_rows // _PER_ROWS * _SPARE_PROMPTS, _MOST_SPARE)
        )
        has_kernels = cpu.AVAILABLE and placement.is_cpu_float32
        way = "CUDA graphs" if engine.graphs else "its own kernels" if has_kernels else "torch's kernels"
        self.description = (
            f"native engine on {placement}, through {way}, "
            f"up to {scheduler.max_rows} rows sharing {scheduler.budget:,} cached tokens"
        )

    @property
    def in_flight(self) -> int:
        return len(self._preparing) + len(self._requests)

    def submit(self, request: Request) -> None:
        prepared = self._resizer.submit(self._prepare, request)
        self._preparing.append((replace(request, image=_NO_IMAGE), prepared))

    def step(self) -> None:
        with explain_out_of_memory(self._model.decoder.placement.device):
            # With nothing to decode, waiting for a resize costs little and fills the tower's next pack.
            while self._preparing and (self._preparing[0][1].done() or self._wants_prompts()):
                self._admit(*self._preparing.popleft())
            ended = self._engine.step()
        interval = max(_PROGRESS_SECONDS, _PROGRESS_SECONDS_EACH * len(self._requests))
        if is_due := time.monotonic() > self._reported_at + interval:
            self._reported_at = time.monotonic()
        for sequence in self._requests if is_due else ended:
            if sequence.token_ids:
                self._requests[sequence].on_progress(1.0, len(sequence.token_ids))
        for sequence in ended:
            if request := self._requests.pop(sequence, None):  # an earlier reply may have cancelled it
                request.on_reply(self._reply(sequence))

    def cancel(self, callbacks: Collection[OnReply] | None = None) -> None:
        for request, prepared in self._preparing:
            if request.is_among(callbacks):
                prepared.cancel()
        self._preparing = deque(entry for entry in self._preparing if not entry[0].is_among(callbacks))
        sequences = {sequence for sequence, request in self._requests.items() if request.is_among(callbacks)}
        for sequence in sequences:
            del self._requests[sequence]
            self._vision.discard(sequence.embed_prompt)
        self._engine.remove(sequences)

    def _prepare(self, request: Request) -> Prompt:
        model = self._model
        prompt = model.prepare(request.image, request.instruction, request.image_settings)
        views = tuple(pinned(view, model.decoder.placement.device) for view in prompt.views)
        return replace(prompt, views=views)

    def _wants_prompts(self) -> bool:
        return self._engine.idle and self._vision.has_room

    def _admit(self, request: Request, prepared: Future[Prompt]) -> None:
        try:
            prompt = prepared.result()
            room = self._engine.context - len(prompt.token_ids)
            if room < 1:
                raise ValueError(f"a prompt of {len(prompt.token_ids)} tokens leaves no room for its reply")
        except Exception as error:
            if is_out_of_memory(error):
                raise
            request.on_reply(Reply(error=first_line(error)))
            return
        # The tokenizer refuses half of a surrogate pair, which a PDF's text may hold.
        passages = (passage.encode(errors="ignore").decode() for passage in request.draft_text)
        sequence = Sequence(
            self._vision.add(prompt, lambda seen: request.on_progress(seen, 0)),
            len(prompt.token_ids),
            min(request.max_tokens or room, room),
            self._model.stop_ids,
            prompt.positions,
            self._model.repeat_rule,
            stop_check(request, self._model.vocabulary.decode),
            [KnownText(map(self._model.vocabulary.encode, passages))] if request.draft_text else [],
        )
        self._engine.add(sequence)
        self._requests[sequence] = request

    def _reply(self, sequence: Sequence) -> Reply:
        written = sequence.token_ids[:-1] if sequence.stopped else sequence.token_ids
        return Reply(
            sequence.token_ids,
            self._model.vocabulary.pieces(written),
            sequence.logprobs,
            sequence.steps,
            sequence.stopped or sequence.stopped_early,
            None if sequence.error is None else first_line(sequence.error),
            sequence.overruled,
            sequence.drafted,
            sequence.accepted,
        )

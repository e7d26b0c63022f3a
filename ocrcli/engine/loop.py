"""The decode loop: plan, run, record."""

import warnings
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from ocrcli.core.errors import first_line
from ocrcli.engine import gpu
from ocrcli.engine.attention import RowFeed
from ocrcli.engine.cache import KVCache, bytes_per_token
from ocrcli.engine.device import upload, upload_integers
from ocrcli.engine.drafts.policy import LONGEST_DRAFT, Drafter, step_cost
from ocrcli.engine.interfaces import DecoderNetwork, Lookahead
from ocrcli.engine.memory import free_bytes, is_out_of_memory, return_freed_memory
from ocrcli.engine.passes import ForwardPasses, PassResult
from ocrcli.engine.scheduler import WIDTH_STEP, Scheduler
from ocrcli.engine.sequence import Sequence

_MOST_ROWS = {"cpu": 8, "mps": 16, "cuda": 64}  # by 8 a CPU is bound by arithmetic, and more share nothing
_PREFILL_ON_CPU, _PREFILL_ON_GPU = 512, 8192  # prompt tokens in a step, so that the caller waits little
_TOKENS_PER_PAGE = 2816  # a dense page's prompt and reply
_SMALLEST_BUDGET = 8192  # cached tokens. The cards' `working_gb` allows for this many
_LONGEST_SEQUENCE = 16384  # the largest image and the longest reply, which even one row must hold
# Not cuDNN's, which plans afresh for each key length, and ours changes with every step.
_ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def size_scheduler(
    decoder: DecoderNetwork, reserved_bytes: int = 0, most_rows: int | None = None
) -> Scheduler:
    """Return a scheduler for a full batch of dense pages, or what half of the free memory can hold."""
    config, placement = decoder.config, decoder.placement
    max_rows = _MOST_ROWS.get(placement.device.type, _MOST_ROWS["cuda"])
    max_rows = min(max_rows, most_rows or max_rows)
    free = free_bytes(placement.device)
    affordable = min(free // 2, free - reserved_bytes) // bytes_per_token(config, placement.dtype)
    budget = min(max(max_rows * _TOKENS_PER_PAGE, min(config.context, _LONGEST_SEQUENCE)), affordable)
    return Scheduler(max(budget, min(config.context, _SMALLEST_BUDGET)), max_rows)


class Engine:
    """Continuous batching: sequences join at any time and leave as they end, and one pass advances all."""

    def __init__(
        self,
        decoder: DecoderNetwork,
        scheduler: Scheduler,
        drafts: bool = True,
        lookahead: Lookahead | None = None,
        graphs: bool | None = None,  # by default, on a CUDA GPU
        warn: Callable[[str], None] = warnings.warn,
    ) -> None:
        self.decoder = decoder
        self.scheduler = scheduler
        self.sequences: list[Sequence] = []  # oldest first
        self.graphs = decoder.placement.device.type == "cuda" if graphs is None else graphs
        cost = step_cost(decoder.placement, decoder.config.experts is not None)
        self._drafter = Drafter(cost if drafts else replace(cost, most_tokens=0))
        self._lookahead = lookahead if drafts else None
        self._warn = warn
        self._rows: list[Sequence] = []  # in the cache's order
        self._is_allocated = False
        self._allocate()

    @property
    def context(self) -> int:
        """The most tokens that a prompt and its reply may come to."""
        return min(self.decoder.config.context, self.scheduler.budget)

    @property
    def idle(self) -> bool:
        return not self._rows

    def add(self, sequence: Sequence) -> None:
        if sequence.max_tokens < 1 or sequence.prompt_length + sequence.max_tokens > self.context:
            raise ValueError(f"a prompt of {sequence.prompt_length} tokens leaves no room for its reply")
        self.sequences.append(sequence)

    @torch.inference_mode()
    def remove(self, sequences: Collection[Sequence]) -> None:
        """Forget these sequences, and free their rows."""
        self.sequences = [sequence for sequence in self.sequences if sequence not in sequences]
        for sequence in reversed([sequence for sequence in self._rows if sequence in sequences]):
            self._release(sequence)

    @torch.inference_mode()
    def step(self) -> list[Sequence]:
        """Start some waiting sequences, advance all the running ones, and return those that ended."""
        if not self.sequences:
            return []
        try:
            if not self._is_allocated:
                self._allocate()
            with self.decoder.placement.selected(), sdpa_kernel(_ATTENTION_KERNELS):
                self._run()
            return self._take_ended()
        except Exception as error:
            if not is_out_of_memory(error) or not self._shrink():
                raise
        # Only here, where the traceback has let go of the tensors that it held.
        if self._is_allocated:
            del self._cache, self._passes, self._step
        self._rows, self._is_allocated = [], False
        return_freed_memory(self.decoder.placement.device)
        ended = [sequence for sequence in self.sequences if sequence.ended]
        self.sequences = [sequence for sequence in self.sequences if not sequence.ended]
        return ended

    def _shrink(self) -> bool:
        """Halve the cache and the rows, if they can be. Sequences resume from the tokens that they have."""
        old = self.scheduler
        longest = max(sequence.prompt_length + sequence.max_tokens for sequence in self.sequences)
        budget = max(old.budget // 2, min(old.budget, _SMALLEST_BUDGET), longest)
        self.scheduler = Scheduler(budget, max(old.max_rows // 2, 1))
        return self.scheduler != old

    @torch.inference_mode()
    def _allocate(self) -> None:
        config, placement = self.decoder.config, self.decoder.placement
        # The lookahead layer's keys are one more layer of the cache.
        layers = config.layers + (self._lookahead is not None)
        self._cache = KVCache(replace(config, layers=layers), placement, self.scheduler.budget)
        self._passes = ForwardPasses(
            self.decoder, self._cache, self._lookahead, self._drafter.lookahead_limit
        )
        self._step, self._is_allocated = self._passes.step, True
        if self.graphs and (fault := gpu.why_unavailable(placement) or self._capture()):
            self.graphs = False
            self._warn(f"Decoding without CUDA graphs, which is several times slower: {fault}")

    def _capture(self) -> str | None:
        from ocrcli.engine.gpu.graphs import Graphs

        try:
            with self.decoder.placement.selected():
                most_tokens = max(self.scheduler.max_rows, self._drafter.cost.most_tokens)
                self._step = Graphs(self._passes, most_tokens).step
        except Exception as error:
            self._cache.slots.zero_()
            return first_line(error)
        return None

    def _run(self) -> None:
        plan = self.scheduler.plan(map(self._need, self.sequences), self._cache.width)
        # The sequences that hold rows are always the oldest.
        for sequence in self.sequences[plan.running : len(self._rows)]:
            self._release(sequence)
        self._cache.set_width(plan.width)

        running = self._rows.copy()
        started = self._prefill(self.sequences[len(running) : plan.running])
        fed: list[tuple[Sequence, list[int]]] = [(sequence, []) for sequence in started]
        results = list(started.values())
        # While more wait for rows that are free, a step would read the weights for too few.
        if running and len(self._rows) == plan.running:
            drafts = self._drafter.choose(running)
            fed += zip(running, drafts, strict=True)
            feeds = [
                RowFeed(row, sequence.length - 1, sequence.last_position, [sequence.token_ids[-1], *draft])
                for row, (sequence, draft) in enumerate(zip(running, drafts, strict=True))
            ]
            results.append(self._step(feeds))
        if results:
            self._record(fed, PassResult(*map(torch.cat, zip(*results, strict=True))))

    def _need(self, sequence: Sequence) -> int:
        spare = LONGEST_DRAFT if sequence in self._rows else WIDTH_STEP
        return sequence.length + min(spare, sequence.tokens_left)

    def _prefill(self, waiting: list[Sequence]) -> dict[Sequence, PassResult]:
        """Run the prompts of as many waiting sequences as one step allows."""
        device, started = self.decoder.placement.device, {}
        room = _PREFILL_ON_CPU if device.type == "cpu" else _PREFILL_ON_GPU
        for sequence in waiting:
            row = self._cache.add_row()
            self._rows.append(sequence)
            try:
                # A sequence that had to give up its row comes back with part of its reply.
                x = torch.cat(
                    [sequence.prompt, self.decoder.embed(upload_integers(sequence.token_ids, device))]
                )
                started[sequence] = self._passes.prompt(x, upload(sequence.positions(), device), row)
            except Exception as error:
                if is_out_of_memory(error):
                    raise
                sequence.error = error
            if (room := room - sequence.length) <= 0:
                break
        return started

    def _record(self, fed: list[tuple[Sequence, list[int]]], result: PassResult) -> None:
        predictions, first = result.predictions.tolist(), 0  # the step's one read of the device
        for sequence, draft in fed:
            before, last = len(sequence.token_ids), first + 1 + len(draft)
            sequence.record(predictions[first:last], draft, partial(self._logits, result.hidden, first))
            self._drafter.learn(sequence, sequence.token_ids[before:])
            first = last
        # All but the newest token are cached. A wrong draft is dropped by not counting it.
        self._cache.lengths[:] = [sequence.length - 1 for sequence in self._rows]

    def _logits(self, hidden: Tensor, first: int, offset: int) -> Tensor:
        return self.decoder.logits(hidden[first + offset])

    def _take_ended(self) -> list[Sequence]:
        ended = [sequence for sequence in self._rows if sequence.ended]
        # Before any row moves, or a spoilt one would leave a copy behind.
        for row, sequence in enumerate(self._rows):
            if sequence.error is not None:
                self._cache.clean_row(row)
        for sequence in ended:
            self._release(sequence)
        for sequence in ended:
            self.sequences.remove(sequence)
        return ended

    def _release(self, sequence: Sequence) -> None:
        row = self._rows.index(sequence)
        self._cache.remove_row(row)
        self._rows[row] = self._rows[-1]
        self._rows.pop()

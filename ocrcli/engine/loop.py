"""The decode loop: plan, run, record."""

import warnings
from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import chain, repeat
from typing import TYPE_CHECKING

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from ocrcli.core.errors import first_line
from ocrcli.engine import gpu
from ocrcli.engine.batch import Batch
from ocrcli.engine.cache import KVCache, bytes_per_token
from ocrcli.engine.drafts.policy import LONGEST_DRAFT, Drafter, step_cost
from ocrcli.engine.interfaces import DecoderNetwork, Lookahead
from ocrcli.engine.memory import free_bytes, is_out_of_memory, return_freed_memory
from ocrcli.engine.passes import ForwardPasses
from ocrcli.engine.scheduler import WIDTH_STEP, Scheduler, is_time_to_start
from ocrcli.engine.sequence import Sequence

if TYPE_CHECKING:
    from ocrcli.engine.gpu.graphs import Graphs

_MOST_ROWS = {"cpu": 8, "mps": 16, "cuda": 256}  # by 8 a CPU is bound by arithmetic, and more share nothing
_ROWS_ON_ANY_CARD = 64  # crops need far less of the cache than pages. More rows take memory for their logits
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
    free = free_bytes(placement.device)
    affordable = min(free // 2, free - reserved_bytes) // bytes_per_token(config, placement.dtype)
    max_rows = _MOST_ROWS.get(placement.device.type, _MOST_ROWS["cuda"])
    max_rows = min(max_rows, most_rows or max_rows, max(affordable // _TOKENS_PER_PAGE, _ROWS_ON_ANY_CARD))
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
        self._steps_waited = 0  # by prompts for which rows are free
        self._batch: Batch | None = self._allocate()

    @property
    def context(self) -> int:
        """The most tokens that a prompt and its reply may come to."""
        return min(self.decoder.config.context, self.scheduler.budget)

    @property
    def idle(self) -> bool:
        return not (self._batch and self._batch.rows)

    def add(self, sequence: Sequence) -> None:
        if sequence.max_tokens < 1 or sequence.prompt_length + sequence.max_tokens > self.context:
            raise ValueError(f"a prompt of {sequence.prompt_length} tokens leaves no room for its reply")
        self.sequences.append(sequence)

    @torch.inference_mode()
    def remove(self, sequences: Collection[Sequence]) -> None:
        """Forget these sequences, and free their rows."""
        self.sequences = [sequence for sequence in self.sequences if sequence not in sequences]
        for sequence in sequences:
            if self._batch and sequence in self._batch.rows:
                self._batch.release(sequence)

    @torch.inference_mode()
    def step(self) -> list[Sequence]:
        """Start some waiting sequences, advance all the running ones, and return those that ended."""
        if not self.sequences:
            return []
        if not self._try_step():
            # Only here, where the traceback has let go of the tensors that it held.
            self._batch = None
            return_freed_memory(self.decoder.placement.device)
        if ended := [sequence for sequence in self.sequences if sequence.ended]:
            self.remove(set(ended))
        return ended

    def _try_step(self) -> bool:
        """Return False if memory ran out and a smaller batch may do."""
        try:
            self._batch = self._batch or self._allocate()
            with self.decoder.placement.selected(), sdpa_kernel(_ATTENTION_KERNELS):
                self._run(self._batch)
        except Exception as error:
            if not is_out_of_memory(error) or not self._shrink():
                raise
            return False
        return True

    def _shrink(self) -> bool:
        """Halve the cache and the rows, if they can be. Sequences resume from the tokens that they have."""
        old = self.scheduler
        longest = max(sequence.prompt_length + sequence.max_tokens for sequence in self.sequences)
        budget = max(old.budget // 2, min(old.budget, _SMALLEST_BUDGET), longest)
        self.scheduler = Scheduler(budget, max(old.max_rows // 2, 1))
        return self.scheduler != old

    @torch.inference_mode()
    def _allocate(self) -> Batch:
        config, placement = self.decoder.config, self.decoder.placement
        # The lookahead layer's keys are one more layer of the cache.
        layers = config.layers + (self._lookahead is not None)
        cache = KVCache(replace(config, layers=layers), placement, self.scheduler.budget)
        passes = ForwardPasses(self.decoder, cache, self._lookahead, self._drafter.lookahead_limit)
        return Batch(passes, self._capture(passes) if self.graphs else None, self._drafter)

    def _capture(self, passes: ForwardPasses) -> "Graphs | None":
        placement = self.decoder.placement
        if not (fault := gpu.why_unavailable(placement, self.decoder.config.experts is not None)):
            from ocrcli.engine.gpu.graphs import Graphs

            try:
                with placement.selected():
                    return Graphs(passes, max(self.scheduler.max_rows, self._drafter.cost.most_tokens))
            except Exception as error:
                passes.cache.slots.zero_()
                fault = first_line(error)
        self.graphs = False
        self._warn(f"Decoding without CUDA graphs, which is several times slower: {fault}")
        return None

    def _run(self, batch: Batch) -> None:
        # The sequences that hold rows are always the oldest.
        held = len(batch.rows)
        spares = chain(repeat(LONGEST_DRAFT, held), repeat(WIDTH_STEP))
        plan = self.scheduler.plan(map(Sequence.need, self.sequences, spares), batch.cache.width)
        for sequence in self.sequences[plan.running : held]:
            batch.release(sequence)
        batch.arrange(plan.width)

        running = len(batch.rows)
        waiting, count = self.sequences[running : plan.running], 0
        if is_time_to_start(len(waiting), running, self._steps_waited):
            room = _PREFILL_ON_CPU if self.decoder.placement.device.type == "cpu" else _PREFILL_ON_GPU
            count = self.scheduler.pack((sequence.length for sequence in waiting), room)
        self._steps_waited = self._steps_waited + 1 if waiting and not count else 0
        # While more are about to start, a step would read the weights for too few.
        batch.step(waiting[:count], advance=not is_time_to_start(len(waiting) - count, running + count, 0))

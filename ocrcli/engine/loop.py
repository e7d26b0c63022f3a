"""The decode loop: plan, run, record."""

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from ocrcli.engine.attention import PromptAttention, StepAttention
from ocrcli.engine.cache import KVCache, bytes_per_token
from ocrcli.engine.memory import free_bytes, is_out_of_memory
from ocrcli.engine.scheduler import WIDTH_STEP, Scheduler
from ocrcli.engine.sequence import Sequence
from ocrcli.models.decoder import Decoder

# On a CPU a drafted token costs a tenth of a step, and past two the extra hits no longer repay that.
_DRAFT_LENGTH = 2
_TOKENS_PER_PAGE = 2816
# Not cuDNN's, which plans afresh for each key length, and ours changes with every step.
_ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def size_scheduler(decoder: Decoder, reserved_bytes: int = 0) -> Scheduler:
    """Room for a full batch of dense pages, within half of the free memory and short of what is reserved."""
    config, placement = decoder.config, decoder.placement
    # On a CPU, attention's cost per row outweighs the shared reading of weights well before 8 rows.
    max_rows = {"cpu": 8, "mps": 16}.get(placement.device.type, 64)
    free = free_bytes(placement.device)
    affordable = min(free // 2, free - reserved_bytes) // bytes_per_token(config, placement.dtype)
    budget = min(max_rows * _TOKENS_PER_PAGE, affordable)
    return Scheduler(max(budget, min(config.context, 8192)), max_rows)


class Engine:
    """Sequences join at any time and leave as they end; all that hold a row advance in one pass."""

    def __init__(self, decoder: Decoder, scheduler: Scheduler, drafts: bool = True) -> None:
        self.decoder = decoder
        self.scheduler = scheduler
        self.sequences: list[Sequence] = []  # oldest first
        self._drafts = drafts
        self._cache = KVCache(decoder.config, decoder.placement, scheduler.budget)
        self._rows: list[Sequence] = []  # in the cache's order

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

    def clear(self) -> None:
        self.sequences.clear()
        self._rows.clear()
        self._cache.lengths.clear()

    @torch.inference_mode()
    def step(self) -> list[Sequence]:
        """Start one waiting sequence, or else advance all that run. Returns those that ended."""
        if not self.sequences:
            return []
        plan = self.scheduler.plan(map(self._need, self.sequences), self._cache.width)
        # The sequences that hold rows are always the oldest.
        for sequence in self.sequences[plan.running : len(self._rows)]:
            self._release(sequence)
        self._cache.set_width(plan.width)

        with sdpa_kernel(_ATTENTION_KERNELS):
            if len(self._rows) < plan.running:
                self._start(self.sequences[len(self._rows)])
            else:
                self._advance()

        ended = [sequence for sequence in self._rows if sequence.ended]
        # Before any row moves, or a spoilt one would leave a copy behind.
        for row, sequence in enumerate(self._rows):
            if sequence.error is not None:
                self._cache.clean_row(row)
        for sequence in ended:
            self._release(sequence)
            self.sequences.remove(sequence)
        return ended

    def _need(self, sequence: Sequence) -> int:
        spare = _DRAFT_LENGTH if sequence in self._rows else WIDTH_STEP
        return sequence.length + min(spare, sequence.tokens_left)

    def _start(self, sequence: Sequence) -> None:
        row = self._cache.add_row()
        self._rows.append(sequence)
        try:
            # A sequence that had to give up its row comes back with part of its reply.
            x = torch.cat([sequence.prompt, self.decoder.embed(self._tensor(sequence.token_ids))])
            positions = sequence.positions().to(x.device)
            hidden = self.decoder(x[None], positions[None], PromptAttention(self._cache, row))
        except Exception as error:
            if is_out_of_memory(error):
                raise
            sequence.error = error
            return
        self._cache.lengths[row] = sequence.length
        self._choose([sequence], hidden[:, -1:], draft=[])

    def _advance(self) -> None:
        draft = self._draft()
        fed = self._tensor([[sequence.token_ids[-1], *draft] for sequence in self._rows])
        firsts = [sequence.reply_position + len(sequence.token_ids) - 1 for sequence in self._rows]
        positions = self._tensor([[[first + i] for i in range(1 + len(draft))] for first in firsts])
        hidden = self.decoder(self.decoder.embed(fed), positions, StepAttention(self._cache, 1 + len(draft)))
        self._choose(self._rows, hidden, draft)
        for row, sequence in enumerate(self._rows):
            # All but the newest token are cached. A wrong draft is dropped by not counting it.
            self._cache.lengths[row] = sequence.length - 1

    def _draft(self) -> list[int]:
        # Several rows already share each reading of the weights, which is all that a draft saves.
        if not self._drafts or len(self._rows) > 1:
            return []
        (sequence,) = self._rows
        return sequence.drafts.propose(sequence.token_ids, min(_DRAFT_LENGTH, sequence.tokens_left - 1))

    def _choose(self, sequences: list[Sequence], hidden: Tensor, draft: list[int]) -> None:
        logits = self.decoder.logits(hidden)
        best, choices = logits.max(dim=-1)
        rows = zip(logits, choices.tolist(), (best - logits.logsumexp(dim=-1)).tolist(), strict=True)
        for sequence, (row_logits, row_choices, logprobs) in zip(sequences, rows, strict=True):
            sequence.record(row_logits, row_choices, logprobs, draft)

    def _release(self, sequence: Sequence) -> None:
        row = self._rows.index(sequence)
        self._cache.remove_row(row)
        self._rows[row] = self._rows[-1]
        self._rows.pop()

    def _tensor(self, numbers: object) -> Tensor:
        return torch.tensor(numbers, dtype=torch.long, device=self.decoder.placement.device)

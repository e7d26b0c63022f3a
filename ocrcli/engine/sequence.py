"""One prompt and its reply so far."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import torch
from torch import Tensor

from ocrcli.engine.drafts.sources import Draft, ModelGuess, ReplySoFar, Source
from ocrcli.engine.repeats import RepeatRule

OVERFLOW = "the model's numbers overflowed; use --dtype float32"


@dataclass(eq=False)
class Sequence:
    # Returns [prompt tokens, hidden]. It is the costly part, so it is called when a row is ready.
    embed_prompt: Callable[[], Tensor]
    prompt_length: int
    max_tokens: int
    stop_ids: frozenset[int]
    prompt_positions: Tensor | None = None  # [prompt tokens, 3] for M-RoPE; None counts up from 0
    repeat_rule: RepeatRule | None = None
    is_enough: Callable[[list[int]], bool] | None = None  # asked after each token
    sources: list[Source] = field(default_factory=list)  # of drafts, besides its own two

    token_ids: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)
    steps: int = 0
    drafted: int = 0
    accepted: int = 0  # of the drafted tokens
    overruled: int = 0  # how often the repeat rule barred the token that the model wanted
    had_enough: bool = False
    error: Exception | None = None
    _so_far: ReplySoFar = field(default_factory=ReplySoFar)
    _guess: ModelGuess = field(default_factory=ModelGuess)

    @cached_property
    def prompt(self) -> Tensor:
        return self.embed_prompt()

    @cached_property
    def reply_position(self) -> int:
        """Where the reply starts for RoPE. Under M-RoPE an image takes fewer positions than tokens."""
        return self.prompt_length if self.prompt_positions is None else int(self.prompt_positions.max()) + 1

    @property
    def length(self) -> int:
        return self.prompt_length + len(self.token_ids)

    @property
    def last_position(self) -> int:
        return self.reply_position + len(self.token_ids) - 1

    @property
    def tokens_left(self) -> int:
        return self.max_tokens - len(self.token_ids)

    @property
    def stopped(self) -> bool:
        return bool(self.token_ids) and self.token_ids[-1] in self.stop_ids

    @property
    def ended(self) -> bool:
        return self.stopped or self.had_enough or self.tokens_left == 0 or self.error is not None

    def positions(self) -> Tensor:
        """[length, 1 or 3], for the prompt and the reply so far."""
        if self.prompt_positions is None:
            return torch.arange(self.length)[:, None]
        reply = self.reply_position + torch.arange(len(self.token_ids))
        return torch.cat([self.prompt_positions, reply[:, None].expand(-1, 3)])

    def offers(self, most: int) -> list[Draft]:
        if (most := min(most, self.tokens_left - 1)) < 1:
            return []
        sources = (*self.sources, self._so_far, self._guess)
        return [draft for source in sources if (draft := source.propose(self.token_ids, most))]

    def record(self, verdicts: list[list[float]], draft: list[int], logits: Callable[[int], Tensor]) -> None:
        """Take one step's choices: the first, and each later one whose drafted forerunner was right."""
        self.steps += 1
        self.drafted += len(draft)
        for offset, ((chosen, logprob, guess), drafted) in enumerate(
            zip(verdicts, [*draft, None], strict=True)
        ):
            if not math.isfinite(logprob):
                self.error = FloatingPointError(OVERFLOW)
                return
            choice, self._guess.token = int(chosen), int(guess)
            # Applied after the choice, so that the rule costs the device nothing unless it bites.
            if self.repeat_rule and choice in (banned := self.repeat_rule.banned(self.token_ids)):
                scores = logits(offset).log_softmax(dim=-1)
                scores[list(banned)] = -math.inf
                choice, logprob = int(scores.argmax()), float(scores.max())
                self.overruled += 1
            self.token_ids.append(choice)
            self.logprobs.append(logprob)
            self.had_enough = bool(self.is_enough and self.is_enough(self.token_ids))
            if self.ended or choice != drafted:
                return
            self.accepted += 1

"""One prompt and its reply so far, and the rule against loops that a reply may have to obey."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import torch
from torch import Tensor

from ocrcli.engine.drafts.sources import Draft, DraftSource, Guess, ReplySoFar

OVERFLOW = "the model's numbers overflowed; use --dtype float32"


@dataclass(frozen=True)
class RepeatRule:
    """No run of `size` tokens may stand twice within `window`, unless it ends in an exempt token."""

    size: int
    window: int
    exempt: frozenset[int] = frozenset()

    def banned(self, reply: list[int]) -> set[int]:
        """Return the tokens that may not come next."""
        recent, stem = reply[-self.window :], self.size - 1
        ending = recent[len(recent) - stem :]
        return {
            recent[last]
            for last in range(stem, len(recent))
            if recent[last - 1] == recent[-1] and recent[last - stem : last] == ending
        } - self.exempt


@dataclass(eq=False)
class Sequence:
    # Returns [prompt tokens, hidden]. It is the costly part, so it is called when a row is ready.
    embed_prompt: Callable[[], Tensor]
    prompt_length: int
    max_tokens: int
    stop_ids: frozenset[int]
    prompt_positions: Tensor | None = None  # [prompt tokens, 3] for M-RoPE; None counts up from 0
    repeat_rule: RepeatRule | None = None
    should_stop: Callable[[list[int]], bool] | None = None  # asked after each token
    sources: list[DraftSource] = field(default_factory=list)  # of drafts, besides `_so_far` and `_guess`

    token_ids: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)
    steps: int = 0
    drafted: int = 0
    accepted: int = 0  # of the drafted tokens
    overruled: int = 0  # how often the repeat rule barred the token that the model wanted
    stopped_early: bool = False
    ended: bool = False  # by a stop token, `should_stop`, the limit or an error
    error: Exception | None = None
    _so_far: ReplySoFar = field(default_factory=ReplySoFar)
    _guess: int = -1  # the token that a lookahead layer expects next, or -1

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
    def tokens_left(self) -> int:
        return self.max_tokens - len(self.token_ids)

    @property
    def stopped(self) -> bool:
        return bool(self.token_ids) and self.token_ids[-1] in self.stop_ids

    def need(self, spare: int) -> int:
        """Return the tokens that its row must hold, to have room for up to `spare` more."""
        reply = len(self.token_ids) + spare
        return self.prompt_length + (reply if reply < self.max_tokens else self.max_tokens)

    def fail(self, error: Exception) -> None:
        # The traceback's frames would hold on to the cache.
        self.error, self.ended = error.with_traceback(None), True

    def positions(self) -> Tensor:
        """Return the [length, 1 or 3] positions of the prompt and the reply so far."""
        if self.prompt_positions is None:
            return torch.arange(self.length)[:, None]
        if not self.token_ids:
            return self.prompt_positions
        reply = self.reply_position + torch.arange(len(self.token_ids))
        return torch.cat([self.prompt_positions, reply[:, None].expand(-1, 3)])

    def propose_drafts(self, most: int) -> list[Draft]:
        if (most := min(most, self.tokens_left - 1)) < 1:
            return []
        drafts = [source.propose(self.token_ids, most) for source in (*self.sources, self._so_far)]
        if self._guess >= 0:
            drafts.append([Guess(self._guess, ("model",))])
        return [draft for draft in drafts if draft]

    def record(
        self, predictions: list[list[float]], draft: list[int], logits: Callable[[int], Tensor]
    ) -> None:
        """Append one step's tokens: the first, and each later one for as long as the draft was right."""
        self.steps += 1
        self.drafted += len(draft)
        reply = self.token_ids
        for offset, (chosen, logprob, guess) in enumerate(predictions):
            if not math.isfinite(logprob):
                self.fail(FloatingPointError(OVERFLOW))
                return
            choice, self._guess = int(chosen), int(guess)
            # Applied after the choice, so that the rule costs the device nothing unless it bans one.
            if self.repeat_rule and choice in (banned := self.repeat_rule.banned(reply)):
                scores = logits(offset).log_softmax(dim=-1)
                scores[list(banned)] = -math.inf
                choice, logprob = int(scores.argmax()), float(scores.max())
                self.overruled += 1
            reply.append(choice)
            self.logprobs.append(logprob)
            self.stopped_early = self.should_stop is not None and self.should_stop(reply)
            self.ended = self.stopped_early or choice in self.stop_ids or len(reply) == self.max_tokens
            if self.ended or offset == len(draft) or choice != draft[offset]:
                return
            self.accepted += 1

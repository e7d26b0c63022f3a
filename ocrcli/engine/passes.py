"""The decoder's forward passes, up to the choice of tokens. None of them reads the device."""

from typing import NamedTuple

import torch
from torch import Tensor

from ocrcli.engine.attention import Share, prompt_attention, step_attention
from ocrcli.engine.cache import KVCache
from ocrcli.engine.transfer import upload_integers
from ocrcli.models.decoder import Attention, Decoder, Lookahead


class Outcome(NamedTuple):
    hidden: Tensor  # [tokens, hidden]
    # [tokens, 3]: the next token, its log-probability, and a guess at the one after or else -1.
    # All are floats, which hold any token id exactly, so that one read fetches them.
    verdicts: Tensor


class Passes:
    def __init__(
        self, decoder: Decoder, cache: KVCache, lookahead: Lookahead | None, guess_up_to: int
    ) -> None:
        """A guess costs a second product with the vocabulary, so a step over `guess_up_to` makes none."""
        self.decoder = decoder
        self.cache = cache
        self._lookahead = lookahead
        self._guess_up_to = guess_up_to

    def prompt(self, x: Tensor, positions: Tensor, row: int) -> Outcome:
        """[tokens, hidden] at [tokens, 1 or 3] positions. The outcome is that of the last token."""
        attend = prompt_attention(self.cache, row, len(x))
        hidden = self.decoder(x[None], positions[None], attend)
        return self._choose(hidden, positions[None], attend, known=x[None, 1:])

    def step(self, shares: list[Share]) -> Outcome:
        entries = [
            (token, share.position + offset) for share in shares for offset, token in enumerate(share.tokens)
        ]
        tokens, positions = upload_integers(entries, self.decoder.placement.device).unbind(1)
        return self.forward(tokens, positions, step_attention(self.cache, shares))

    def forward(self, tokens: Tensor, positions: Tensor, attend: Attention) -> Outcome:
        positions = positions[None, :, None]
        hidden = self.decoder(self.decoder.embed(tokens)[None], positions, attend)
        return self._choose(hidden, positions, attend, known=hidden[:, :0])

    def _choose(self, hidden: Tensor, positions: Tensor, attend: Attention, known: Tensor) -> Outcome:
        """`known` embeds what follows each of the first tokens, so those need no choice."""
        decoder, skipped = self.decoder, known.shape[1]
        logits = decoder.logits(hidden[0, skipped:])
        best, choices = logits.max(dim=-1)
        guesses = torch.full_like(choices, -1)
        if self._lookahead:
            # It runs even when no guess is wanted, or its own keys would have gaps.
            following = torch.cat([known, decoder.embed(choices)[None]], dim=1)
            cos, sin = decoder.rotary(positions, hidden.dtype)
            ahead = self._lookahead(following, decoder.norm(hidden), cos, sin, attend)
            if len(choices) <= self._guess_up_to:
                guesses = decoder.head(ahead[0, skipped:]).argmax(dim=-1)
        verdicts = torch.stack([choices.float(), best - logits.logsumexp(dim=-1), guesses.float()], dim=1)
        return Outcome(hidden[0, skipped:], verdicts)

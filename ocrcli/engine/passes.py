"""The decoder's forward passes, up to the choice of tokens. None of them reads the device."""

from typing import NamedTuple

import torch
from torch import Tensor

from ocrcli.engine.attention import RowFeed, prompt_attention, step_attention
from ocrcli.engine.cache import KVCache
from ocrcli.engine.device import upload_integers
from ocrcli.engine.interfaces import Attention, DecoderNetwork, Lookahead


class PassResult(NamedTuple):
    hidden: Tensor  # [tokens, hidden]
    # [tokens, 3]: the next token, its log-probability, and a guess at the one after or else -1.
    # All are floats, which hold any token id exactly, so that one read fetches them.
    predictions: Tensor


class ForwardPasses:
    def __init__(
        self, decoder: DecoderNetwork, cache: KVCache, lookahead: Lookahead | None, lookahead_limit: int
    ) -> None:
        """A step of over `lookahead_limit` tokens makes no guess, which costs a second pass of the head."""
        self.decoder = decoder
        self.cache = cache
        self._lookahead = lookahead
        self._lookahead_limit = lookahead_limit

    def prompt(self, x: Tensor, positions: Tensor, row: int) -> PassResult:
        """Run [tokens, hidden] at [tokens, 1 or 3] positions, and return the last token's result."""
        attend = prompt_attention(self.cache, row, len(x))
        hidden = self.decoder(x[None], positions[None], attend)
        return self._choose(hidden, positions[None], attend, known=x[None, 1:])

    def step(self, feeds: list[RowFeed]) -> PassResult:
        entries = [
            (token, feed.position + offset) for feed in feeds for offset, token in enumerate(feed.tokens)
        ]
        tokens, positions = upload_integers(entries, self.decoder.placement.device).unbind(1)
        return self.forward(tokens, positions, step_attention(self.cache, feeds))

    def forward(self, tokens: Tensor, positions: Tensor, attend: Attention) -> PassResult:
        positions = positions[None, :, None]
        hidden = self.decoder(self.decoder.embed(tokens)[None], positions, attend)
        return self._choose(hidden, positions, attend, known=hidden[:, :0])

    def _choose(self, hidden: Tensor, positions: Tensor, attend: Attention, known: Tensor) -> PassResult:
        """Choose each token's successor. `known` embeds those of the first tokens, which need no choice."""
        decoder, skipped = self.decoder, known.shape[1]
        logits = decoder.logits(hidden[0, skipped:])
        best, choices = logits.max(dim=-1)
        guesses = torch.full_like(choices, -1)
        if self._lookahead:
            # It runs even when no guess is wanted, or its own keys would have gaps.
            following = torch.cat([known, decoder.embed(choices)[None]], dim=1)
            cos, sin = decoder.rotary(positions, hidden.dtype)
            ahead = self._lookahead(following, decoder.norm(hidden), cos, sin, attend)
            if len(choices) <= self._lookahead_limit:
                guesses = decoder.head(ahead[0, skipped:]).argmax(dim=-1)
        predictions = torch.stack([choices.float(), best - logits.logsumexp(dim=-1), guesses.float()], dim=1)
        return PassResult(hidden[0, skipped:], predictions)

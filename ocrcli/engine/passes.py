"""The decoder's forward passes, up to the choice of tokens. None of them reads the device."""

from itertools import accumulate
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

    def prompts(self, x: Tensor, positions: Tensor, rows: list[int], lengths: list[int]) -> PassResult:
        """Run prompts that lie end to end, and return the result of each one's last token.

        `x` is [tokens, hidden], and `positions` is [tokens, 1 or 3].
        """
        lasts = upload_integers([end - 1 for end in accumulate(lengths)], x.device)
        return self._run(x, positions[None], prompt_attention(self.cache, rows, lengths), lasts)

    def step(self, feeds: list[RowFeed]) -> PassResult:
        entries = [
            (token, feed.position + offset) for feed in feeds for offset, token in enumerate(feed.tokens)
        ]
        tokens, positions = upload_integers(entries, self.decoder.placement.device).unbind(1)
        return self.forward(tokens, positions, step_attention(self.cache, feeds))

    def forward(self, tokens: Tensor, positions: Tensor, attend: Attention) -> PassResult:
        return self._run(self.decoder.embed(tokens), positions[None, :, None], attend, slice(None))

    def _run(self, x: Tensor, positions: Tensor, attend: Attention, open_ended: Tensor | slice) -> PassResult:
        """Choose the successors of the `open_ended` tokens. That of any other is the next token of `x`."""
        decoder = self.decoder
        hidden = decoder(x[None], positions, attend)
        chosen_from = hidden[0, open_ended]
        logits = decoder.logits(chosen_from)
        best, choices = logits.max(dim=-1)
        guesses = torch.full_like(choices, -1)
        if self._lookahead:
            # It runs even when no guess is wanted, or its own keys would have gaps.
            following = x.roll(-1, dims=0)
            following[open_ended] = decoder.embed(choices)
            cos, sin = decoder.rotary(positions, hidden.dtype)
            ahead = self._lookahead(following[None], decoder.norm(hidden), cos, sin, attend)
            if len(choices) <= self._lookahead_limit:
                guesses = decoder.head(ahead[0, open_ended]).argmax(dim=-1)
        predictions = torch.stack([choices.float(), best - logits.logsumexp(dim=-1), guesses.float()], dim=1)
        return PassResult(chosen_from, predictions)

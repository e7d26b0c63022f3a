"""What the engine needs of a decoder. The networks in models/ provide it."""

from dataclasses import dataclass
from typing import Protocol

from torch import Tensor, nn

from ocrcli.engine.device import Placement


@dataclass(frozen=True)
class ExpertsConfig:
    count: int
    per_token: int
    width: int
    shared_width: int
    first_layer: int  # the layers before it are dense


@dataclass(frozen=True)
class DecoderConfig:
    layers: int
    hidden: int
    heads: int
    kv_heads: int
    head_dim: int
    mlp_width: int
    vocabulary: int
    context: int
    norm_eps: float
    rope_theta: float
    mrope_sections: tuple[int, ...] = ()  # PaddleOCR-VL, GLM-OCR
    rope_pairs_neighbours: bool = False  # GLM-OCR
    norms_after: bool = False  # GLM-OCR also norms what attention and the MLP put out
    experts: ExpertsConfig | None = None  # DeepSeek-OCR 1 and 2
    qkv_bias: bool = False  # the Qwen2 inside DeepSeek-OCR 2's vision tower


class Attention(Protocol):
    """The cache's side of one forward pass."""

    def __call__(self, layer: int, queries: Tensor, keys_values: Tensor) -> Tensor:
        """Store the new keys and values, and attend to all that each row holds.

        Both are [rows, tokens, heads, head_dim], the key heads before the value heads.
        The result is [rows, tokens, heads * head_dim].
        """


class Lookahead(Protocol):
    """A layer that guesses the token after the next. It keeps its keys in one more layer of the cache."""

    def __call__(
        self, following: Tensor, states: Tensor, cos: Tensor, sin: Tensor, attend: Attention
    ) -> Tensor:
        """Return the states that the decoder's head turns into the guess.

        `states` are the decoder's, after its last norm, and `following` embeds the token after each.
        """


class DecoderNetwork(Protocol):
    """A language decoder. `Decoder` in models/decoder.py explains each part."""

    config: DecoderConfig
    placement: Placement
    norm: nn.Module
    head: nn.Module
    rotary: nn.Module

    def __call__(self, x: Tensor, positions: Tensor, attend: Attention) -> Tensor: ...

    def embed(self, token_ids: Tensor) -> Tensor: ...

    def logits(self, hidden: Tensor) -> Tensor: ...

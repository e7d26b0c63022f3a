"""What a model family's module provides: `load(folder, placement)`, which returns a `Model`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from PIL.Image import Image
from torch import Tensor

from ocrcli.engine.device import Placement
from ocrcli.engine.interfaces import Lookahead
from ocrcli.engine.sequence import RepeatRule
from ocrcli.models.decoder import Decoder
from ocrcli.models.settings import Settings, image_settings, read_json
from ocrcli.models.vision import Normaliser
from ocrcli.models.vocabulary import ChatVocabulary, Vocabulary
from ocrcli.models.weights import Weights


@dataclass(frozen=True)
class Prompt:
    token_ids: list[int]  # with a placeholder for each of the image's embeddings
    views: tuple[Tensor, ...]  # [..., height, width, 3] bytes, as the family's `encode` wants them
    positions: Tensor | None = None  # [tokens, 3] for M-RoPE; None counts up from 0
    tile_keys: tuple[bytes, ...] = ()  # for a family that sees tiles: equal tiles have equal keys


class Model(ABC):
    """A vision tower and a decoder, with what turns an image and an instruction into their inputs."""

    decoder: Decoder
    vocabulary: Vocabulary
    image_token_id: int
    stop_ids: frozenset[int]
    repeat_rule: RepeatRule | None = None
    lookahead: Lookahead | None = None

    @abstractmethod
    def prepare(self, image: Image, instruction: str, settings: Settings) -> Prompt:
        """Resize and tokenise. It runs on a worker thread and must leave the device alone.

        It must start no parallel op of torch's either. With a second team of threads, even an idle one,
        OpenMP sleeps between ops where it would spin, and a decode step on a CPU takes 70% longer.

        `settings` come from the card, and are laid over the checkpoint's own image settings.
        """

    @abstractmethod
    def encode(self, prompts: Sequence[Prompt], batch_tokens: int = 0) -> Iterator[Tensor]:
        """Yield the [placeholders, hidden] embeddings of each prompt in turn, in parts to show progress.

        Tiles go through the tower together up to `batch_tokens`, counting four patches as a token.
        """


class ChatModel(Model):
    """A model whose checkpoint has a chat template and image settings, as most have."""

    def __init__(
        self, config: Settings, image: Settings, vocabulary: ChatVocabulary, weights: Weights
    ) -> None:
        self.vocabulary: ChatVocabulary = vocabulary
        self.image_token_id = config["image_token_id"]
        self.normalise = Normaliser(image["image_mean"], image["image_std"], weights.placement)
        self._build(config, image, weights)

    @classmethod
    def load(cls, folder: Path, placement: Placement) -> Self:
        config, image = read_json(folder / "config.json"), image_settings(folder)
        return cls(config, image, ChatVocabulary(folder), Weights.from_folder(folder, placement))

    @abstractmethod
    def _build(self, config: Settings, image: Settings, weights: Weights) -> None:
        """Build the networks and set `stop_ids`, from config.json and the image processor's settings."""

"""What a model family's module offers: `load(folder, placement, resolution)`, which returns a `Model`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from PIL.Image import Image
from torch import Tensor

from ocrcli.models.decoder import Decoder
from ocrcli.models.vocabulary import Vocabulary


@dataclass(frozen=True)
class Prompt:
    token_ids: list[int]  # with a placeholder for each of the image's embeddings
    pixels: Tensor  # laid out as the family's `encode` wants them
    positions: Tensor | None = None  # [tokens, 3] for M-RoPE; None counts up from 0


class Model(Protocol):
    decoder: Decoder
    vocabulary: Vocabulary
    image_token_id: int
    stop_ids: frozenset[int]

    def prepare(self, image: Image, instruction: str) -> Prompt:
        """Resize and tokenise. It runs on a worker thread and must leave the device alone."""

    def encode(self, pixels: Tensor) -> Iterator[Tensor]:
        """The image's [placeholders, hidden] embeddings, in parts so that progress can be shown."""

"""What a model family's module offers: `load(folder, placement)`, which returns a `Model`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from PIL.Image import Image
from torch import Tensor

from ocrcli.engine.repeats import RepeatRule
from ocrcli.models.decoder import Decoder, Lookahead
from ocrcli.models.settings import Settings
from ocrcli.models.vocabulary import Vocabulary


@dataclass(frozen=True)
class Prompt:
    token_ids: list[int]  # with a placeholder for each of the image's embeddings
    views: tuple[Tensor, ...]  # [..., height, width, 3] bytes, as the family's `encode` wants them
    positions: Tensor | None = None  # [tokens, 3] for M-RoPE; None counts up from 0
    tile_keys: tuple[bytes, ...] = ()  # for a family that sees tiles: equal tiles have equal keys


class Model(Protocol):
    decoder: Decoder
    image_token_id: int
    stop_ids: frozenset[int]

    @property
    def vocabulary(self) -> Vocabulary: ...

    @property
    def repeat_rule(self) -> RepeatRule | None: ...

    @property
    def lookahead(self) -> Lookahead | None: ...

    def prepare(self, image: Image, instruction: str, settings: Settings) -> Prompt:
        """Resize and tokenise. It runs on a worker thread and must leave the device alone.

        It must start no parallel op of torch's either. With a second team of threads, even an idle one,
        OpenMP sleeps between ops where it would spin, and a decode step on a CPU takes 70% longer.

        `settings` come from the card, and are laid over the checkpoint's own image settings.
        """

    def encode(self, prompts: Sequence[Prompt], room: int = 0) -> Iterator[Tensor]:
        """[placeholders, hidden] for one prompt after another, in parts so that progress can be shown.

        Tiles go through the tower together as far as they fit in `room`, of four patches to the unit.
        """

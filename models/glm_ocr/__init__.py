"""GLM-OCR: its own vision tower, a decoder with four norms a layer, and a layer that guesses ahead."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from torch import Tensor

from ocrcli.engine.device import Placement
from ocrcli.models.base import Prompt
from ocrcli.models.decoder import Decoder
from ocrcli.models.glm_ocr.lookahead import MtpLayer
from ocrcli.models.glm_ocr.tower import Tower
from ocrcli.models.patches import Pack, block_prompt, fit_to_blocks
from ocrcli.models.settings import Settings, decoder_config, image_settings, read_json
from ocrcli.models.vision import Normaliser
from ocrcli.models.vocabulary import ChatVocabulary, Vocabulary
from ocrcli.models.weights import Weights


def load(folder: Path, placement: Placement) -> "GlmOcr":
    return GlmOcr(
        read_json(folder / "config.json"),
        image_settings(folder),
        ChatVocabulary(folder),
        Weights.from_folder(folder, placement),
    )


def stop_ids(config: Settings, vocabulary: Vocabulary) -> frozenset[int]:
    # A reply usually ends with <|user|>, which a fine-tuning script may drop from the config.
    named = np.atleast_1d(config["text_config"].get("eos_token_id") or []).tolist()
    return frozenset([*named, *map(vocabulary.token_id, ("<|user|>", "<|endoftext|>"))])


class GlmOcr:
    repeat_rule = None

    def __init__(
        self, config: Settings, image: Settings, vocabulary: ChatVocabulary, weights: Weights
    ) -> None:
        self.vocabulary = vocabulary
        self.image_token_id: int = config["image_token_id"]
        self.stop_ids = stop_ids(config, vocabulary)
        self._size: Settings = image["size"]
        self.normalise = Normaliser(image["image_mean"], image["image_std"], weights.placement)

        text = replace(decoder_config(config["text_config"]), rope_pairs_neighbours=True, norms_after=True)
        self.vision = Tower(weights / "model.visual", config["vision_config"])
        self.decoder = Decoder(weights / "model.language_model", text, weights / "lm_head")
        # It is stored as one layer more than the decoder has. transformers drops it from what it saves.
        extra = weights / f"model.language_model.layers.{text.layers}"
        self.lookahead = MtpLayer(extra, text) if "eh_proj.weight" in extra else None
        weights.check_all_used()

    def prepare(self, image: Image.Image, instruction: str, settings: Settings) -> Prompt:
        limits, block = settings.get("size", self._size), self.vision.patch * self.vision.merge
        # The limits count the pixels of all the frames that a still image is repeated into.
        fewest, most = (limits[edge] / self.vision.frames for edge in ("shortest_edge", "longest_edge"))
        size = resized(*image.size, block, fewest, most)
        token_ids = self.vocabulary.encode(self.vocabulary.chat(instruction))
        return block_prompt(
            token_ids, self.image_token_id, image.resize(size, Image.Resampling.BICUBIC), block
        )

    def encode(self, prompts: Sequence[Prompt], room: int = 0) -> Iterator[Tensor]:
        vision = self.vision
        yield vision(Pack(prompts, self.normalise, vision.patch, vision.merge, vision.head_dim))


def resized(width: int, height: int, block: int, fewest: float, most: float) -> tuple[int, int]:
    if min(width, height) < block:
        grow = block / min(width, height)
        width, height = int(width * grow), int(height * grow)
    return fit_to_blocks(width, height, block, fewest, most)

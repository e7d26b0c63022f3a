"""Granite-Docling: SigLIP over square tiles, a pixel shuffle, and a Llama decoder (Idefics3's layout)."""

import json
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ocrcli.engine.device import Placement
from ocrcli.models.base import Prompt
from ocrcli.models.decoder import Decoder, DecoderConfig
from ocrcli.models.siglip import Siglip, SiglipConfig
from ocrcli.models.vocabulary import Vocabulary
from ocrcli.models.weights import Weights

_IMAGE = "<image>"
_BORDER = "<fake_token_around_image>"


def load(folder: Path, placement: Placement, resolution: Mapping[str, Any]) -> "GraniteDocling":
    # transformers 5 saves the image settings inside processor_config.json.
    image_settings = _json(folder / "processor_config.json").get("image_processor") or _json(
        folder / "preprocessor_config.json"
    )
    return GraniteDocling(
        _json(folder / "config.json"),
        {**image_settings, **resolution},
        Vocabulary(folder),
        Weights.from_folder(folder, placement),
    )


class GraniteDocling:
    def __init__(
        self,
        config: Mapping[str, Any],
        image_settings: Mapping[str, Any],
        vocabulary: Vocabulary,
        weights: Weights,
    ) -> None:
        self.vocabulary = vocabulary
        self.image_token_id: int = config["image_token_id"]
        self.stop_ids = frozenset(np.atleast_1d(config["text_config"]["eos_token_id"]).tolist())

        vision = SiglipConfig.model_validate(config["vision_config"])
        self._placement = weights.placement
        self._tile = vision.image_size
        self._long_side: int = image_settings["size"]["longest_edge"]
        self._resample = Image.Resampling(image_settings["resample"])
        self._mean = torch.tensor(image_settings["image_mean"], device=self._placement.device)
        self._std = torch.tensor(image_settings["image_std"], device=self._placement.device)
        self._shuffle: int = config["scale_factor"]
        self._tokens_per_side = vision.image_size // vision.patch_size // self._shuffle

        text = _decoder_config(config["text_config"])
        self.vision = Siglip(weights / "model.vision_model", vision)
        self.projector = weights.linear(
            vision.hidden_size * self._shuffle**2, {"model.connector.modality_projection.proj": text.hidden}
        )
        tied = config.get("tie_word_embeddings") and "lm_head.weight" not in weights
        self.decoder = Decoder(weights / "model.text_model", text, None if tied else weights / "lm_head")
        weights.check_all_used()

    def prepare(self, image: Image.Image, instruction: str) -> Prompt:
        tile = self._tile
        # Two resizes, not one: the model was trained on pixels that went through both.
        image = image.resize(scale_long_side(*image.size, self._long_side), self._resample)
        columns, rows = tile_grid(*image.size, tile)
        image = image.resize((columns * tile, rows * tile), self._resample)

        placeholders = _IMAGE * self._tokens_per_side**2
        tiles, layout = [], ""
        if rows * columns > 1:
            for row in range(rows):
                for column in range(columns):
                    tiles.append(
                        image.crop((column * tile, row * tile, (column + 1) * tile, (row + 1) * tile))
                    )
                    layout += f"{_BORDER}<row_{row + 1}_col_{column + 1}>{placeholders}"
                layout += "\n"
            layout += "\n"
        tiles.append(image.resize((tile, tile), self._resample))
        layout += f"{_BORDER}<global-img>{placeholders}{_BORDER}"

        token_ids = self.vocabulary.encode(self.vocabulary.chat(instruction).replace(_IMAGE, layout, 1))
        return Prompt(token_ids, torch.from_numpy(np.stack([np.asarray(tile) for tile in tiles])))

    def encode(self, pixels: Tensor) -> Iterator[Tensor]:
        side, shuffle = self._tokens_per_side, self._shuffle
        # One tile already fills a CPU, and more would push its activations out of the cache.
        for tiles in pixels.split(1 if self._placement.device.type == "cpu" else 8):
            patches = self.vision(self.normalise(tiles))
            squares = patches.view(len(tiles), side, shuffle, side, -1).transpose(2, 3)
            yield self.projector(squares.reshape(len(tiles) * side * side, -1))

    def normalise(self, tiles: Tensor) -> Tensor:
        return ((tiles.to(self._placement.device) / 255 - self._mean) / self._std).to(self._placement.dtype)


def scale_long_side(width: int, height: int, long_side: int) -> tuple[int, int]:
    """The short side follows in proportion, rounded down and then up to an even number."""
    ratio = width / height
    short = int(long_side / ratio if width >= height else long_side * ratio)
    short = max(short + short % 2, 1)
    return (long_side, short) if width >= height else (short, long_side)


def tile_grid(width: int, height: int, tile: int) -> tuple[int, int]:
    """Columns and rows: the long side grows to whole tiles, and the short side follows and does too."""
    ratio = width / height
    along = math.ceil(max(width, height) / tile)
    short = int(along * tile / ratio if width >= height else along * tile * ratio)
    across = max(math.ceil(short / tile), 1)
    return (along, across) if width >= height else (across, along)


def _decoder_config(text: Mapping[str, Any]) -> DecoderConfig:
    return DecoderConfig(
        layers=text["num_hidden_layers"],
        hidden=text["hidden_size"],
        heads=text["num_attention_heads"],
        kv_heads=text["num_key_value_heads"],
        head_dim=text["head_dim"],
        mlp_width=text["intermediate_size"],
        vocabulary=text["vocab_size"],
        context=text["max_position_embeddings"],
        norm_eps=text["rms_norm_eps"],
        rope_theta=text.get("rope_parameters", text)["rope_theta"],
    )


def _json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes())

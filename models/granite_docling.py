"""Granite-Docling: SigLIP over square tiles, a pixel shuffle, and a Llama decoder (Idefics3's layout)."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image
from torch import Tensor

from ocrcli.models.base import ChatModel, Prompt
from ocrcli.models.decoder import Decoder
from ocrcli.models.settings import Settings, decoder_config
from ocrcli.models.tiles import TileEncoder, tiled_prompt, to_tiles
from ocrcli.models.vision import Siglip
from ocrcli.models.weights import Weights

_IMAGE = "<image>"
_BORDER = "<fake_token_around_image>"


class GraniteDocling(ChatModel):
    def _build(self, config: Settings, image: Settings, weights: Weights) -> None:
        self.stop_ids = frozenset(np.atleast_1d(config["text_config"]["eos_token_id"]).tolist())
        self._size: Settings = image["size"]
        self._resample = Image.Resampling(image["resample"])

        text = decoder_config(config["text_config"])
        self.vision = Siglip(weights / "model.vision_model", config["vision_config"])
        self._shuffle: int = config["scale_factor"]
        self._tokens_per_side = self.vision.side // self._shuffle
        self.projector = weights.linear(
            self.vision.hidden * self._shuffle**2, {"model.connector.modality_projection.proj": text.hidden}
        )
        self._tiles = TileEncoder(self.normalise, weights.placement)
        tied = config.get("tie_word_embeddings") and "lm_head.weight" not in weights
        self.decoder = Decoder(weights / "model.text_model", text, None if tied else weights / "lm_head")
        weights.check_all_used()

    def prepare(self, image: Image.Image, instruction: str, settings: Settings) -> Prompt:
        tile = self.vision.side * self.vision.patch
        long_side = settings.get("size", self._size)["longest_edge"]
        # Two resizes, not one: the model was trained on pixels that went through both.
        image = image.resize(scale_long_side(*image.size, long_side), self._resample)
        columns, rows = tile_grid(*image.size, tile)
        image = image.resize((columns * tile, rows * tile), self._resample)

        placeholders = _IMAGE * self._tokens_per_side**2
        views, layout = [image.resize((tile, tile), self._resample)], ""
        if rows * columns > 1:
            views.insert(0, image)
            for row in range(rows):
                for column in range(columns):
                    layout += f"{_BORDER}<row_{row + 1}_col_{column + 1}>{placeholders}"
                layout += "\n"
            layout += "\n"
        layout += f"{_BORDER}<global-img>{placeholders}{_BORDER}"

        token_ids = self.vocabulary.encode(self.vocabulary.chat(instruction).replace(_IMAGE, layout, 1))
        return tiled_prompt(token_ids, [to_tiles(view, tile) for view in views])

    def encode(self, prompts: Sequence[Prompt], batch_tokens: int = 0) -> Iterator[Tensor]:
        return self._tiles.encode(prompts, batch_tokens, self._encode_tiles)

    def _encode_tiles(self, tiles: Tensor) -> Tensor:
        side, shuffle, patch = self._tokens_per_side, self._shuffle, self.vision.patch
        patches = tiles.unfold(1, patch, patch).unfold(2, patch, patch)
        x = self.vision(patches.flatten(3).flatten(1, 2), self.vision.positions)
        squares = x.view(len(tiles), side, shuffle, side, -1).transpose(2, 3)
        return self.projector(squares.reshape(len(tiles), side * side, -1))


def scale_long_side(width: int, height: int, long_side: int) -> tuple[int, int]:
    """Return the scaled size. The short side is rounded down and then up to an even number."""
    ratio = width / height
    short = int(long_side / ratio if width >= height else long_side * ratio)
    short = max(short + short % 2, 1)
    return (long_side, short) if width >= height else (short, long_side)


def tile_grid(width: int, height: int, tile: int) -> tuple[int, int]:
    """Return columns and rows. The long side grows to whole tiles, and then the short side does."""
    ratio = width / height
    along = math.ceil(max(width, height) / tile)
    short = int(along * tile / ratio if width >= height else along * tile * ratio)
    across = max(math.ceil(short / tile), 1)
    return (along, across) if width >= height else (across, along)


load = GraniteDocling.load

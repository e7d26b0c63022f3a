"""DeepSeek-OCR 1 and 2: SAM, then CLIP (1) or a Qwen2 with learnt queries (2), and an MoE decoder."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from PIL.Image import Image
from torch import Tensor

from ocrcli.engine.device import Placement
from ocrcli.engine.repeats import RepeatRule
from ocrcli.models.base import Prompt
from ocrcli.models.decoder import Decoder, DecoderConfig
from ocrcli.models.deepseek_ocr.clip import Clip
from ocrcli.models.deepseek_ocr.names import to_vendor_names
from ocrcli.models.deepseek_ocr.queries import QueryEncoder
from ocrcli.models.deepseek_ocr.sam import Sam
from ocrcli.models.deepseek_ocr.sizes import read_sizes
from ocrcli.models.deepseek_ocr.views import count_embeddings, cut_views
from ocrcli.models.settings import Settings, read_json
from ocrcli.models.tiles import TileEncoder, tiled_prompt
from ocrcli.models.vision import Normaliser
from ocrcli.models.vocabulary import Vocabulary
from ocrcli.models.weights import Weights

IMAGE_TOKEN = "<image>"
# The vendor's code fixes these, whatever processor_config.json says.
MEAN = STD = (0.5, 0.5, 0.5)


def load(folder: Path, placement: Placement) -> "DeepseekOcr":
    return DeepseekOcr(
        read_json(folder / "config.json"), Vocabulary(folder), Weights.from_folder(folder, placement)
    )


def repeat_rule(vocabulary: Vocabulary) -> RepeatRule:
    """The vendor's, which lets a table have any number of empty cells."""
    return RepeatRule(size=30, window=90, exempt=frozenset(map(vocabulary.token_id, ("<td>", "</td>"))))


def prompt_ids(vocabulary: Vocabulary, first_id: int, embeddings: int, instruction: str) -> list[int]:
    """There is no chat template: no roles, and no space after the instruction."""
    return [
        first_id,
        *[vocabulary.token_id(IMAGE_TOKEN)] * embeddings,
        *vocabulary.encode(f"\n{instruction}"),
    ]


class DeepseekOcr:
    lookahead = None

    def __init__(self, config: Settings, vocabulary: Vocabulary, weights: Weights) -> None:
        weights = to_vendor_names(weights)
        sizes = read_sizes(config, weights)
        self.vocabulary = vocabulary
        self.image_token_id = vocabulary.token_id(IMAGE_TOKEN)
        self.stop_ids = frozenset(sizes.stop_ids)
        self.repeat_rule = repeat_rule(vocabulary)
        self.normalise = Normaliser(MEAN, STD, weights.placement)
        self._tiles = TileEncoder(self.normalise, weights.placement)
        self._first_id = sizes.first_id

        model, hidden = weights / "model", sizes.text.hidden
        self.sam = Sam(model / "sam_model", sizes.sam)
        self.second: Clip | QueryEncoder
        if isinstance(sizes.second, DecoderConfig):
            self.second = QueryEncoder(model / "qwen2_model", sizes.second)
            self.newline = None
        else:
            self.second = Clip(model / "vision_model", sizes.second)
            self.newline = model.parameter("image_newline", hidden)
        self.projector = model.linear(self.second.outputs, {"projector.layers": hidden}, bias=True)
        self.separator = model.parameter("view_seperator", hidden)
        self.decoder = Decoder(model, sizes.text, weights / "lm_head")
        weights.check_all_used()

    def prepare(self, image: Image, instruction: str, settings: Settings) -> Prompt:
        version = 2 if self.newline is None else 1
        views = cut_views(image, settings, version)
        token_ids = prompt_ids(self.vocabulary, self._first_id, count_embeddings(views, version), instruction)
        return tiled_prompt(token_ids, views)

    def encode(self, prompts: Sequence[Prompt], room: int = 0) -> Iterator[Tensor]:
        tiles = self._tiles.encode(
            prompts, room, lambda pixels: self.projector(self.second(self.sam(pixels)))
        )
        for prompt in prompts:
            # The tiles come before the overview, whatever config.json's `global_view_pos` says.
            for grid in prompt.views:
                for row in grid:
                    yield self._join([next(tiles) for _ in row])
            yield self.separator[None]

    def _join(self, tiles: list[Tensor]) -> Tensor:
        """One row of [side, side, hidden] tiles. Version 1 reads across them, line by line."""
        if self.newline is None:
            return torch.cat(tiles).flatten(0, 1)
        return torch.cat([*tiles, self.newline.expand(len(tiles[0]), 1, -1)], dim=1).flatten(0, 1)

"""DeepSeek-OCR 1 and 2: SAM, then CLIP (1) or a Qwen2 with learnt queries (2), and an MoE decoder."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor

from ocrcli.engine.device import Placement
from ocrcli.engine.interfaces import DecoderConfig
from ocrcli.engine.sequence import RepeatRule
from ocrcli.models.base import Model, Prompt
from ocrcli.models.decoder import Decoder
from ocrcli.models.deepseek_ocr.checkpoint import read_sizes, to_vendor_names
from ocrcli.models.deepseek_ocr.sam import PIXELS_PER_EMBEDDING, Sam
from ocrcli.models.deepseek_ocr.second_stage import Clip, QueryEncoder
from ocrcli.models.settings import Settings, read_json
from ocrcli.models.tiles import TileEncoder, tiled_prompt, to_tiles
from ocrcli.models.vision import Normaliser
from ocrcli.models.vocabulary import Vocabulary
from ocrcli.models.weights import Weights

IMAGE_TOKEN = "<image>"
# The vendor's code fixes these, whatever processor_config.json says.
MEAN = STD = (0.5, 0.5, 0.5)
_GREY = (127, 127, 127)
_BICUBIC = Image.Resampling.BICUBIC


def load(folder: Path, placement: Placement) -> "DeepseekOcr":
    config = read_json(folder / "config.json")
    return DeepseekOcr(config, Vocabulary(folder), Weights.from_folder(folder, placement))


def repeat_rule(vocabulary: Vocabulary) -> RepeatRule:
    """Return the vendor's rule against loops, which lets a table have any number of empty cells."""
    return RepeatRule(size=30, window=90, exempt=frozenset(map(vocabulary.token_id, ("<td>", "</td>"))))


def prompt_ids(vocabulary: Vocabulary, bos_id: int, embeddings: int, instruction: str) -> list[int]:
    """Return the prompt's tokens. There is no chat template: no roles, and no space after the instruction."""
    placeholders = [vocabulary.token_id(IMAGE_TOKEN)] * embeddings
    return [bos_id, *placeholders, *vocabulary.encode(f"\n{instruction}")]


class DeepseekOcr(Model):
    def __init__(self, config: Settings, vocabulary: Vocabulary, weights: Weights) -> None:
        weights = to_vendor_names(weights)
        sizes = read_sizes(config, weights)
        self.vocabulary = vocabulary
        self.image_token_id = vocabulary.token_id(IMAGE_TOKEN)
        self.stop_ids = frozenset(sizes.stop_ids)
        self.repeat_rule = repeat_rule(vocabulary)
        self.normalise = Normaliser(MEAN, STD, weights.placement)
        self._tiles = TileEncoder(self.normalise, weights.placement)
        self._bos_id = sizes.bos_id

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

    def prepare(self, image: Image.Image, instruction: str, settings: Settings) -> Prompt:
        version = 2 if self.newline is None else 1
        views = cut_views(image, settings, version)
        token_ids = prompt_ids(self.vocabulary, self._bos_id, count_embeddings(views, version), instruction)
        return tiled_prompt(token_ids, views)

    def encode(self, prompts: Sequence[Prompt], batch_tokens: int = 0) -> Iterator[Tensor]:
        tiles = self._tiles.encode(
            prompts, batch_tokens, lambda pixels: self.projector(self.second(self.sam(pixels)))
        )
        for prompt in prompts:
            # The tiles come before the overview, whatever config.json's `global_view_pos` says.
            for grid in prompt.views:
                for row in grid:
                    yield self._join([next(tiles) for _ in row])
            yield self.separator[None]

    def _join(self, tiles: list[Tensor]) -> Tensor:
        """Join one row of [side, side, hidden] tiles. Version 1 reads across them, line by line."""
        if self.newline is None:
            return torch.cat(tiles).flatten(0, 1)
        return torch.cat([*tiles, self.newline.expand(len(tiles[0]), 1, -1)], dim=1).flatten(0, 1)


def cut_views(image: Image.Image, mode: Settings, version: int) -> tuple[Tensor, ...]:
    """Return a large page's tiles and then a square overview, each as [rows, columns, side, side, 3]."""
    side, tile = mode["overview"], mode.get("tile")
    square = image.resize((side, side), _BICUBIC) if mode.get("stretch") else _padded(image, side, version)
    overview = to_tiles(square, side)
    if not tile or max(image.size) <= tile:
        return (overview,)
    columns, rows = tile_grid(*image.size, tile, mode["most_tiles"])
    return to_tiles(image.resize((columns * tile, rows * tile), _BICUBIC), tile), overview


def count_embeddings(views: tuple[Tensor, ...], version: int) -> int:
    total = 1  # the separator
    for view in views:
        rows, columns, side = view.shape[0], view.shape[1], view.shape[2] // PIXELS_PER_EMBEDDING
        total += rows * side * (columns * side + (version == 1))  # version 1 ends each line with a newline
    return total


def tile_grid(width: int, height: int, tile: int, most: int) -> tuple[int, int]:
    """Return the columns and rows nearest in shape: of equals, the largest that the image half fills."""
    grids = [(columns, rows) for columns in range(1, most + 1) for rows in range(1, most // columns + 1)]
    grids = sorted(grids[1:], key=lambda grid: grid[0] * grid[1])
    misfits = {grid: abs(width / height - grid[0] / grid[1]) for grid in grids}
    first, *others = (grid for grid in grids if misfits[grid] == min(misfits.values()))
    return [first, *(grid for grid in others if width * height > grid[0] * grid[1] * tile**2 / 2)][-1]


def _padded(image: Image.Image, side: int, version: int) -> Image.Image:
    # Version 1 rounds as Pillow's `pad` does, and version 2 as transformers does: a pixel apart at most.
    longest = max(image.size)
    width, height = (
        max(round(length / longest * side if version == 1 else length * (side / longest)), 1)
        for length in image.size
    )
    left, top = (round(gap / 2) if version == 1 else gap // 2 for gap in (side - width, side - height))
    square = Image.new("RGB", (side, side), _GREY)
    square.paste(image.resize((width, height), _BICUBIC), (left, top))
    return square

"""Square tiles, which is how Granite-Docling and DeepSeek-OCR see an image."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence

import torch
from PIL.Image import Image
from torch import Tensor

from ocrcli.engine.device import Placement
from ocrcli.models.base import Prompt
from ocrcli.models.vision import Normaliser, to_bytes

_REMEMBERED_TILES = 64  # those of the last few pages
_PIXELS_PER_TOKEN = 32 * 32  # four patches


def to_tiles(image: Image, side: int) -> Tensor:
    """Cut an image into [rows, columns, side, side, 3] bytes."""
    tiles = to_bytes(image).unflatten(1, (-1, side)).unflatten(0, (-1, side)).transpose(1, 2)
    return torch.from_numpy(tiles.numpy().copy())  # not by torch: see Model.prepare


def tiled_prompt(token_ids: list[int], grids: Sequence[Tensor]) -> Prompt:
    keys = tuple(hashlib.sha256(tile.numpy().data).digest() for tile in _tiles(grids))
    return Prompt(token_ids, tuple(grids), tile_keys=keys)


def _tiles(grids: Sequence[Tensor]) -> list[Tensor]:
    return [tile for grid in grids for tile in grid.flatten(0, 1)]


class TileEncoder:
    """Encodes a tile once, however often it comes: blank margins, or a letterhead on page after page."""

    def __init__(self, normalise: Normaliser, placement: Placement) -> None:
        self._normalise = normalise
        # One tile already fills a CPU, and more would push its activations out of the cache.
        self._one_by_one = placement.device.type == "cpu"
        self._recent: OrderedDict[bytes, Tensor] = OrderedDict()

    def encode(
        self, prompts: Sequence[Prompt], batch_tokens: int, tower: Callable[[Tensor], Tensor]
    ) -> Iterator[Tensor]:
        """Yield the result for each tile in turn. `tower` takes [tiles, side, side, 3] normalised pixels."""
        keys = [key for prompt in prompts for key in prompt.tile_keys]
        tiles = dict(zip(keys, (tile for prompt in prompts for tile in _tiles(prompt.views)), strict=True))
        done = {key: self._recent[key] for key in tiles if key in self._recent}
        for key in keys:
            if key not in done:
                shape = tiles[key].shape
                most = 1 if self._one_by_one else max(batch_tokens * _PIXELS_PER_TOKEN // shape[0] ** 2, 1)
                batch = [other for other in tiles if other not in done and tiles[other].shape == shape][:most]
                pixels = torch.stack([self._normalise(tiles[other]) for other in batch])
                # Cloned, so that a tile that is remembered does not keep its whole batch.
                done.update(zip(batch, map(torch.clone, tower(pixels)), strict=True))
            self._recent[key] = done[key]
            self._recent.move_to_end(key)
            if len(self._recent) > _REMEMBERED_TILES:
                self._recent.popitem(last=False)
            yield done[key]

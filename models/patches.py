"""Images of any shape as one packed run of patches, which is how PaddleOCR-VL and GLM-OCR see them.

Each square block of patches becomes one token. Attention is blind to order, so patches are laid out
block by block, and merging a block is then a reshape.
"""

import math
from collections.abc import Sequence

import torch
from PIL import Image
from torch import Tensor

from ocrcli.engine.device import upload
from ocrcli.models.base import Prompt
from ocrcli.models.layers import rotate
from ocrcli.models.vision import Normaliser, attend_all, to_bytes
from ocrcli.models.vocabulary import expand_placeholder

_LONGEST_RATIO = 200  # of an image's sides. The makers' processors refuse more
_ROPE_THETA = 10000.0


def fit_to_blocks(width: int, height: int, block: int, fewest: float, most: float) -> tuple[int, int]:
    """Return the nearest size in whole blocks, scaled if need be to hold from `fewest` to `most` pixels."""
    if max(width, height) > _LONGEST_RATIO * min(width, height):
        raise ValueError(f"the image is over {_LONGEST_RATIO} times as long as it is wide; cut it into parts")
    columns, rows = round(width / block), round(height / block)
    if columns * rows * block**2 > most:
        shrink = math.sqrt(width * height / most)
        columns, rows = (max(math.floor(side / shrink / block), 1) for side in (width, height))
    elif columns * rows * block**2 < fewest:
        grow = math.sqrt(fewest / (width * height))
        columns, rows = (math.ceil(side * grow / block) for side in (width, height))
    return columns * block, rows * block


def block_prompt(token_ids: list[int], placeholder: int, image: Image.Image, block: int) -> Prompt:
    """Return a prompt with a token a block. For M-RoPE, text counts up on three axes and an image on two."""
    rows, columns = image.height // block, image.width // block
    expanded = expand_placeholder(token_ids, placeholder, rows * columns)
    start = token_ids.index(placeholder)
    cells = torch.cartesian_prod(torch.arange(1), torch.arange(rows), torch.arange(columns))
    before, after = torch.arange(start), max(rows, columns) + torch.arange(start, len(token_ids) - 1)
    positions = torch.cat([before[:, None].expand(-1, 3), start + cells, after[:, None].expand(-1, 3)])
    return Prompt(expanded, (to_bytes(image),), positions)


class PackedImages:
    """The patches of several prompts' images, end to end. No patch attends outside its own image."""

    def __init__(
        self, prompts: Sequence[Prompt], normalise: Normaliser, patch: int, merge: int, head_dim: int
    ) -> None:
        self._merge = merge
        images = [normalise(prompt.views[0]) for prompt in prompts]
        self.grids = [(image.shape[0] // patch, image.shape[1] // patch) for image in images]
        # [patches, 3 * patch * patch]
        self.patches = self.lay_out(
            [image.unfold(0, patch, patch).unfold(1, patch, patch).flatten(2) for image in images]
        )

        places = self.lay_out(
            [torch.cartesian_prod(*map(torch.arange, grid)).view(*grid, 2) for grid in self.grids]
        )
        places = upload(places, self.patches.device)
        steps = torch.arange(head_dim // 4, device=places.device) / (head_dim // 4)
        # The first half of the angles follows the row, and the second half the column.
        angles = (places[:, :, None] * (1.0 / _ROPE_THETA**steps)).view(len(places), 1, -1)
        self._cos = angles.cos().repeat(1, 1, 2)
        self._sin = torch.cat([-angles.sin(), angles.sin()], dim=-1)

    def lay_out(self, grids: Sequence[Tensor]) -> Tensor:
        """Join a [rows, columns, size] tensor for each image into [patches, size], block by block."""
        blocks = (-1, self._merge)
        return torch.cat(
            [grid.unflatten(1, blocks).unflatten(0, blocks).transpose(1, 2).flatten(0, 3) for grid in grids]
        )

    def attend(self, qkv: Tensor) -> Tensor:
        for heads in (qkv[:, 0], qkv[:, 1]):
            turned = heads.float()  # in float32, as the models were trained
            rotate(turned, self._cos, self._sin)
            heads.copy_(turned)
        images = qkv.split([rows * columns for rows, columns in self.grids])
        return torch.cat([attend_all(image[None])[0] for image in images])

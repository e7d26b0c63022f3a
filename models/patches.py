"""Images of any shape as one packed run of patches, which is how PaddleOCR-VL and GLM-OCR see them.

Each square block of patches becomes one token. Attention is blind to order, so patches are laid out
block by block, and merging a block is then a reshape.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ocrcli.engine import cpu
from ocrcli.engine.device import upload
from ocrcli.engine.gpu.varlen import Runs
from ocrcli.models.base import Prompt
from ocrcli.models.layers import rotate
from ocrcli.models.tiles import to_tiles
from ocrcli.models.vision import Normaliser, attend_all, attend_on_cpu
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
    # By numpy, which takes the interpreter's lock from the decoding thread less often than torch would.
    cells = np.indices((1, rows, columns)).reshape(3, -1).T
    before, after = np.arange(start), max(rows, columns) + np.arange(start, len(token_ids) - 1)
    positions = np.concatenate([before[:, None].repeat(3, 1), start + cells, after[:, None].repeat(3, 1)])
    return Prompt(expanded, (to_tiles(image, block),), torch.from_numpy(positions))


class PackedImages:
    """The patches of several prompts' images, end to end. No patch attends outside its own image.

    Apart from each image's upload, it takes the same few ops for any number of images.
    """

    def __init__(
        self,
        prompts: Sequence[Prompt],
        normalise: Normaliser,
        merge: int,
        head_dim: int,
        device: torch.device,
    ) -> None:
        grids = [prompt.views[0] for prompt in prompts]  # each is [rows, columns, block, block, 3]
        blocks = normalise(torch.cat([upload(grid, device).flatten(0, 1) for grid in grids]))
        patch = blocks.shape[1] // merge
        patches = blocks.view(-1, merge, patch, merge, patch, 3).permute(0, 1, 3, 5, 2, 4)
        self.patches = patches.reshape(-1, 3 * patch * patch)

        shapes = np.array([grid.shape[:2] for grid in grids])
        self._runs = Runs((shapes.prod(axis=1) * merge**2).tolist(), causal=False, device=device)
        places, sides = _patch_places(shapes, merge, device)
        self.centres = (places + 0.5) / sides  # [patches, 2]: down and across its image, from 0 to 1
        steps = torch.arange(head_dim // 4, device=device) / (head_dim // 4)
        # The first half of the angles follows the row, and the second half the column.
        angles = (places[:, :, None] * (1.0 / _ROPE_THETA**steps)).view(len(places), 1, -1)
        self._cos = angles.cos().repeat(1, 1, 2)
        self._sin = torch.cat([-angles.sin(), angles.sin()], dim=-1)

    def attend(self, qkv: Tensor) -> Tensor:
        """Attend over [patches, 3, heads, head_dim], and return [patches, heads * head_dim]."""
        heads = qkv[:, :2].flatten(1, 2)
        turned = heads.float()  # in float32, as the models were trained
        rotate(turned, self._cos, self._sin)
        heads.copy_(turned)
        if cpu.supports(qkv):
            return attend_on_cpu(qkv, self._runs.lengths)
        if (attended := self._runs.attend(*qkv.unbind(1))) is not None:
            return attended.flatten(1)
        return torch.cat([attend_all(image[None])[0] for image in qkv.split(self._runs.lengths)])


def _patch_places(shapes: np.ndarray, merge: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Return each patch's row and column, and how many its image has, given each image's in blocks."""
    counts = shapes.prod(axis=1)
    sides = shapes.repeat(counts, axis=0)
    numbers = np.arange(len(sides)) - (counts.cumsum() - counts).repeat(counts)
    blocks = np.column_stack([*np.divmod(numbers, sides[:, 1]), sides]) * merge
    # Of a block's patches, and none for the sides.
    offsets = np.indices((merge, merge, 1, 1)).reshape(4, -1).T
    on_device = (upload(torch.from_numpy(part.copy()), device) for part in (blocks[:, None], offsets))
    places, patch_sides = torch.add(*on_device).view(-1, 4).chunk(2, dim=1)
    return places, patch_sides

"""Parts that the vision towers share."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from PIL.Image import Image
from torch import Tensor, nn

from ocrcli.engine.device import Placement
from ocrcli.models.norms import LayerNorm
from ocrcli.models.weights import Weights

# [..., 3, heads, head_dim] queries, keys and values to [..., heads * head_dim].
Attend = Callable[[Tensor], Tensor]
# The most attention scores, or biases to them, that are held at once.
SCORES_AT_ONCE = 2**24


def to_bytes(image: Image) -> Tensor:
    """[height, width, 3]. Pixels travel to the device in this form, a quarter the size of floats."""
    return torch.from_numpy(np.array(image))


def to_tiles(image: Image, side: int) -> Tensor:
    """[rows, columns, side, side, 3]."""
    return to_bytes(image).unflatten(1, (-1, side)).unflatten(0, (-1, side)).transpose(1, 2)


def tile_batches(tiles: Tensor, placement: Placement) -> Sequence[Tensor]:
    # One tile already fills a CPU, and more would push its activations out of the cache.
    return tiles.split(1 if placement.device.type == "cpu" else 8)


class Normaliser:
    def __init__(self, mean: Sequence[float], std: Sequence[float], placement: Placement) -> None:
        self._placement = placement
        self._mean = torch.tensor(mean, device=placement.device)
        self._std = torch.tensor(std, device=placement.device)

    def __call__(self, pixels: Tensor) -> Tensor:
        return ((pixels.to(self._placement.device) / 255 - self._mean) / self._std).to(self._placement.dtype)


def attend_all(qkv: Tensor) -> Tensor:
    """[images, places, 3, heads, head_dim]: each place sees every place of its own image."""
    queries, keys, values = qkv.permute(2, 0, 3, 1, 4)
    # The CPU's and CUDA's kernels never hold the scores whole. Apple's does, so it gets a slice at a time.
    rows = max(SCORES_AT_ONCE // keys.shape[:3].numel(), 1) if qkv.is_mps else qkv.shape[1]
    parts = [
        nn.functional.scaled_dot_product_attention(part, keys, values).transpose(1, 2).flatten(2)
        for part in queries.split(rows, dim=2)
    ]
    return torch.cat(parts, dim=1) if len(parts) > 1 else parts[0]


def gelu_tanh(x: Tensor) -> Tensor:
    """It may overwrite `x`."""
    if not (x.is_cpu and x.dtype == torch.float32):
        return nn.functional.gelu(x, approximate="tanh")
    # (1 + tanh u) / 2 is sigmoid 2u, and on a CPU sigmoid is so much the quicker that four passes
    # over rows that stay in the cache take half the time of torch's one.
    slope = 2 * math.sqrt(2 / math.pi)
    linear_term = torch.tensor(slope)
    for rows in x.view(-1, x.shape[-1]).split(64):
        rows.mul_(torch.addcmul(linear_term, rows, rows, value=0.044715 * slope).mul_(rows).sigmoid_())
    return x


@dataclass(frozen=True)
class LayerConfig:
    hidden: int
    heads: int
    mlp_width: int
    norm_eps: float
    activation: Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class LayerNames:
    """What a checkpoint calls a layer's parts. The defaults are SigLIP's and CLIP's."""

    attention_norm: str = "layer_norm1"
    qkv: str = "self_attn.qkv_proj"
    out: str = "self_attn.out_proj"
    mlp_norm: str = "layer_norm2"
    up: str = "mlp.fc1"
    down: str = "mlp.fc2"


class VisionLayer(nn.Module):
    """The layer of SigLIP, CLIP and SAM: attention and a two-layer network, each after a LayerNorm."""

    def __init__(self, weights: Weights, config: LayerConfig, names: LayerNames | None = None) -> None:
        super().__init__()
        names, hidden = names or LayerNames(), config.hidden
        self.config = config
        self.attention_norm = LayerNorm(weights / names.attention_norm, hidden, config.norm_eps)
        apart = {f"self_attn.{name}_proj": hidden for name in "qkv"}
        is_apart = any(f"{name}.weight" in weights for name in apart)
        self.qkv = weights.linear(hidden, apart if is_apart else {names.qkv: 3 * hidden}, bias=True)
        self.out = weights.linear(hidden, {names.out: hidden}, bias=True)
        self.mlp_norm = LayerNorm(weights / names.mlp_norm, hidden, config.norm_eps)
        self.up = weights.linear(hidden, {names.up: config.mlp_width}, bias=True)
        self.down = weights.linear(config.mlp_width, {names.down: hidden}, bias=True)

    def forward(self, x: Tensor, attend: Attend = attend_all) -> Tensor:
        attended = attend(self.qkv(self.attention_norm(x)).unflatten(-1, (3, self.config.heads, -1)))
        x = self.out(attended).add_(x)
        return x.add_(self.down(self.config.activation(self.up(self.mlp_norm(x)))))

"""Parts that the vision towers share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from PIL.Image import Image
from torch import Tensor, nn

from ocrcli.engine import cpu
from ocrcli.engine.device import Placement
from ocrcli.engine.transfer import upload_alongside
from ocrcli.models.norms import LayerNorm
from ocrcli.models.weights import Weights

# [..., 3, heads, head_dim] queries, keys and values to [..., heads * head_dim].
Attend = Callable[[Tensor], Tensor]
# The most attention scores, or biases to them, that are held at once.
SCORES_AT_ONCE = 2**24


def to_bytes(image: Image) -> Tensor:
    """[height, width, 3]. Pixels travel to the device in this form, a quarter the size of floats."""
    return torch.from_numpy(np.array(image))


class Normaliser:
    def __init__(self, mean: Sequence[float], std: Sequence[float], placement: Placement) -> None:
        self._placement = placement
        self._mean = torch.tensor(mean, device=placement.device)
        self._std = torch.tensor(std, device=placement.device)

    def __call__(self, pixels: Tensor) -> Tensor:
        pixels = upload_alongside(pixels, self._placement.device)
        return ((pixels / 255 - self._mean) / self._std).to(self._placement.dtype)


def attend_all(qkv: Tensor) -> Tensor:
    """[images, places, 3, heads, head_dim]: each place sees every place of its own image."""
    if cpu.serves(qkv):
        images, places = qkv.shape[:2]
        stored = qkv[:, :, 1:].flatten(2, 3).transpose(1, 2).contiguous()
        runs = torch.tensor([(n * places, places, n * stored.stride(0), places) for n in range(images)])
        return cpu.attend(qkv.flatten(0, 1)[None, :, 0], None, stored, runs, causal=False).view(
            images, places, -1
        )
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
    return cpu.gelu_tanh(x) if cpu.serves(x) else nn.functional.gelu(x, approximate="tanh")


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

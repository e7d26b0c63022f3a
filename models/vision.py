"""Parts that the vision towers share, and the SigLIP tower."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np
import torch
from PIL.Image import Image
from torch import Tensor, nn

from ocrcli.engine import cpu
from ocrcli.engine.device import Placement, upload_alongside
from ocrcli.models.layers import LayerNorm
from ocrcli.models.settings import Settings, require
from ocrcli.models.weights import Weights

# [..., 3, heads, head_dim] queries, keys and values to [..., heads * head_dim].
Attend = Callable[[Tensor], Tensor]
SCORES_AT_ONCE = 2**24  # attention scores, or biases to them: 64 MB in float32


def to_bytes(image: Image) -> Tensor:
    """Return [height, width, 3] bytes, the form that goes to the device: a quarter the size of floats."""
    return torch.from_numpy(np.array(image))


class Normaliser:
    def __init__(self, mean: Sequence[float], std: Sequence[float], placement: Placement) -> None:
        self._placement = placement
        self._mean = torch.tensor(mean, device=placement.device)
        self._std = torch.tensor(std, device=placement.device)

    def __call__(self, pixels: Tensor) -> Tensor:
        pixels = upload_alongside(pixels, self._placement.device)
        return ((pixels / 255 - self._mean) / self._std).to(self._placement.dtype)


def attend_on_cpu(qkv: Tensor, lengths: Sequence[int]) -> Tensor:
    """Attend by our kernel over [places, 3, heads, head_dim], within images of these lengths, end to end."""
    stored = qkv[None, :, 1:].flatten(2, 3).transpose(1, 2).contiguous()
    spans = zip(accumulate(lengths, initial=0), lengths, strict=False)
    runs = torch.tensor([(first, n, first * stored.shape[3], n) for first, n in spans])
    return cpu.attend(qkv[None, :, 0], None, stored, runs, causal=False)[0]


def attend_all(qkv: Tensor) -> Tensor:
    """Attend over [images, places, 3, heads, head_dim]. Each place sees every place of its own image."""
    if cpu.supports(qkv):
        images, places = qkv.shape[:2]
        return attend_on_cpu(qkv.flatten(0, 1), [places] * images).view(images, places, -1)
    queries, keys, values = qkv.permute(2, 0, 3, 1, 4)
    # The CPU's and CUDA's kernels never hold the scores whole. Apple's does, so it gets a slice at a time.
    rows = max(SCORES_AT_ONCE // keys.shape[:3].numel(), 1) if qkv.is_mps else qkv.shape[1]
    parts = [
        nn.functional.scaled_dot_product_attention(part, keys, values).transpose(1, 2).flatten(2)
        for part in queries.split(rows, dim=2)
    ]
    return torch.cat(parts, dim=1) if len(parts) > 1 else parts[0]


def gelu_tanh(x: Tensor) -> Tensor:
    """Return GELU by its tanh approximation. This may overwrite `x`."""
    return cpu.gelu_tanh(x) if cpu.supports(x) else nn.functional.gelu(x, approximate="tanh")


@dataclass(frozen=True)
class TowerConfig:
    layers: int
    hidden: int
    heads: int
    mlp_width: int
    side: int  # of the grid of patches that its positions were learnt for


@dataclass(frozen=True)
class LayerStyle:
    """What sets one tower's layers apart: their norm, their activation and their tensors' names."""

    norm_eps: float
    activation: Callable[[Tensor], Tensor]
    attention_norm: str = "layer_norm1"
    qkv: str = "self_attn.qkv_proj"
    out: str = "self_attn.out_proj"
    mlp_norm: str = "layer_norm2"
    up: str = "mlp.fc1"
    down: str = "mlp.fc2"


class VisionLayer(nn.Module):
    """The layer of SigLIP, CLIP and SAM: attention and a two-layer network, each after a LayerNorm."""

    def __init__(self, weights: Weights, config: TowerConfig, style: LayerStyle) -> None:
        super().__init__()
        self.heads, self.activation, hidden = config.heads, style.activation, config.hidden
        self.attention_norm = LayerNorm(weights / style.attention_norm, hidden, style.norm_eps)
        apart = {f"self_attn.{name}_proj": hidden for name in "qkv"}
        is_apart = any(f"{name}.weight" in weights for name in apart)
        self.qkv = weights.linear(hidden, apart if is_apart else {style.qkv: 3 * hidden}, bias=True)
        self.out = weights.linear(hidden, {style.out: hidden}, bias=True)
        self.mlp_norm = LayerNorm(weights / style.mlp_norm, hidden, style.norm_eps)
        self.up = weights.linear(hidden, {style.up: config.mlp_width}, bias=True)
        self.down = weights.linear(config.mlp_width, {style.down: hidden}, bias=True)

    def forward(self, x: Tensor, attend: Attend = attend_all) -> Tensor:
        attended = attend(self.qkv(self.attention_norm(x)).unflatten(-1, (3, self.heads, -1)))
        x = self.out(attended).add_(x)
        return x.add_(self.down(self.activation(self.up(self.mlp_norm(x)))))


class Siglip(nn.Module):
    """SigLIP. Granite-Docling gives it square tiles, and PaddleOCR-VL images of any shape."""

    def __init__(self, weights: Weights, config: Settings) -> None:
        """`config` is config.json's `vision_config`."""
        super().__init__()
        require(config, hidden_act="gelu_pytorch_tanh")
        self.hidden: int = config["hidden_size"]
        self.heads: int = config["num_attention_heads"]
        self.patch: int = config["patch_size"]
        self.side: int = config["image_size"] // self.patch  # of the grid that its positions were learnt for
        hidden, patch, eps = self.hidden, self.patch, config.get("layer_norm_eps", 1e-6)
        embed, depth = weights / "embeddings", config.get("num_hidden_layers", 12)
        self.patch_embedding = (embed / "patch_embedding").convolution(hidden, 3, patch, patch, bias=True)
        self.positions = embed.parameter("position_embedding.weight", self.side**2, hidden)
        sizes = TowerConfig(depth, hidden, self.heads, config["intermediate_size"], self.side)
        style = LayerStyle(eps, gelu_tanh)
        layers = replace(weights / "encoder.layers", integers=True)
        self.layers = layers.layers(depth, lambda w, _: VisionLayer(w, sizes, style))
        self.norm = LayerNorm(weights / "post_layernorm", hidden, eps)
        self._attend = cpu.attend_in_integers if weights.placement.integer_products else attend_all

    def forward(self, patches: Tensor, positions: Tensor, attend: Attend | None = None) -> Tensor:
        """Encode [..., patches, 3 * patch * patch] normalised pixels as [..., patches, hidden]."""
        x = self.patch_embedding(patches).add_(positions)
        for layer in self.layers:
            x = layer(x, attend or self._attend)
        return self.norm(x)

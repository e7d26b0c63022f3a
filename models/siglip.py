"""The SigLIP vision tower, for square tiles of the size that it was trained on."""

import math

import torch
from pydantic import BaseModel
from torch import Tensor, nn

from ocrcli.engine.linear import make_linear
from ocrcli.models.weights import Weights


class SiglipConfig(BaseModel):
    """The fields of config.json's `vision_config`."""

    hidden_size: int
    intermediate_size: int
    num_hidden_layers: int = 12
    num_attention_heads: int
    image_size: int
    patch_size: int
    layer_norm_eps: float = 1e-6


class LayerNorm(nn.Module):
    def __init__(self, weights: Weights, config: SiglipConfig) -> None:
        super().__init__()
        self.weight = weights.parameter("weight", config.hidden_size)
        self.bias = weights.parameter("bias", config.hidden_size)
        self.eps = config.layer_norm_eps

    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.layer_norm(x, x.shape[-1:], self.weight, self.bias, self.eps)


class SiglipLayer(nn.Module):
    def __init__(self, weights: Weights, config: SiglipConfig) -> None:
        super().__init__()
        hidden, width = config.hidden_size, config.intermediate_size
        self.heads = config.num_attention_heads
        self.attention_norm = LayerNorm(weights / "layer_norm1", config)
        self.qkv = weights.linear(hidden, {f"self_attn.{name}_proj": hidden for name in "qkv"}, bias=True)
        self.out = weights.linear(hidden, {"self_attn.out_proj": hidden}, bias=True)
        self.mlp_norm = LayerNorm(weights / "layer_norm2", config)
        self.up = weights.linear(hidden, {"mlp.fc1": width}, bias=True)
        self.down = weights.linear(width, {"mlp.fc2": hidden}, bias=True)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(self.attention_norm(x)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = nn.functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
        x = self.out(attended).add_(x)
        return x.add_(self.down(gelu(self.up(self.mlp_norm(x)))))


def gelu(x: Tensor) -> Tensor:
    """GELU in its tanh form. It may overwrite `x`."""
    if not (x.is_cpu and x.dtype == torch.float32):
        return nn.functional.gelu(x, approximate="tanh")
    # (1 + tanh u) / 2 is sigmoid 2u, and on a CPU sigmoid is so much the quicker that four passes
    # over rows that stay in the cache take half the time of torch's one.
    slope = 2 * math.sqrt(2 / math.pi)
    linear_term = torch.tensor(slope)
    for rows in x.view(-1, x.shape[-1]).split(64):
        rows.mul_(torch.addcmul(linear_term, rows, rows, value=0.044715 * slope).mul_(rows).sigmoid_())
    return x


class Siglip(nn.Module):
    def __init__(self, weights: Weights, config: SiglipConfig) -> None:
        super().__init__()
        hidden, patch = config.hidden_size, config.patch_size
        self.patch = patch
        self.patch_embedding = make_linear(
            weights.stored("embeddings.patch_embedding.weight", hidden, 3, patch, patch).flatten(1),
            weights.stored("embeddings.patch_embedding.bias", hidden),
            weights.placement,
        )
        patches = (config.image_size // patch) ** 2
        self.positions = weights.parameter("embeddings.position_embedding.weight", patches, hidden)
        self.layers = (weights / "encoder.layers").layers(
            config.num_hidden_layers, lambda layer, _: SiglipLayer(layer, config)
        )
        self.norm = LayerNorm(weights / "post_layernorm", config)

    def forward(self, tiles: Tensor) -> Tensor:
        """[tiles, height, width, 3] normalised pixels to [tiles, patches, hidden], patches row by row."""
        patches = tiles.unfold(1, self.patch, self.patch).unfold(2, self.patch, self.patch)
        x = self.patch_embedding(patches.flatten(3).flatten(1, 2)).add_(self.positions)
        for layer in self.layers:
            x = layer(x)
        return self.norm(x)

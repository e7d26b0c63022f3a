"""DeepSeek-OCR 1's second stage: CLIP, which is given SAM's features where it once had pixels."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ocrcli.models.deepseek_ocr.sam import resize_positions
from ocrcli.models.norms import LayerNorm
from ocrcli.models.vision import LayerConfig, VisionLayer
from ocrcli.models.weights import Weights

_EPS = 1e-5


@dataclass(frozen=True)
class ClipConfig:
    layers: int
    hidden: int
    heads: int
    mlp_width: int
    side: int  # of the grid that its positions were learnt for


def quick_gelu(x: Tensor) -> Tensor:
    return x.mul_((1.702 * x).sigmoid_())


class Clip(nn.Module):
    def __init__(self, weights: Weights, config: ClipConfig) -> None:
        super().__init__()
        hidden = config.hidden
        self.outputs = 2 * hidden
        weights.ignore(r"embeddings\.(patch_embedding\.weight|position_ids)")
        table = weights.parameter("embeddings.position_embedding.weight", config.side**2 + 1, hidden)
        self.first = weights.parameter("embeddings.class_embedding", hidden) + table[0]
        self.learnt = table[1:].unflatten(0, (config.side, -1))
        self._positions: dict[int, Tensor] = {}
        self.norm = LayerNorm(weights / "pre_layrnorm", hidden, _EPS)  # sic, and there is none at the end
        layer = LayerConfig(hidden, config.heads, config.mlp_width, _EPS, quick_gelu)
        self.layers = (weights / "transformer.layers").layers(
            config.layers, lambda w, _: VisionLayer(w, layer)
        )

    def forward(self, features: Tensor) -> Tensor:
        """[squares, side, side, hidden] to the same with CLIP's output put before each of SAM's."""
        side = features.shape[1]
        if side not in self._positions:
            self._positions[side] = resize_positions(self.learnt, side)
        placed = (features + self._positions[side]).flatten(1, 2)
        x = self.norm(torch.cat([self.first.expand(len(placed), 1, -1), placed], dim=1))
        for layer in self.layers:
            x = layer(x)
        return torch.cat([x[:, 1:].unflatten(1, (side, side)), features], dim=-1)

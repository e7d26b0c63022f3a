"""The stage after SAM: CLIP in DeepSeek-OCR 1, and a Qwen2 with learnt queries in DeepSeek-OCR 2."""

from functools import cache, partial

import torch
from torch import Tensor, nn

from ocrcli.engine.interfaces import DecoderConfig
from ocrcli.models.decoder import DecoderLayer
from ocrcli.models.deepseek_ocr.sam import PIXELS_PER_EMBEDDING, resize_positions
from ocrcli.models.layers import LayerNorm, RmsNorm, Rotary
from ocrcli.models.vision import LayerStyle, TowerConfig, VisionLayer
from ocrcli.models.weights import Weights

_CLIP_EPS = 1e-5
_VIEW_SIDES = (768, 1024)  # pixels. The Qwen2 has queries for no other size


def quick_gelu(x: Tensor) -> Tensor:
    return x.mul_((1.702 * x).sigmoid_())


class Clip(nn.Module):
    """CLIP, which is given SAM's features in place of pixels."""

    def __init__(self, weights: Weights, config: TowerConfig) -> None:
        super().__init__()
        hidden = config.hidden
        self.outputs = 2 * hidden
        weights.ignore(r"embeddings\.(patch_embedding\.weight|position_ids)")
        table = weights.parameter("embeddings.position_embedding.weight", config.side**2 + 1, hidden)
        self.first = weights.parameter("embeddings.class_embedding", hidden) + table[0]
        self._positions = cache(partial(resize_positions, table[1:].unflatten(0, (config.side, -1))))
        self.norm = LayerNorm(weights / "pre_layrnorm", hidden, _CLIP_EPS)  # sic. There is none at the end
        layers, style = weights / "transformer.layers", LayerStyle(_CLIP_EPS, quick_gelu)
        self.layers = layers.layers(config.layers, lambda w, _: VisionLayer(w, config, style))

    def forward(self, features: Tensor) -> Tensor:
        """Return SAM's [squares, side, side, hidden] features, with CLIP's output put before each."""
        side = features.shape[1]
        placed = (features + self._positions(side)).flatten(1, 2)
        x = self.norm(torch.cat([self.first.expand(len(placed), 1, -1), placed], dim=1))
        for layer in self.layers:
            x = layer(x)
        return torch.cat([x[:, 1:].unflatten(1, (side, side)), features], dim=-1)


class QueryEncoder(nn.Module):
    """A Qwen2 that reads SAM's features and answers at learnt queries."""

    def __init__(self, weights: Weights, config: DecoderConfig) -> None:
        super().__init__()
        self.config = config
        self.outputs = config.hidden
        sides = {pixels: pixels // PIXELS_PER_EMBEDDING for pixels in _VIEW_SIDES}
        self.queries = {
            side: weights.parameter(f"query_{pixels}.weight", side**2, config.hidden)
            for pixels, side in sides.items()
        }
        self.rotary = Rotary(config.head_dim, config.rope_theta, (), weights.placement.device)
        inner = weights / "model.model"
        self.layers = (inner / "layers").layers(config.layers, partial(DecoderLayer, config=config))
        self.norm = RmsNorm(inner / "norm", config.hidden, config.norm_eps)

    def forward(self, features: Tensor) -> Tensor:
        """Return the queries' states for [squares, side, side, hidden] features, in the same shape."""
        squares, side = features.shape[:2]
        x = torch.cat([features.flatten(1, 2), self.queries[side].expand(squares, -1, -1)], dim=1)
        places = torch.arange(x.shape[1], device=x.device)
        cos, sin = self.rotary(places[None, :, None], x.dtype)
        # Everything sees the whole image, and a query also sees the queries up to itself.
        attend = partial(self._attend, (places < side**2) | (places <= places[:, None]))
        for layer in self.layers:
            x = layer(x, cos, sin, attend)
        return self.norm(x[:, side**2 :]).unflatten(1, (side, side))

    def _attend(self, seen: Tensor, _: int, queries: Tensor, keys_values: Tensor) -> Tensor:
        shared = self.config.heads // self.config.kv_heads
        keys, values = keys_values.transpose(1, 2).repeat_interleave(shared, dim=1).chunk(2, dim=1)
        attended = nn.functional.scaled_dot_product_attention(queries.transpose(1, 2), keys, values, seen)
        return attended.transpose(1, 2).flatten(2)

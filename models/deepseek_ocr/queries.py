"""DeepSeek-OCR 2's second stage: a Qwen2 that reads SAM's features and answers at learnt queries."""

from functools import partial

import torch
from torch import Tensor, nn

from ocrcli.models.decoder import DecoderConfig, DecoderLayer
from ocrcli.models.deepseek_ocr.views import PIXELS_PER_EMBEDDING
from ocrcli.models.norms import RmsNorm
from ocrcli.models.rope import Rotary
from ocrcli.models.weights import Weights

_VIEW_SIDES = (768, 1024)  # it has queries for no other


class QueryEncoder(nn.Module):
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
        self.layers = (inner / "layers").layers(
            config.layers, lambda w, index: DecoderLayer(w, index, config)
        )
        self.norm = RmsNorm(inner / "norm", config.hidden, config.norm_eps)

    def forward(self, features: Tensor) -> Tensor:
        """[squares, side, side, hidden] to the same shape."""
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

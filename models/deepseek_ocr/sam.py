"""SAM's image encoder, with DeepSeek's two strided convolutions after it."""

from dataclasses import dataclass
from functools import cache, partial

import torch
from torch import Tensor, nn

from ocrcli.models.layers import LayerNorm
from ocrcli.models.vision import SCORES_AT_ONCE, LayerStyle, TowerConfig, VisionLayer
from ocrcli.models.weights import Weights

PIXELS_PER_EMBEDDING = 64  # along a side: a patch, and then two convolutions of stride 2
_PATCH = 16
_EPS = 1e-6
_STYLE = LayerStyle(_EPS, nn.GELU(), "norm1", "attn.qkv", "attn.proj", "norm2", "mlp.lin1", "mlp.lin2")


@dataclass(frozen=True)
class SamConfig(TowerConfig):
    window: int
    global_layers: tuple[int, ...]  # these see the whole grid, and the others a window
    channels: tuple[int, int, int]  # after the neck, and after each strided convolution


def resize_positions(table: Tensor, side: int) -> Tensor:
    """Resize an [n, n, hidden] table to [side, side, hidden]."""
    if len(table) == side:
        return table
    # On the CPU, because MPS has no antialiased bicubic. Callers keep the result.
    source = table.permute(2, 0, 1)[None].to("meta" if table.is_meta else "cpu", torch.float32)
    resized = nn.functional.interpolate(source, (side, side), mode="bicubic", antialias=True)
    return resized[0].permute(1, 2, 0).to(table).contiguous()


class SamLayer(nn.Module):
    def __init__(self, weights: Weights, index: int, config: SamConfig) -> None:
        super().__init__()
        self.layer = VisionLayer(weights, config, _STYLE)
        self.window = None if index in config.global_layers else config.window
        shape = (2 * (self.window or config.side) - 1, config.hidden // config.heads)
        self.by_row = weights.parameter("attn.rel_pos_h", *shape)
        self.by_column = weights.parameter("attn.rel_pos_w", *shape)
        self.qkv_bias = weights.parameter("attn.qkv.bias", 3 * config.hidden)

    def forward(self, x: Tensor) -> Tensor:
        return self.layer(x, self._attend_windows if self.window else self._attend)

    def _attend_windows(self, qkv: Tensor) -> Tensor:
        assert self.window
        images, side, window = len(qkv), qkv.shape[1], self.window
        count = -(-side // window)
        # SAM pads with zeros before its projection and does not mask them, so padding is the bias.
        padded = self.qkv_bias.view(qkv.shape[3:]).repeat(images, count * window, count * window, 1, 1, 1)
        padded[:, :side, :side] = qkv
        windows = padded.unflatten(2, (count, window)).unflatten(1, (count, window)).transpose(2, 3)
        attended = self._attend(windows.flatten(0, 2)).unflatten(0, (images, count, count))
        return attended.transpose(2, 3).flatten(3, 4).flatten(1, 2)[:, :side, :side]

    def _attend(self, qkv: Tensor) -> Tensor:
        """Attend over [squares, side, side, 3, heads, head_dim], with a bias for each pair's distance."""
        side = qkv.shape[1]
        queries, keys, values = qkv.permute(3, 0, 4, 1, 2, 5)
        keys, values = keys.flatten(2, 3), values.flatten(2, 3)
        by_row = torch.einsum("bhyxd,ykd->bhyxk", queries, _by_distance(self.by_row, side))
        by_column = torch.einsum("bhyxd,xkd->bhyxk", queries, _by_distance(self.by_column, side))
        # Whole, the bias of a 1,280-pixel view would take 2 GB. So a few rows of queries go at a time.
        rows = max(SCORES_AT_ONCE // (keys.shape[:3].numel() * side), 1)
        parts = []
        for part, down, across in zip(
            *(t.split(rows, dim=2) for t in (queries, by_row, by_column)), strict=True
        ):
            bias = (
                down.flatten(2, 3).contiguous()[..., None] + across.flatten(2, 3).contiguous()[..., None, :]
            )
            attended = nn.functional.scaled_dot_product_attention(
                part.flatten(2, 3), keys, values, bias.flatten(3)
            )
            parts.append(attended.transpose(1, 2).flatten(2))
        return torch.cat(parts, dim=1).unflatten(1, (side, side))


def _by_distance(table: Tensor, side: int) -> Tensor:
    """Return [query's place, key's place, head_dim] from a table with a row for each distance."""
    if len(table) != 2 * side - 1:
        table = nn.functional.interpolate(table.T[None].float(), 2 * side - 1, mode="linear")[0].T.to(table)
    places = torch.arange(side, device=table.device)
    return table[places[:, None] - places + side - 1]


class Convolution(nn.Module):
    """A 3 x 3 convolution, channels last. As a linear layer it escapes cuDNN, which rounds to TF32."""

    def __init__(self, weights: Weights, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.linear = weights.convolution(outputs, inputs, 3, 3)
        self.stride = stride

    def forward(self, x: Tensor) -> Tensor:
        padded = nn.functional.pad(x, (0, 0, 1, 1, 1, 1))
        return self.linear(padded.unfold(1, 3, self.stride).unfold(2, 3, self.stride).flatten(3))


class Sam(nn.Module):
    def __init__(self, weights: Weights, config: SamConfig) -> None:
        super().__init__()
        hidden, (neck, middle, last) = config.hidden, config.channels
        self.embedding = (weights / "patch_embed.proj").convolution(hidden, 3, _PATCH, _PATCH, bias=True)
        learnt = weights.parameter("pos_embed", 1, config.side, config.side, hidden)
        self._positions = cache(partial(resize_positions, learnt[0]))
        self.layers = (weights / "blocks").layers(config.layers, lambda w, index: SamLayer(w, index, config))
        self.neck = nn.Sequential(
            (weights / "neck.0").convolution(neck, hidden, 1, 1),
            LayerNorm(weights / "neck.1", neck, _EPS),
            Convolution(weights / "neck.2", neck, neck, stride=1),
            LayerNorm(weights / "neck.3", neck, _EPS),
            Convolution(weights / "net_2", neck, middle, stride=2),
            Convolution(weights / "net_3", middle, last, stride=2),
        )

    def forward(self, squares: Tensor) -> Tensor:
        """Encode [squares, side, side, 3] normalised pixels as [squares, side / 64, side / 64, channels]."""
        x = self.embedding(squares.unfold(1, _PATCH, _PATCH).unfold(2, _PATCH, _PATCH).flatten(3))
        x += self._positions(x.shape[1])
        for layer in self.layers:
            x = layer(x)
        return self.neck(x)

"""Rotary positions for the decoder, on one axis or on M-RoPE's three."""

import torch
from torch import Tensor, nn

from ocrcli.engine import cpu


class Rotary(nn.Module):
    frequencies: Tensor
    axes: Tensor

    def __init__(self, head_dim: int, theta: float, sections: tuple[int, ...], device: torch.device) -> None:
        """`sections` says how many frequencies follow each position axis; empty means one axis."""
        super().__init__()
        frequencies = 1.0 / theta ** (torch.arange(0, head_dim, 2, dtype=torch.float32) / head_dim)
        axes = [axis for axis, count in enumerate(sections) for _ in range(count)]
        self.register_buffer("frequencies", frequencies.to(device))
        self.register_buffer("axes", torch.tensor(axes, dtype=torch.long, device=device))

    def forward(self, positions: Tensor, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        """[rows, tokens, 1 or 3] positions to the cosines and signed sines that `rotate` takes."""
        if positions.shape[-1] > 1:
            positions = positions[..., self.axes]
        angles = (positions * self.frequencies).unsqueeze(2)
        cos, sin = angles.cos().to(dtype), angles.sin().to(dtype)
        return torch.cat([cos, cos], dim=-1), torch.cat([-sin, sin], dim=-1)


def rotate(heads: Tensor, cos: Tensor, sin: Tensor) -> None:
    """Turn [rows, tokens, heads, head_dim] in place, pairing each head's first half with its second."""
    if cpu.serves(heads) and heads.shape[:-2] == cos.shape[:-2]:
        return cpu.rotate(heads, cos, sin)
    partners = heads.roll(heads.shape[-1] // 2, dims=-1)
    heads.mul_(cos).addcmul_(partners, sin)


def neighbours_to_halves(weight: Tensor, head_dim: int) -> Tensor:
    """Reorder a q or k projection trained to pair dimensions 2j and 2j+1, so that `rotate` serves it."""
    return weight.unflatten(0, (-1, head_dim // 2, 2)).transpose(1, 2).flatten(0, 2)

"""A dense decoder's layers as one call to decoder.c."""

from collections.abc import Sequence
from ctypes import addressof
from typing import Any

import torch
from torch import Tensor

from ocrcli.engine import cpu
from ocrcli.engine.interfaces import DecoderConfig


class FusedLayers:
    def __init__(self, layers: Sequence[Any], config: DecoderConfig) -> None:
        """`layers` are models/decoder.py's, and are kept alive here because only their addresses are used."""
        self._layers, self._config = layers, config
        self._addresses = torch.tensor([[*map(_address, _parts(layer))] for layer in layers])

    def __call__(self, x: Tensor, cos: Tensor, sin: Tensor, cache: Tensor, runs: Tensor) -> Tensor:
        """Run [1, tokens, hidden] through the layers. `runs` and each layer of `cache` are as `attend`'s."""
        config, x = self._config, x.clone(memory_format=torch.contiguous_format)
        if x.shape[-1] != config.hidden or x.dtype is not torch.float32:
            raise ValueError(
                f"a decoder of {config.hidden} float32 inputs was given {x.shape[-1]} in {x.dtype}"
            )
        tokens = x.numel() // config.hidden
        assert cos.numel() == tokens * config.head_dim and cos.is_contiguous() and sin.is_contiguous()
        tensors = (self._addresses, x, cos, sin, cache, runs)
        sizes = (len(self._layers), tokens, len(runs), cache.stride(0), cache.stride(2))
        heads = (config.heads, config.kv_heads, config.head_dim)
        cpu.call("decode", *(tensor.data_ptr() for tensor in tensors), *sizes, *heads, config.norm_eps)
        return x


def fuse(layers: Sequence[Any], config: DecoderConfig) -> FusedLayers | None:
    """Return the layers as one call, if they have only the parts that decoder.c knows."""
    if config.experts or config.norms_after:
        return None
    linears = [part for layer in layers for part in _parts(layer)[2:]]
    return FusedLayers(layers, config) if all(isinstance(part, cpu.PanelLinear) for part in linears) else None


def _parts(layer: Any) -> list[Any]:
    """Return a layer's norms and linear layers, in the order of `Layer` in decoder.c."""
    return [layer.attention_norm, layer.mlp_norm, layer.qkv, layer.out, layer.mlp.gate_up, layer.mlp.down]


def _address(part: Any) -> int:
    return addressof(part.record) if isinstance(part, cpu.PanelLinear) else part.weight.data_ptr()

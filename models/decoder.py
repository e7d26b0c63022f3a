"""The language decoder that every model family shares."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from ocrcli.engine.attention import KernelAttention
from ocrcli.engine.cpu.decoder import fuse
from ocrcli.engine.interfaces import Attention, DecoderConfig
from ocrcli.engine.linear import has_int8_kernel, make_linear
from ocrcli.models.layers import GatedNetwork, MixtureOfExperts, RmsNorm, Rotary, neighbours_to_halves, rotate
from ocrcli.models.weights import Weights


class DecoderLayer(nn.Module):
    def __init__(self, weights: Weights, index: int, config: DecoderConfig) -> None:
        super().__init__()
        self.index = index
        self.config = config
        self.attention_norm = RmsNorm(weights / "input_layernorm", config.hidden, config.norm_eps)
        self.qkv = _fused_qkv(weights / "self_attn", config)
        self.out = weights.linear(config.heads * config.head_dim, {"self_attn.o_proj": config.hidden})
        self.mlp_norm = RmsNorm(weights / "post_attention_layernorm", config.hidden, config.norm_eps)
        self.mlp = (
            MixtureOfExperts(weights / "mlp", config.hidden, config.experts)
            if config.experts and index >= config.experts.first_layer
            else GatedNetwork(weights / "mlp", config.hidden, config.mlp_width)
        )
        if config.norms_after:
            self.out = nn.Sequential(
                self.out, RmsNorm(weights / "post_self_attn_layernorm", config.hidden, config.norm_eps)
            )
            self.mlp_out_norm = RmsNorm(weights / "post_mlp_layernorm", config.hidden, config.norm_eps)

    def forward(self, x: Tensor, cos: Tensor, sin: Tensor, attend: Attention) -> Tensor:
        config = self.config
        heads = self.qkv(self.attention_norm(x)).view(*x.shape[:2], -1, config.head_dim)
        rotate(heads.narrow(2, 0, config.heads + config.kv_heads), cos, sin)
        queries, keys_values = heads.split_with_sizes((config.heads, 2 * config.kv_heads), dim=2)
        x = self.out(attend(self.index, queries, keys_values)).add_(x)
        change = self.mlp(self.mlp_norm(x))
        return x.add_(self.mlp_out_norm(change) if config.norms_after else change)


class Decoder(nn.Module):
    def __init__(self, weights: Weights, config: DecoderConfig, head: Weights | None) -> None:
        """`head` holds the output layer, or is None where the embedding table serves as that too."""
        super().__init__()
        self.config = config
        self.placement = weights.placement
        table = weights.stored("embed_tokens.weight", config.vocabulary, config.hidden)
        # Kept as stored: widening the rows that are looked up gives the same numbers in half the memory.
        self.table = nn.Parameter(table.to(self.placement.device), requires_grad=False)
        self.rotary: nn.Module = Rotary(
            config.head_dim, config.rope_theta, config.mrope_sections, self.placement.device
        )
        layers = replace(weights / "layers", quantise=True)
        self.layers = layers.layers(config.layers, lambda w, i: DecoderLayer(w, i, config))
        self._fused = fuse([*self.layers], config)
        self.norm: nn.Module = RmsNorm(weights / "norm", config.hidden, config.norm_eps)
        head_weight = self.table if head is None else head.stored("weight", config.vocabulary, config.hidden)
        # The head is a third of what a step reads. Through bitsandbytes it would only be slower.
        self.head = make_linear(
            head_weight, None, self.placement, has_int8_kernel(self.placement), integers=True
        )

    def embed(self, token_ids: Tensor) -> Tensor:
        return nn.functional.embedding(token_ids, self.table).to(self.placement.dtype)

    def forward(self, x: Tensor, positions: Tensor, attend: Attention) -> Tensor:
        """Return hidden states for [rows, tokens, hidden] embeddings at [rows, tokens, 1 or 3] positions."""
        cos, sin = self.rotary(positions, x.dtype)
        if self._fused and isinstance(attend, KernelAttention):
            return self._fused(x, cos, sin, attend.layers, attend.runs)
        for layer in self.layers:
            x = layer(x, cos, sin, attend)
        return x

    def logits(self, hidden: Tensor) -> Tensor:
        """Return the logits. `forward` does not, so that a prompt pays for them at its last position only."""
        return self.head(self.norm(hidden)).float()


def _fused_qkv(weights: Weights, config: DecoderConfig) -> nn.Module:
    widths = {"q": config.heads, "k": config.kv_heads, "v": config.kv_heads}
    outputs = {f"{name}_proj": heads * config.head_dim for name, heads in widths.items()}
    if not config.rope_pairs_neighbours:
        return weights.linear(config.hidden, outputs, config.qkv_bias)
    q, k, v = (weights.stored(f"{name}.weight", rows, config.hidden) for name, rows in outputs.items())
    q, k = neighbours_to_halves(q, config.head_dim), neighbours_to_halves(k, config.head_dim)
    return make_linear(torch.cat([q, k, v]), None, weights.placement, weights.quantise)

"""GLM-OCR: its own vision tower, a decoder with four norms a layer, and a layer that guesses ahead."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from ocrcli.engine.interfaces import Attention, DecoderConfig
from ocrcli.engine.linear import make_linear
from ocrcli.models.base import ChatModel, Prompt
from ocrcli.models.decoder import Decoder, DecoderLayer
from ocrcli.models.layers import GatedNetwork, LayerNorm, RmsNorm
from ocrcli.models.patches import PackedImages, block_prompt, fit_to_blocks
from ocrcli.models.settings import Settings, decoder_config, require
from ocrcli.models.vocabulary import Vocabulary
from ocrcli.models.weights import Weights


def stop_ids(config: Settings, vocabulary: Vocabulary) -> frozenset[int]:
    # A reply usually ends with <|user|>, which a fine-tuning script may drop from the config.
    named = np.atleast_1d(config["text_config"].get("eos_token_id") or []).tolist()
    return frozenset([*named, *map(vocabulary.token_id, ("<|user|>", "<|endoftext|>"))])


class GlmOcr(ChatModel):
    def _build(self, config: Settings, image: Settings, weights: Weights) -> None:
        self.stop_ids = stop_ids(config, self.vocabulary)
        self._size: Settings = image["size"]

        text = replace(decoder_config(config["text_config"]), rope_pairs_neighbours=True, norms_after=True)
        self.vision = Tower(weights / "model.visual", config["vision_config"])
        self.decoder = Decoder(weights / "model.language_model", text, weights / "lm_head")
        # It is stored as one layer more than the decoder has. transformers drops it from what it saves.
        extra = weights / f"model.language_model.layers.{text.layers}"
        self.lookahead = MtpLayer(extra, text) if "eh_proj.weight" in extra else None
        weights.check_all_used()

    def prepare(self, image: Image.Image, instruction: str, settings: Settings) -> Prompt:
        limits, block = settings.get("size", self._size), self.vision.patch * self.vision.merge
        # The limits count the pixels of all the frames that a still image is repeated into.
        fewest, most = (limits[edge] / self.vision.frames for edge in ("shortest_edge", "longest_edge"))
        size = resized(*image.size, block, fewest, most)
        image = image.resize(size, Image.Resampling.BICUBIC)
        return block_prompt(self.vocabulary.chat_ids(instruction), self.image_token_id, image, block)

    def encode(self, prompts: Sequence[Prompt], batch_tokens: int = 0) -> Iterator[Tensor]:
        vision, device = self.vision, self.decoder.placement.device
        yield vision(PackedImages(prompts, self.normalise, vision.merge, vision.head_dim, device))


def resized(width: int, height: int, block: int, fewest: float, most: float) -> tuple[int, int]:
    if min(width, height) < block:
        grow = block / min(width, height)
        width, height = int(width * grow), int(height * grow)
    return fit_to_blocks(width, height, block, fewest, most)


class TowerLayer(nn.Module):
    def __init__(self, weights: Weights, config: Settings) -> None:
        super().__init__()
        hidden, eps, bias = config["hidden_size"], config["rms_norm_eps"], config["attention_bias"]
        self.heads: int = config["num_heads"]
        self.attention_norm = RmsNorm(weights / "norm1", hidden, eps)
        self.qkv = weights.linear(hidden, {"attn.qkv": 3 * hidden}, bias)
        self.query_norm = RmsNorm(weights / "attn.q_norm", hidden // self.heads, eps)
        self.key_norm = RmsNorm(weights / "attn.k_norm", hidden // self.heads, eps)
        self.out = weights.linear(hidden, {"attn.proj": hidden}, bias)
        self.mlp_norm = RmsNorm(weights / "norm2", hidden, eps)
        self.mlp = GatedNetwork(weights / "mlp", hidden, config["intermediate_size"], bias)

    def forward(self, x: Tensor, pack: PackedImages) -> Tensor:
        x = self.out(pack.attend(self._heads(x))).add_(x)
        return x.add_(self.mlp(self.mlp_norm(x)))

    def _heads(self, x: Tensor) -> Tensor:
        qkv = self.qkv(self.attention_norm(x)).unflatten(-1, (3, self.heads, -1))
        qkv[:, 0] = self.query_norm(qkv[:, 0])
        qkv[:, 1] = self.key_norm(qkv[:, 1])
        return qkv


class Tower(nn.Module):
    """The vision tower. It has no table of positions: 2-D RoPE is all that places a patch."""

    def __init__(self, weights: Weights, config: Settings) -> None:
        """`config` is config.json's `vision_config`."""
        super().__init__()
        require(config, hidden_act="silu")
        self.patch: int = config["patch_size"]
        self.merge: int = config["spatial_merge_size"]
        self.frames: int = config["temporal_patch_size"]
        hidden, out = config["hidden_size"], config["out_hidden_size"]
        self.head_dim: int = hidden // config["num_heads"]

        # Every frame of a still image is the same, so their kernels add up to one.
        kernel = weights.stored("patch_embed.proj.weight", hidden, 3, self.frames, self.patch, self.patch)
        self.patch_embedding = make_linear(
            kernel.float().sum(dim=2).flatten(1),
            weights.stored("patch_embed.proj.bias", hidden),
            weights.placement,
        )
        self.layers = (weights / "blocks").layers(config["depth"], lambda layer, _: TowerLayer(layer, config))
        self.norm = RmsNorm(weights / "post_layernorm", hidden, config["rms_norm_eps"])
        # Stored as a convolution, channel first. Here it meets a block's patches end to end.
        kernel = weights.stored("downsample.weight", out, hidden, self.merge, self.merge)
        self.downsample = make_linear(
            kernel.permute(0, 2, 3, 1).flatten(1), weights.stored("downsample.bias", out), weights.placement
        )
        self.merger = nn.Sequential(
            weights.linear(out, {"merger.proj": out}),
            LayerNorm(weights / "merger.post_projection_norm", out, eps=1e-5),
            nn.GELU(),
            GatedNetwork(weights / "merger", out, weights.shape("merger.gate_proj.weight")[0]),
        )

    def forward(self, pack: PackedImages) -> Tensor:
        x = self.patch_embedding(pack.patches)
        for layer in self.layers:
            x = layer(x, pack)
        return self.merger(self.downsample(self.norm(x).view(len(x) // self.merge**2, -1)))


class MtpLayer(nn.Module):
    """The multi-token prediction (MTP) layer, which guesses the token after the next."""

    def __init__(self, weights: Weights, config: DecoderConfig) -> None:
        super().__init__()
        hidden, eps = config.hidden, config.norm_eps
        # The decoder's own two vocabulary tables serve in place of this layer's, which saves 365 MB.
        weights.ignore(r"(embed_tokens|shared_head\.head)\.weight")
        self.token_norm = RmsNorm(weights / "enorm", hidden, eps)
        self.state_norm = RmsNorm(weights / "hnorm", hidden, eps)
        self.join = weights.linear(2 * hidden, {"eh_proj": hidden})
        self.layer = DecoderLayer(weights, config.layers, config)
        self.norm = RmsNorm(weights / "shared_head.norm", hidden, eps)

    def forward(
        self, following: Tensor, states: Tensor, cos: Tensor, sin: Tensor, attend: Attention
    ) -> Tensor:
        x = self.join(torch.cat([self.token_norm(following), self.state_norm(states)], dim=-1))
        return self.norm(self.layer(x, cos, sin, attend))


load = GlmOcr.load

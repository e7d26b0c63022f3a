"""GLM-OCR's vision tower. It has no table of positions: 2-D RoPE is all that places a patch."""

from torch import Tensor, nn

from ocrcli.engine.linear import make_linear
from ocrcli.models.feed_forward import GatedNetwork
from ocrcli.models.norms import LayerNorm, RmsNorm
from ocrcli.models.patches import Pack
from ocrcli.models.settings import Settings, require
from ocrcli.models.weights import Weights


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

    def forward(self, x: Tensor, pack: Pack) -> Tensor:
        x = self.out(pack.attend(self._heads(x))).add_(x)
        return x.add_(self.mlp(self.mlp_norm(x)))

    def _heads(self, x: Tensor) -> Tensor:
        qkv = self.qkv(self.attention_norm(x)).unflatten(-1, (3, self.heads, -1))
        qkv[:, 0] = self.query_norm(qkv[:, 0])
        qkv[:, 1] = self.key_norm(qkv[:, 1])
        return qkv


class Tower(nn.Module):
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

    def forward(self, pack: Pack) -> Tensor:
        x = self.patch_embedding(pack.patches)
        for layer in self.layers:
            x = layer(x, pack)
        return self.merger(self.downsample(self.norm(x).view(len(x) // self.merge**2, -1)))

"""The SigLIP vision tower. Granite-Docling gives it square tiles, and PaddleOCR-VL images of any shape."""

from torch import Tensor, nn

from ocrcli.engine.linear import make_linear
from ocrcli.models.norms import LayerNorm
from ocrcli.models.settings import Settings, require
from ocrcli.models.vision import Attend, LayerConfig, VisionLayer, attend_all, gelu_tanh
from ocrcli.models.weights import Weights


class Siglip(nn.Module):
    def __init__(self, weights: Weights, config: Settings) -> None:
        """`config` is config.json's `vision_config`."""
        super().__init__()
        require(config, hidden_act="gelu_pytorch_tanh")
        self.hidden: int = config["hidden_size"]
        self.heads: int = config["num_attention_heads"]
        self.patch: int = config["patch_size"]
        self.side: int = config["image_size"] // self.patch  # of the grid that its positions were learnt for
        hidden, patch, eps = self.hidden, self.patch, config.get("layer_norm_eps", 1e-6)
        self.patch_embedding = make_linear(
            weights.stored("embeddings.patch_embedding.weight", hidden, 3, patch, patch).flatten(1),
            weights.stored("embeddings.patch_embedding.bias", hidden),
            weights.placement,
        )
        self.positions = weights.parameter("embeddings.position_embedding.weight", self.side**2, hidden)
        layer = LayerConfig(hidden, self.heads, config["intermediate_size"], eps, gelu_tanh)
        self.layers = (weights / "encoder.layers").layers(
            config.get("num_hidden_layers", 12), lambda layer_weights, _: VisionLayer(layer_weights, layer)
        )
        self.norm = LayerNorm(weights / "post_layernorm", hidden, eps)

    def forward(self, patches: Tensor, positions: Tensor, attend: Attend = attend_all) -> Tensor:
        """[..., patches, 3 * patch * patch] normalised pixels to [..., patches, hidden]."""
        x = self.patch_embedding(patches).add_(positions)
        for layer in self.layers:
            x = layer(x, attend)
        return self.norm(x)

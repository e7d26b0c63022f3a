"""The SigLIP vision tower under llama.cpp's names: all of an mmproj file but its projector."""

from ocrcli.export.plan import Keys, Plan, layers, planned, refuse_others, under
from ocrcli.models.settings import Settings
from ocrcli.models.weights import Weights


def plan_siglip(projector: str, weights: Weights, config: Settings, image: Settings, outputs: int) -> Plan:
    """`config` is config.json's `vision_config`, and `outputs` the decoder's width."""
    refuse_others(config, hidden_act="gelu_pytorch_tanh")
    hidden, width, patch = config["hidden_size"], config["intermediate_size"], config["patch_size"]
    depth, positions = config.get("num_hidden_layers", 12), (config["image_size"] // patch) ** 2

    ends = weights / "embeddings"
    # llama.cpp convolves and interpolates with these, which it cannot do in every type.
    tensors = {
        "patch_embd.weight": planned(ends, "patch_embedding.weight", hidden, 3, patch, patch, float32=True),
        "patch_embd.bias": planned(ends, "patch_embedding.bias", hidden),
        "position_embd.weight": planned(ends, "position_embedding.weight", positions, hidden, float32=True),
    }
    block = {
        "ln1": ("layer_norm1", (hidden,)),
        **{f"attn_{name}": (f"self_attn.{name}_proj", (hidden, hidden)) for name in ("q", "k", "v", "out")},
        "ln2": ("layer_norm2", (hidden,)),
        "ffn_up": ("mlp.fc1", (width, hidden)),
        "ffn_down": ("mlp.fc2", (hidden, width)),
    }
    for index in range(depth):
        tensors |= under(f"blk.{index}", layers(weights / f"encoder.layers.{index}", block, bias=True))
    tensors |= layers(weights, {"post_ln": ("post_layernorm", (hidden,))}, bias=True)

    vision: Keys = {
        "image_size": config["image_size"],
        "patch_size": patch,
        "embedding_length": hidden,
        "feed_forward_length": width,
        "block_count": depth,
        "projection_dim": outputs,
        "attention.head_count": config["num_attention_heads"],
        "attention.layer_norm_epsilon": float(config.get("layer_norm_eps", 1e-6)),
        "image_mean": [float(value) for value in image["image_mean"]],
        "image_std": [float(value) for value in image["image_std"]],
    }
    keys = {"projector_type": projector, "has_vision_encoder": True, "use_gelu": True}
    return Plan("clip", under("clip", keys | under("vision", vision)), under("v", tensors))

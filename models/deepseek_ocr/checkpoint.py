"""The tensor names and the sizes of a DeepSeek-OCR checkpoint.

The vendor builds its towers from constants, and its config.json is silent or wrong about most of them.
So whatever a tensor's shape can tell is taken from there.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from ocrcli.core.errors import ModelError
from ocrcli.engine.interfaces import DecoderConfig, ExpertsConfig
from ocrcli.models.deepseek_ocr.sam import SamConfig
from ocrcli.models.settings import Settings, decoder_config, require
from ocrcli.models.vision import TowerConfig
from ocrcli.models.weights import Weights

_SAM = r"^model\.vision_tower\.sam_encoder\."
_VENDOR_NAMES = {
    r"^model\.language_model\.": "model.",
    r"^model\.multi_modal_projector\.": "model.projector.layers.",
    r"^model\.view_separator": "model.view_seperator",  # sic
    _SAM + r"layers\.(\d+)\.layer_norm": r"model.sam_model.blocks.\1.norm",
    _SAM + r"layers\.": "model.sam_model.blocks.",
    _SAM + r"patch_embed\.projection": "model.sam_model.patch_embed.proj",
    _SAM + r"neck\.conv1": "model.sam_model.neck.0",
    _SAM + r"neck\.layer_norm1": "model.sam_model.neck.1",
    _SAM + r"neck\.conv2": "model.sam_model.neck.2",
    _SAM + r"neck\.layer_norm2": "model.sam_model.neck.3",
    _SAM + r"proj\.conv1": "model.sam_model.net_2",
    _SAM + r"proj\.conv2": "model.sam_model.net_3",
    _SAM: "model.sam_model.",
    r"^model\.vision_tower\.query_(\d+)_resolution": r"model.qwen2_model.query_\1",
    r"^model\.vision_tower\.vision_encoder\.(layers|norm)\.": r"model.qwen2_model.model.model.\1.",
    r"^model\.vision_tower\.vision_encoder\.encoder\.": "model.vision_model.transformer.",
    r"^model\.vision_tower\.vision_encoder\.": "model.vision_model.",
}


def to_vendor_names(weights: Weights) -> Weights:
    """Return the weights under the vendor's names, if transformers has saved them under its own."""
    return weights.renamed(_VENDOR_NAMES)


@dataclass(frozen=True)
class Sizes:
    sam: SamConfig
    second: TowerConfig | DecoderConfig  # the stage after SAM: CLIP in version 1, and a Qwen2 in version 2
    text: DecoderConfig
    bos_id: int
    stop_ids: list[int]


def read_sizes(config: Settings, weights: Weights) -> Sizes:
    """Return the sizes. `weights` has the vendor's names, and `config` is the vendor's or transformers'."""
    vision, text = config["vision_config"], config.get("text_config") or config.get("language_config", config)
    # Both versions have the same `model_type`.
    is_version_2 = any(name.startswith("model.qwen2_model.") for name in weights.loaders)
    return Sizes(
        _sam(vision, weights / "model.sam_model"),
        _qwen2(vision, weights / "model.qwen2_model.model.model")
        if is_version_2
        else _clip(vision, weights / "model.vision_model"),
        _text(text),
        text.get("bos_token_id", 0),
        np.atleast_1d(text.get("eos_token_id", 1)).tolist(),
    )


def _stated_sizes(stated: Settings) -> tuple[int, int, int]:
    """Return a tower's layers, width and heads, under transformers' names or the vendor's."""
    return (
        stated.get("num_hidden_layers") or stated["layers"],
        stated.get("hidden_size") or stated["width"],
        stated.get("num_attention_heads") or stated["heads"],
    )


def _sam(vision: Settings, weights: Weights) -> SamConfig:
    stated = vision.get("sam_config") or vision["width"]["sam_vit_b"]
    layers, hidden, heads = _stated_sizes(stated)
    whole = tuple(stated["global_attn_indexes"])
    windowed = min(set(range(layers)) - set(whole))
    mlp_width, side = weights.shape("blocks.0.mlp.lin1.weight")[0], weights.shape("pos_embed")[1]
    window = (weights.shape(f"blocks.{windowed}.attn.rel_pos_h")[0] + 1) // 2
    # Version 2's config.json says 1024 for the last, which is 896.
    neck, middle, last = (weights.shape(f"{name}.weight")[0] for name in ("neck.0", "net_2", "net_3"))
    return SamConfig(layers, hidden, heads, mlp_width, side, window, whole, (neck, middle, last))


def _clip(vision: Settings, weights: Weights) -> TowerConfig:
    return TowerConfig(
        *_stated_sizes(vision.get("encoder_config") or vision["width"]["clip-l-14-224"]),
        mlp_width=weights.shape("transformer.layers.0.mlp.fc1.weight")[0],
        side=math.isqrt(weights.shape("embeddings.position_embedding.weight")[0] - 1),
    )


def _qwen2(vision: Settings, weights: Weights) -> DecoderConfig:
    stated = vision.get("encoder_config") or {}
    hidden = stated.get("hidden_size") or vision["width"]["qwen2-0-5b"]["dim"]
    head_dim = hidden // stated["num_attention_heads"] if stated else 64
    return DecoderConfig(
        layers=stated.get("num_hidden_layers") or weights.count("layers"),
        hidden=hidden,
        heads=hidden // head_dim,
        kv_heads=weights.shape("layers.0.self_attn.k_proj.weight")[0] // head_dim,
        head_dim=head_dim,
        mlp_width=weights.shape("layers.0.mlp.gate_proj.weight")[0],
        vocabulary=0,
        context=0,
        norm_eps=stated.get("rms_norm_eps", 1e-6),
        rope_theta=stated.get("rope_parameters", {}).get("rope_theta", 1e6),  # not the decoder's 1e4
        qkv_bias=True,
    )


def _text(text: Settings) -> DecoderConfig:
    require(
        text,
        use_mla=False,
        norm_topk_prob=False,
        scoring_func="softmax",
        topk_method="greedy",
        routed_scaling_factor=1.0,
    )
    window = text.get("sliding_window") or math.inf
    if set(text.get("layer_types") or ()) != {"full_attention"} and window < text["max_position_embeddings"]:
        raise ModelError(
            "config.json has a sliding window, so this is not DeepSeek-OCR. It is not supported."
        )
    # Its stored head sizes are all 0, and the other two are class defaults of the vendor's code.
    head_dim = text["hidden_size"] // text["num_attention_heads"]
    dense = decoder_config({"rms_norm_eps": 1e-6, "rope_theta": 1e4, **text, "head_dim": head_dim})
    kinds = text.get("mlp_layer_types")
    experts = ExpertsConfig(
        count=text["n_routed_experts"],
        per_token=text["num_experts_per_tok"],
        width=text["moe_intermediate_size"],
        shared_width=text["n_shared_experts"] * text["moe_intermediate_size"],
        first_layer=kinds.count("dense") if kinds else text["first_k_dense_replace"],
    )
    return replace(dense, experts=experts)

"""ERNIE-4.5's text models, dense and with experts. Their RoPE pairs neighbours, as llama.cpp's does."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from torch import Tensor

from ocrcli.errors import ModelError
from ocrcli.export.decoder import decoder_sizes, gated, own_head, plan_decoder
from ocrcli.export.plan import Keys, Plan, Planned, Tensors, planned, refuse_others, under
from ocrcli.models.decoder import DecoderConfig
from ocrcli.models.settings import Settings
from ocrcli.models.weights import Weights

# Layers that draft further tokens. llama.cpp has no place for them.
_MULTI_TOKEN_PREDICTION = r"model\.mtp_"
_ROUTER_BIAS = "moe_statics.e_score_correction_bias"


def plan(config: Settings, image: Settings, weights: Weights) -> list[Plan]:
    refuse_others(config, use_bias=False)
    sizes = decoder_sizes(config)
    weights = _unfused(weights.renamed({r"^ernie\.": "model."}), sizes)
    weights.ignore(_MULTI_TOKEN_PREDICTION)
    body, head = weights / "model", own_head(weights, config.get("tie_word_embeddings", True))
    if config.get("moe_num_experts"):
        keys = _expert_keys(config, sizes)
        text = plan_decoder("ernie4_5-moe", sizes, body, head, partial(_feed_forward, config, sizes))
        text.keys.update(under(text.architecture, keys))
    else:
        text = plan_decoder("ernie4_5", sizes, body, head)
    weights.check_all_used()
    return [text]


def _unfused(weights: Weights, sizes: DecoderConfig) -> Weights:
    queries, keys = sizes.heads * sizes.head_dim, sizes.kv_heads * sizes.head_dim
    fusions: dict[str, tuple[tuple[str, ...], list[int] | int]] = {
        "qkv_proj": (("q_proj", "k_proj", "v_proj"), [queries, queries + keys]),
        "up_gate_proj": (("gate_proj", "up_proj"), 2),  # the gate is first, despite the name
    }
    loaders = dict(weights.loaders)
    for name in weights.loaders:
        for fused, (parts, cuts) in fusions.items():
            if name.endswith(f".{fused}.weight"):
                read = loaders.pop(name)
                for index, part in enumerate(parts):
                    loaders[name.replace(fused, part)] = partial(_part, read, cuts, index)
    return replace(weights, loaders=loaders)


def _part(read: Callable[[], Tensor], cuts: list[int] | int, index: int) -> Tensor:
    return read().tensor_split(cuts)[index]


def _expert_keys(config: Settings, sizes: DecoderConfig) -> Keys:
    # llama.cpp looks for experts in every layer after the leading dense ones, whatever the interval says.
    refuse_others(config, moe_layer_interval=1)
    if 0 <= config.get("moe_layer_end_index", -1) < sizes.layers - 1:
        raise ModelError(
            "config.json's moe_layer_end_index leaves the last layers without experts, "
            "which llama.cpp cannot run."
        )
    return {
        "expert_count": config["moe_num_experts"],
        "expert_used_count": config["moe_k"],
        "expert_feed_forward_length": config["moe_intermediate_size"],
        "expert_shared_count": config.get("moe_num_shared_experts", 0),
        "expert_shared_feed_forward_length": _shared_width(config),
        "interleave_moe_layer_step": 1,
        "leading_dense_block_count": config["moe_layer_start_index"],
    }


def _shared_width(config: Settings) -> int:
    return config.get("moe_num_shared_experts", 0) * config["moe_intermediate_size"]


def _feed_forward(config: Settings, sizes: DecoderConfig, weights: Weights, index: int) -> Tensors:
    if index < config["moe_layer_start_index"]:
        return gated(weights, sizes.hidden, sizes.mlp_width)
    count, width = config["moe_num_experts"], config["moe_intermediate_size"]
    # Rounding the router would change which experts are chosen.
    tensors = {"ffn_gate_inp.weight": planned(weights, "gate.weight", count, sizes.hidden, float32=True)}
    if _ROUTER_BIAS in weights:
        tensors["exp_probs_b.bias"] = planned(weights, _ROUTER_BIAS, 1, count, float32=True)
    experts = [gated(weights / f"experts.{number}", sizes.hidden, width, "_exps") for number in range(count)]
    for name, first in experts[0].items():
        tensors[name] = Planned((count, *first.shape), [expert[name].slabs[0] for expert in experts])
    if shared := _shared_width(config):
        tensors |= gated(weights / "shared_experts", sizes.hidden, shared, "_shexp")
    return tensors

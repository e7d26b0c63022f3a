"""The GGUF plans for a Llama-style decoder, which every exported model has, and for ERNIE-4.5."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from torch import Tensor

from ocrcli.core.errors import ModelError
from ocrcli.engine.interfaces import DecoderConfig, ExpertsConfig
from ocrcli.models.settings import Settings, decoder_config
from ocrcli.models.weights import Weights
from ocrcli.tools.export.gguf_file import (
    Keys,
    Plan,
    PlannedTensor,
    Tensors,
    plan_layers,
    plan_tensor,
    prefixed,
    require,
)

# Layers that draft further tokens. llama.cpp has no place for them.
_MULTI_TOKEN_PREDICTION = r"model\.mtp_"
_ROUTER_BIAS = "moe_statics.e_score_correction_bias"


def decoder_sizes(text: Settings) -> DecoderConfig:
    rope = {**(text.get("rope_scaling") or {}), **(text.get("rope_parameters") or {})}
    require({**text, **rope}, hidden_act="silu", rope_type="default", partial_rotary_factor=1.0)
    require(rope, type="default")  # rope_type's older name
    head_dim = text.get("head_dim") or text["hidden_size"] // text["num_attention_heads"]
    return decoder_config({**text, "head_dim": head_dim})


def plan_decoder(architecture: str, sizes: DecoderConfig, weights: Weights, head: Weights | None) -> Plan:
    """Plan the text model's file. `head` holds lm_head, and is None if the embeddings serve as it."""
    hidden, queries, keys = sizes.hidden, sizes.heads * sizes.head_dim, sizes.kv_heads * sizes.head_dim
    embedding = (sizes.vocabulary, hidden)
    outer = {"token_embd": ("embed_tokens", embedding), "output_norm": ("norm", (hidden,))}
    per_layer = {
        "attn_norm": ("input_layernorm", (hidden,)),
        "attn_q": ("self_attn.q_proj", (queries, hidden)),
        "attn_k": ("self_attn.k_proj", (keys, hidden)),
        "attn_v": ("self_attn.v_proj", (keys, hidden)),
        "attn_output": ("self_attn.o_proj", (hidden, queries)),
        "ffn_norm": ("post_attention_layernorm", (hidden,)),
    }
    tensors = plan_layers(weights, outer)
    if head is not None:
        tensors |= plan_layers(head, {"output": ("lm_head", embedding)})
    for index in range(sizes.layers):
        layer = weights / f"layers.{index}"
        block = plan_layers(layer, per_layer)
        if sizes.experts and index >= sizes.experts.first_layer:
            block |= _plan_experts(layer / "mlp", hidden, sizes.experts)
        else:
            block |= _plan_mlp(layer / "mlp", hidden, sizes.mlp_width)
        tensors |= prefixed(f"blk.{index}", block)
    return Plan(architecture, prefixed(architecture, _keys(sizes)), tensors)


def _plan_mlp(weights: Weights, hidden: int, width: int, suffix: str = "") -> Tensors:
    shapes = {"gate": (width, hidden), "up": (width, hidden), "down": (hidden, width)}
    table = {f"ffn_{name}{suffix}": (f"{name}_proj", shape) for name, shape in shapes.items()}
    return plan_layers(weights, table)


def _plan_experts(weights: Weights, hidden: int, config: ExpertsConfig) -> Tensors:
    count, width = config.count, config.width
    # Rounding the router would change which experts are chosen.
    tensors = {"ffn_gate_inp.weight": plan_tensor(weights, "gate.weight", count, hidden, float32=True)}
    if _ROUTER_BIAS in weights:
        tensors["exp_probs_b.bias"] = plan_tensor(weights, _ROUTER_BIAS, 1, count, float32=True)
    experts = [_plan_mlp(weights / f"experts.{number}", hidden, width, "_exps") for number in range(count)]
    for name, first in experts[0].items():
        tensors[name] = PlannedTensor((count, *first.shape), [expert[name].readers[0] for expert in experts])
    if config.shared_width:
        tensors |= _plan_mlp(weights / "shared_experts", hidden, config.shared_width, "_shexp")
    return tensors


def separate_head(weights: Weights, tied: bool) -> Weights | None:
    """Return the weights that hold lm_head, or None if it is tied to the embeddings."""
    return None if tied and "lm_head.weight" not in weights else weights


def _keys(sizes: DecoderConfig) -> Keys:
    keys: Keys = {
        "block_count": sizes.layers,
        "context_length": sizes.context,
        "embedding_length": sizes.hidden,
        "feed_forward_length": sizes.mlp_width,
        "vocab_size": sizes.vocabulary,
        "attention.head_count": sizes.heads,
        "attention.head_count_kv": sizes.kv_heads,
        "attention.key_length": sizes.head_dim,
        "attention.value_length": sizes.head_dim,
        "attention.layer_norm_rms_epsilon": float(sizes.norm_eps),
        "rope.freq_base": float(sizes.rope_theta),
    }
    if sizes.mrope_sections:
        keys["rope.dimension_sections"] = [*sizes.mrope_sections, 0]  # llama.cpp has a fourth axis
    if experts := sizes.experts:
        keys |= {
            "expert_count": experts.count,
            "expert_used_count": experts.per_token,
            "expert_feed_forward_length": experts.width,
            "expert_shared_count": experts.shared_width // experts.width,
            "expert_shared_feed_forward_length": experts.shared_width,
            "interleave_moe_layer_step": 1,
            "leading_dense_block_count": experts.first_layer,
        }
    return keys


def plan_ernie(config: Settings, image: Settings, weights: Weights) -> list[Plan]:
    """Plan ERNIE-4.5, dense or with experts. It pairs RoPE's rows as llama.cpp does."""
    require(config, use_bias=False)
    sizes = decoder_sizes(config)
    weights = _unfused(weights.renamed({r"^ernie\.": "model."}), sizes)
    weights.ignore(_MULTI_TOKEN_PREDICTION)
    if config.get("moe_num_experts"):
        sizes = replace(sizes, experts=_ernie_experts(config))
    head = separate_head(weights, config.get("tie_word_embeddings", True))
    text = plan_decoder("ernie4_5-moe" if sizes.experts else "ernie4_5", sizes, weights / "model", head)
    weights.check_all_used()
    return [text]


def _unfused(weights: Weights, sizes: DecoderConfig) -> Weights:
    """Return the weights with each fused projection split into the ones that llama.cpp expects."""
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


def _ernie_experts(config: Settings) -> ExpertsConfig:
    # llama.cpp looks for experts in every layer after the leading dense ones, whatever the interval says.
    require(config, moe_layer_interval=1)
    if 0 <= config.get("moe_layer_end_index", -1) < config["num_hidden_layers"] - 1:
        raise ModelError(
            "config.json's moe_layer_end_index puts dense layers last. llama.cpp cannot run that."
        )
    count, width = config["moe_num_experts"], config["moe_intermediate_size"]
    shared_width = config.get("moe_num_shared_experts", 0) * width
    return ExpertsConfig(count, config["moe_k"], width, shared_width, config["moe_layer_start_index"])

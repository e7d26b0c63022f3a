"""A Llama-style decoder under llama.cpp's names."""

from collections.abc import Callable

from ocrcli.export.plan import Keys, Plan, Tensors, layers, refuse_others, under
from ocrcli.models.decoder import DecoderConfig
from ocrcli.models.settings import Settings, decoder_config
from ocrcli.models.weights import Weights


def decoder_sizes(text: Settings) -> DecoderConfig:
    rope = {**(text.get("rope_scaling") or {}), **(text.get("rope_parameters") or {})}
    refuse_others({**text, **rope}, hidden_act="silu", rope_type="default", partial_rotary_factor=1.0)
    refuse_others(rope, type="default")  # rope_type's older name
    head_dim = text.get("head_dim") or text["hidden_size"] // text["num_attention_heads"]
    return decoder_config({**text, "head_dim": head_dim})


def plan_decoder(
    architecture: str,
    sizes: DecoderConfig,
    weights: Weights,
    head: Weights | None,
    feed_forward: Callable[[Weights, int], Tensors] | None = None,
) -> Plan:
    """`head` holds lm_head, unless the embeddings serve as it. `feed_forward` is given a layer's number."""
    hidden, queries, keys = sizes.hidden, sizes.heads * sizes.head_dim, sizes.kv_heads * sizes.head_dim
    table = (sizes.vocabulary, hidden)
    tensors = layers(weights, {"token_embd": ("embed_tokens", table), "output_norm": ("norm", (hidden,))})
    if head is not None:
        tensors |= layers(head, {"output": ("lm_head", table)})
    for index in range(sizes.layers):
        layer = weights / f"layers.{index}"
        block = layers(
            layer,
            {
                "attn_norm": ("input_layernorm", (hidden,)),
                "attn_q": ("self_attn.q_proj", (queries, hidden)),
                "attn_k": ("self_attn.k_proj", (keys, hidden)),
                "attn_v": ("self_attn.v_proj", (keys, hidden)),
                "attn_output": ("self_attn.o_proj", (hidden, queries)),
                "ffn_norm": ("post_attention_layernorm", (hidden,)),
            },
        )
        mlp = layer / "mlp"
        block |= feed_forward(mlp, index) if feed_forward else gated(mlp, hidden, sizes.mlp_width)
        tensors |= under(f"blk.{index}", block)
    return Plan(architecture, under(architecture, _keys(sizes)), tensors)


def gated(weights: Weights, hidden: int, width: int, suffix: str = "") -> Tensors:
    shapes = {"gate": (width, hidden), "up": (width, hidden), "down": (hidden, width)}
    return layers(weights, {f"ffn_{name}{suffix}": (f"{name}_proj", shape) for name, shape in shapes.items()})


def own_head(weights: Weights, tied: bool) -> Weights | None:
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
    return keys

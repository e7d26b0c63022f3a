"""ERNIE-4.5's text models, which are exported and not run. The full sizes are 0.3B's and 21B-A3B's."""

from typing import Any

from random_models.blueprint import Blueprint, Shapes, attention, gated, piece_tokenizer, weights

_TEMPLATE = "<|begin_of_sentence|>User: {{ messages[0]['content'] }}\n{{ 'Assistant: ' }}"


def dense(full_size: bool) -> Blueprint:
    layers, hidden, width, heads, head_dim = (18, 1024, 3072, 16, 128) if full_size else (2, 64, 96, 4, 32)
    config = _config(full_size, layers, hidden, width, heads, kv_heads=2) | {
        "architectures": ["Ernie4_5ForCausalLM"],
        "model_type": "ernie4_5",
        "head_dim": head_dim,
    }
    shapes = _ends(config)
    for index in range(layers):
        shapes |= weights(f"model.layers.{index}.", attention(hidden, heads * head_dim, 2 * head_dim))
        shapes |= weights(f"model.layers.{index}.mlp.", gated(hidden, width))
    return _blueprint(config, shapes)


def with_experts(full_size: bool) -> Blueprint:
    layers, hidden, width, heads, kv_heads = (28, 2560, 12288, 20, 4) if full_size else (3, 64, 96, 4, 2)
    experts, chosen, expert_width = (64, 6, 1536) if full_size else (12, 3, 32)
    config = _config(full_size, layers, hidden, width, heads, kv_heads) | {
        "architectures": ["Ernie4_5_MoeForCausalLM"],
        "model_type": "ernie4_5_moe",
        "moe_num_experts": experts,
        "moe_k": chosen,
        "moe_intermediate_size": expert_width,
        "moe_num_shared_experts": 2,
        "moe_layer_start_index": 1,
        "moe_layer_end_index": layers - 1,
        "moe_layer_interval": 1,
        "num_nextn_predict_layers": 1,
    }
    shapes = _ends(config)
    attends = attention(hidden, hidden, kv_heads * hidden // heads)
    for layer in ("model.layers.0.", "model.mtp_block.0."):
        shapes |= weights(layer, attends) | weights(f"{layer}mlp.", gated(hidden, width))
    for layer in (f"model.layers.{index}." for index in range(1, layers)):
        shapes |= weights(layer, attends | {"mlp.gate": (experts, hidden)})
        shapes |= {f"{layer}mlp.moe_statics.e_score_correction_bias": (1, experts)}
        shapes |= weights(f"{layer}mlp.shared_experts.", gated(hidden, 2 * expert_width))
        for number in range(experts):
            shapes |= weights(f"{layer}mlp.experts.{number}.", gated(hidden, expert_width))
    shapes |= weights(
        "model.mtp_",
        {"emb_norm.0": (hidden,), "hidden_norm.0": (hidden,), "linear_proj.0": (hidden, 2 * hidden)},
    )
    return _blueprint(config, shapes)


def _config(
    full_size: bool, layers: int, hidden: int, width: int, heads: int, kv_heads: int
) -> dict[str, Any]:
    return {
        "num_hidden_layers": layers,
        "hidden_size": hidden,
        "intermediate_size": width,
        "num_attention_heads": heads,
        "num_key_value_heads": kv_heads,
        "vocab_size": 103424 if full_size else 384,
        "max_position_embeddings": 131072,
        "rms_norm_eps": 1e-5,
        "rope_theta": 500000,
        "tie_word_embeddings": full_size,  # with random weights, a tied head repeats the last token
        "use_bias": False,
        "bos_token_id": 1,
        "eos_token_id": 2,
        "pad_token_id": 0,
    }


def _ends(config: dict[str, Any]) -> Shapes:
    table = (config["vocab_size"], config["hidden_size"])
    head: Shapes = {} if config["tie_word_embeddings"] else {"lm_head": table}
    return weights("", head | {"model.embed_tokens": table, "model.norm": table[1:]})


def _blueprint(config: dict[str, Any], shapes: Shapes) -> Blueprint:
    files = {"config.json": config, "chat_template.jinja": _TEMPLATE}
    return Blueprint(piece_tokenizer(["<unk>", "<s>", "</s>", "<|begin_of_sentence|>"]), files, shapes)

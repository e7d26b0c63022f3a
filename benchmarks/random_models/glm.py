from random_models.blueprint import Blueprint, Shapes, attention, byte_tokenizer, gated, weights

_SPECIALS = ["<|endoftext|>", "<|user|>", "<|begin_of_image|>", "<|end_of_image|>", "<|image|>"]
_TEMPLATE = (
    "[gMASK]<sop><|user|>\n<|begin_of_image|><|image|><|end_of_image|>"
    "{{ messages[0]['content'][1]['text'] }}{{ '<|assistant|>\\n' }}"
)


def blueprint(full_size: bool) -> Blueprint:
    layers, hidden, heads, head_dim, vocabulary = (
        (16, 1536, 16, 128, 59392) if full_size else (2, 48, 4, 32, 288)
    )
    depth, seen, seen_heads = (24, 1024, 16) if full_size else (2, 32, 2)
    config = {
        "architectures": ["GlmOcrForConditionalGeneration"],
        "model_type": "glm_ocr",
        "image_start_token_id": 2,
        "image_end_token_id": 3,
        "image_token_id": 4,
        "text_config": {
            "model_type": "glm_ocr_text",
            "num_hidden_layers": layers,
            "num_nextn_predict_layers": 1,
            "hidden_size": hidden,
            "intermediate_size": 3 * hidden,
            "num_attention_heads": heads,
            "num_key_value_heads": heads // 2,
            "head_dim": head_dim,
            "vocab_size": vocabulary,
            "max_position_embeddings": 131072,
            "rms_norm_eps": 1e-5,
            "rope_parameters": {
                "rope_type": "default",
                "rope_theta": 10000,
                "partial_rotary_factor": 1.0,
                "mrope_section": [n * head_dim // 16 for n in (2, 3, 3)],
            },
            "tie_word_embeddings": False,
            "pad_token_id": 0,
            "eos_token_id": [0, 1],
        },
        "vision_config": {
            "model_type": "glm_ocr_vision",
            "depth": depth,
            "hidden_size": seen,
            "intermediate_size": 4 * seen,
            "num_heads": seen_heads,
            "attention_bias": True,
            "out_hidden_size": hidden,
            "patch_size": 14,
            "rms_norm_eps": 1e-5,
            "spatial_merge_size": 2,
            "temporal_patch_size": 2,
        },
    }
    files = {
        "config.json": config,
        "generation_config.json": {"eos_token_id": [0, 1], "pad_token_id": 0, "do_sample": False},
        "chat_template.jinja": _TEMPLATE,
        "preprocessor_config.json": {
            "image_processor_type": "Glm46VImageProcessor",
            "size": {"shortest_edge": 12544, "longest_edge": 9633792 if full_size else 401408},
            "image_mean": [0.48145466, 0.4578275, 0.40821073],
            "image_std": [0.26862954, 0.26130258, 0.27577711],
        },
    }

    text, tower, table = "model.language_model.", "model.visual.", (vocabulary, hidden)
    shapes = weights("", {"lm_head": table, f"{text}embed_tokens": table, f"{text}norm": (hidden,)})
    layer = attention(hidden, heads * head_dim, heads * head_dim // 2) | {
        "post_self_attn_layernorm": (hidden,),
        "post_mlp_layernorm": (hidden,),
        "mlp.gate_up_proj": (6 * hidden, hidden),
        "mlp.down_proj": (hidden, 3 * hidden),
    }
    for index in range(layers + 1):
        shapes |= weights(f"{text}layers.{index}.", layer)
    lookahead: Shapes = dict.fromkeys(("enorm", "hnorm", "shared_head.norm"), (hidden,))
    lookahead |= {"eh_proj": (hidden, 2 * hidden), "embed_tokens": table, "shared_head.head": table}
    shapes |= weights(f"{text}layers.{layers}.", lookahead)
    for index in range(depth):
        block, head = f"{tower}blocks.{index}.", (seen // seen_heads,)
        shapes |= weights(
            block, {"norm1": (seen,), "norm2": (seen,), "attn.q_norm": head, "attn.k_norm": head}
        )
        shapes |= weights(block, {"attn.qkv": (3 * seen, seen), "attn.proj": (seen, seen)}, bias=True)
        shapes |= weights(f"{block}mlp.", gated(seen, 4 * seen), bias=True)
    biased: Shapes = {
        "patch_embed.proj": (seen, 3, 2, 14, 14),
        "downsample": (hidden, seen, 2, 2),
        "merger.post_projection_norm": (hidden,),
    }
    shapes |= weights(tower, biased, bias=True) | weights(tower, {"post_layernorm": (seen,)})
    shapes |= weights(f"{tower}merger.", {"proj": (hidden, hidden)} | gated(hidden, 3 * hidden))
    return Blueprint(byte_tokenizer([*_SPECIALS, "[gMASK]", "<sop>", "<|assistant|>"]), files, shapes)

from random_models.blueprint import Blueprint, Shapes, attention, gated, piece_tokenizer, weights

_SPECIALS = ["<unk>", "<s>", "</s>", "<|begin_of_sentence|>", "<|IMAGE_START|>", "<|IMAGE_END|>"]
_IMAGE = "<|IMAGE_PLACEHOLDER|>"
_TEMPLATE = (
    f"<|begin_of_sentence|>User: <|IMAGE_START|>{_IMAGE}<|IMAGE_END|>"
    "{{ messages[0]['content'][1]['text'] }}\n{{ 'Assistant:\\n' }}"
)


def blueprint(full_size: bool) -> Blueprint:
    layers, hidden, width, heads, head_dim, vocabulary = (
        (18, 1024, 3072, 16, 128, 103424) if full_size else (2, 48, 80, 4, 32, 384)
    )
    depth, seen, seen_width, seen_heads = (27, 1152, 4304, 16) if full_size else (2, 48, 72, 2)
    config = {
        "architectures": ["PaddleOCRVLForConditionalGeneration"],
        "model_type": "paddleocr_vl",
        "num_hidden_layers": layers,
        "hidden_size": hidden,
        "intermediate_size": width,
        "num_attention_heads": heads,
        "num_key_value_heads": 2,
        "head_dim": head_dim,
        "vocab_size": vocabulary,
        "max_position_embeddings": 131072,
        "rms_norm_eps": 1e-5,
        "rope_theta": 500000,
        "rope_scaling": {"type": "default", "mrope_section": [n * head_dim // 16 for n in (2, 3, 3)]},
        "tie_word_embeddings": False,
        "use_cache": False,
        "pad_token_id": 0,
        "vision_start_token_id": 4,
        "vision_end_token_id": 5,
        "image_token_id": 6,
        "vision_config": {
            "model_type": "paddleocr_vl",
            "num_hidden_layers": depth,
            "hidden_size": seen,
            "intermediate_size": seen_width,
            "num_attention_heads": seen_heads,
            "image_size": 384,
            "patch_size": 14,
            "layer_norm_eps": 1e-6,
            "spatial_merge_size": 2,
            "temporal_patch_size": 2,
        },
    }
    files = {
        "config.json": config,
        "generation_config.json": {"eos_token_id": 2, "pad_token_id": 0, "use_cache": False},
        "chat_template.jinja": _TEMPLATE,
        "tokenizer_config.json": {
            "tokenizer_class": "PreTrainedTokenizerFast",
            "extra_special_tokens": {"image_token": _IMAGE},
        },
        "preprocessor_config.json": {
            "image_processor_type": "PaddleOCRVLImageProcessor",
            "processor_class": "PaddleOCRVLProcessor",
            "min_pixels": 112896 if full_size else 9408,
            "max_pixels": 1003520 if full_size else 200704,
            "image_mean": [0.5] * 3,
            "image_std": [0.5] * 3,
            "temporal_patch_size": 1,
        },
    }

    norms: Shapes = {"layer_norm1": (seen,), "layer_norm2": (seen,)}
    mlp: Shapes = {"mlp.fc1": (seen_width, seen), "mlp.fc2": (seen, seen_width)}
    tower = "visual.vision_model."
    shapes = weights("", {"lm_head": (vocabulary, hidden), "model.embed_tokens": (vocabulary, hidden)})
    shapes |= {"model.norm.weight": (hidden,)}
    for index in range(layers):
        shapes |= weights(f"model.layers.{index}.", attention(hidden, heads * head_dim, 2 * head_dim))
        shapes |= weights(f"model.layers.{index}.mlp.", gated(hidden, width))
    for index in range(depth):
        projections: Shapes = {f"self_attn.{name}_proj": (seen, seen) for name in ("q", "k", "v", "out")}
        shapes |= weights(f"{tower}encoder.layers.{index}.", norms | projections | mlp, bias=True)
    shapes |= weights(
        tower, {"embeddings.patch_embedding": (seen, 3, 14, 14), "post_layernorm": (seen,)}, True
    )
    shapes |= weights(f"{tower}embeddings.", {"position_embedding": (729, seen)})
    projector: Shapes = {
        "pre_norm": (seen,),
        "linear_1": (4 * seen, 4 * seen),
        "linear_2": (hidden, 4 * seen),
    }
    shapes |= weights("mlp_AR.", projector, bias=True)
    # Stored, and never used.
    shapes |= weights(
        f"{tower}embeddings.", {"packing_position_embedding": (32768 if full_size else 8, seen)}
    )
    shapes |= weights(f"{tower}head.", {"attention.out_proj": (seen, seen), "layernorm": (seen,)} | mlp, True)
    shapes |= {
        f"{tower}head.probe": (1, 1, seen),
        f"{tower}head.attention.in_proj_weight": (3 * seen, seen),
        f"{tower}head.attention.in_proj_bias": (3 * seen,),
    }
    return Blueprint(piece_tokenizer([*_SPECIALS, _IMAGE]), files, shapes)

from random_models.blueprint import Blueprint, Shapes, attention, byte_tokenizer, gated, weights

_SPECIALS = ["<end>", "<image>", "<fake_token_around_image>", "<global-img>", "<end_of_utterance>"]
_TEMPLATE = "<image>{{ messages[0]['content'][1]['text'] }}Answer:"


def blueprint(full_size: bool) -> Blueprint:
    layers, hidden, width, heads, head_dim, vocabulary = (
        (30, 576, 1536, 9, 64, 100352) if full_size else (2, 48, 96, 6, 8, 320)
    )
    depth, seen, seen_width, seen_heads, tile, patch = (
        (12, 768, 3072, 12, 512, 16) if full_size else (2, 32, 64, 4, 32, 4)
    )
    ends = {"bos_token_id": 0, "eos_token_id": 0, "pad_token_id": 0}
    config = {
        "architectures": ["Idefics3ForConditionalGeneration"],
        "model_type": "idefics3",
        "image_token_id": 1,
        "scale_factor": 4,
        "tie_word_embeddings": False,
        **ends,
        "text_config": {
            "model_type": "llama",
            "num_hidden_layers": layers,
            "hidden_size": hidden,
            "intermediate_size": width,
            "num_attention_heads": heads,
            "num_key_value_heads": 3,
            "head_dim": head_dim,
            "vocab_size": vocabulary,
            "max_position_embeddings": 8192,
            "rms_norm_eps": 1e-5,
            "rope_theta": 100000,
            **ends,
        },
        "vision_config": {
            "num_hidden_layers": depth,
            "hidden_size": seen,
            "intermediate_size": seen_width,
            "num_attention_heads": seen_heads,
            "image_size": tile,
            "patch_size": patch,
        },
    }
    files = {
        "config.json": config,
        "chat_template.jinja": _TEMPLATE,
        "tokenizer_config.json": {"tokenizer_class": "PreTrainedTokenizerFast", "pad_token": "<end>"},
        "processor_config.json": {
            "image_seq_len": (tile // patch // 4) ** 2,
            "processor_class": "Idefics3Processor",
        },
        "preprocessor_config.json": {
            "image_processor_type": "Idefics3ImageProcessor",
            "image_mean": [0.5] * 3,
            "image_std": [0.5] * 3,
            "max_image_size": {"longest_edge": tile},
            "size": {"longest_edge": 4 * tile},
            "resample": 1,
        },
    }

    text, tower = "model.text_model.", "model.vision_model."
    shapes = weights("", {"lm_head": (vocabulary, hidden), f"{text}embed_tokens": (vocabulary, hidden)})
    shapes |= weights(
        "model.", {"text_model.norm": (hidden,), "connector.modality_projection.proj": (hidden, 16 * seen)}
    )
    for index in range(layers):
        shapes |= weights(f"{text}layers.{index}.", attention(hidden, heads * head_dim, 3 * head_dim))
        shapes |= weights(f"{text}layers.{index}.mlp.", gated(hidden, width))
    layer: Shapes = {f"self_attn.{name}_proj": (seen, seen) for name in ("q", "k", "v", "out")}
    layer |= {"layer_norm1": (seen,), "layer_norm2": (seen,)}
    layer |= {"mlp.fc1": (seen_width, seen), "mlp.fc2": (seen, seen_width)}
    for index in range(depth):
        shapes |= weights(f"{tower}encoder.layers.{index}.", layer, bias=True)
    ends_of_tower: Shapes = {"embeddings.patch_embedding": (seen, 3, patch, patch), "post_layernorm": (seen,)}
    shapes |= weights(tower, ends_of_tower, bias=True)
    shapes |= weights(f"{tower}embeddings.", {"position_embedding": ((tile // patch) ** 2, seen)})
    places = [f"<row_{row}_col_{column}>" for row in range(1, 5) for column in range(1, 5)]
    return Blueprint(byte_tokenizer(_SPECIALS + places), files, shapes)

from typing import Any

from random_models.blueprint import Blueprint, Shapes, attention, byte_tokenizer, gated, weights

_SPECIALS = ["<bos>", "<eos>", "<image>", "<|grounding|>", "<td>", "</td>"]
_SHARD = "model-00001-of-000001.safetensors"


def blueprint(version: int, full_size: bool) -> Blueprint:
    text, shapes = _decoder(full_size)
    layers, sam, heads, whole = (12, 768, 12, [2, 5, 8, 11]) if full_size else (2, 16, 2, [1])
    # As published, this is wrong for version 2, and `mlp_ratio` for every tower.
    towers: dict[str, Any] = {
        "sam_vit_b": {
            "width": sam,
            "layers": layers,
            "heads": heads,
            "global_attn_indexes": whole,
            "downsample_channels": [512, 1024],
        }
    }
    if version == 1:
        depth, second, second_heads = (24, 1024, 16) if full_size else (2, 32, 2)
        towers["clip-l-14-224"] = {"width": second, "layers": depth, "heads": second_heads, "image_size": 224}
        shapes |= _clip(depth, second) | {"model.image_newline": (text["hidden_size"],)}
    else:
        depth, second, width = (24, 896, 4864) if full_size else (2, 256, 48)
        towers["qwen2-0-5b"] = {"dim": second}
        shapes |= _qwen2(depth, second, width)
    shapes |= _sam(layers, sam, sam // heads, whole, (256, 512, second) if full_size else (8, 12, second))
    projected = 2 * second if version == 1 else second
    shapes |= weights("model.", {"projector.layers": (text["hidden_size"], projected)}, bias=True)
    config = text | {
        "architectures": ["DeepseekOCRForCausalLM" if version == 1 else "DeepseekOCR2ForCausalLM"],
        "model_type": "deepseek_vl_v2",
        "global_view_pos": "head",
        "language_config": text,
        "vision_config": {"image_size": 1024, "mlp_ratio": 3.7362, "width": towers},
    }
    index = {"metadata": {}, "weight_map": dict.fromkeys(shapes, _SHARD)}
    files = {"config.json": config, "model.safetensors.index.json": index}
    return Blueprint(byte_tokenizer(_SPECIALS), files, shapes, _SHARD)


def _decoder(full_size: bool) -> tuple[dict[str, Any], Shapes]:
    layers, hidden, heads, dense, vocabulary = (
        (12, 1280, 10, 6848, 129280) if full_size else (2, 48, 3, 80, 288)
    )
    experts, chosen, width = (64, 6, 896) if full_size else (12, 3, 16)
    config = {
        "num_hidden_layers": layers,
        "hidden_size": hidden,
        "num_attention_heads": heads,
        "num_key_value_heads": heads,
        "intermediate_size": dense,
        "first_k_dense_replace": 1,
        "n_routed_experts": experts,
        "n_shared_experts": 2,
        "num_experts_per_tok": chosen,
        "moe_intermediate_size": width,
        "topk_method": "greedy",
        "use_mla": False,
        "v_head_dim": 0,
        "vocab_size": vocabulary,
        "max_position_embeddings": 8192,
        "bos_token_id": 0,
        "eos_token_id": 1,
    }
    shapes = weights("", {"lm_head": (vocabulary, hidden), "model.embed_tokens": (vocabulary, hidden)})
    shapes |= {"model.norm.weight": (hidden,), "model.view_seperator": (hidden,)}
    shapes |= weights("model.layers.0.mlp.", gated(hidden, dense))
    for index in range(layers):
        shapes |= weights(f"model.layers.{index}.", attention(hidden, hidden, hidden))
    for mlp in (f"model.layers.{index}.mlp." for index in range(1, layers)):
        shapes |= weights(mlp, {"gate": (experts, hidden)})
        shapes |= weights(f"{mlp}shared_experts.", gated(hidden, 2 * width))
        for expert in range(experts):
            shapes |= weights(f"{mlp}experts.{expert}.", gated(hidden, width))
    return config, shapes


def _sam(layers: int, hidden: int, head_dim: int, whole: list[int], channels: tuple[int, int, int]) -> Shapes:
    sam, (neck, middle, last) = "model.sam_model.", channels
    shapes: Shapes = {f"{sam}pos_embed": (1, 64, 64, hidden)}
    shapes |= weights(
        sam, {"patch_embed.proj": (hidden, 3, 16, 16), "neck.1": (neck,), "neck.3": (neck,)}, True
    )
    shapes |= weights(sam, {"neck.0": (neck, hidden, 1, 1), "neck.2": (neck, neck, 3, 3)})
    shapes |= weights(sam, {"net_2": (middle, neck, 3, 3), "net_3": (last, middle, 3, 3)})
    layer: Shapes = {
        "norm1": (hidden,),
        "norm2": (hidden,),
        "attn.qkv": (3 * hidden, hidden),
        "attn.proj": (hidden, hidden),
        "mlp.lin1": (4 * hidden, hidden),
        "mlp.lin2": (hidden, 4 * hidden),
    }
    for index in range(layers):
        shapes |= weights(f"{sam}blocks.{index}.", layer, bias=True)
        for axis in "hw":
            shapes[f"{sam}blocks.{index}.attn.rel_pos_{axis}"] = (127 if index in whole else 27, head_dim)
    return shapes


def _clip(layers: int, hidden: int) -> Shapes:
    clip = "model.vision_model."
    shapes: Shapes = {f"{clip}embeddings.class_embedding": (hidden,)}
    shapes |= weights(f"{clip}embeddings.", {"position_embedding": (257, hidden)})
    shapes |= weights(f"{clip}embeddings.", {"patch_embedding": (hidden, 3, 14, 14)})  # never used
    shapes |= weights(clip, {"pre_layrnorm": (hidden,)}, bias=True)
    layer: Shapes = {
        "layer_norm1": (hidden,),
        "layer_norm2": (hidden,),
        "self_attn.qkv_proj": (3 * hidden, hidden),
        "self_attn.out_proj": (hidden, hidden),
        "mlp.fc1": (4 * hidden, hidden),
        "mlp.fc2": (hidden, 4 * hidden),
    }
    for index in range(layers):
        shapes |= weights(f"{clip}transformer.layers.{index}.", layer, bias=True)
    return shapes


def _qwen2(layers: int, hidden: int, width: int) -> Shapes:
    qwen = "model.qwen2_model."
    shapes = weights(qwen, {"query_768": (144, hidden), "query_1024": (256, hidden)})
    shapes |= weights(qwen, {"model.model.norm": (hidden,)})
    for layer in (f"{qwen}model.model.layers.{index}." for index in range(layers)):
        shapes |= weights(layer, attention(hidden, hidden, 128)) | weights(
            f"{layer}mlp.", gated(hidden, width)
        )
        shapes |= {f"{layer}self_attn.{name}_proj.bias": (hidden if name == "q" else 128,) for name in "qkv"}
    return shapes

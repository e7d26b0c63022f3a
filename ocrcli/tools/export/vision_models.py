"""The GGUF plans for Granite-Docling and PaddleOCR-VL, which share the SigLIP vision tower."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from torch import Tensor

from ocrcli.models.paddleocr_vl import FROM_TRANSFORMERS, UNUSED, pixel_limits
from ocrcli.models.settings import Settings
from ocrcli.models.weights import Weights
from ocrcli.tools.export.gguf_file import Keys, Plan, plan_layers, plan_tensor, prefixed, require
from ocrcli.tools.export.text_models import decoder_sizes, plan_decoder, separate_head


def plan_granite(config: Settings, image: Settings, weights: Weights) -> list[Plan]:
    """Plan Granite-Docling, which llama.cpp runs as a Llama behind an Idefics3 projector."""
    sizes = decoder_sizes(config["text_config"])
    head = separate_head(weights, config.get("tie_word_embeddings", False))
    text = plan_decoder("llama", sizes, weights / "model.text_model", head)
    for name, tensor in text.tensors.items():
        if name.endswith(("attn_q.weight", "attn_k.weight")):
            readers = [partial(_pair_neighbours, read, sizes.head_dim) for read in tensor.readers]
            text.tensors[name] = replace(tensor, readers=readers)

    vision, shuffle = config["vision_config"], config["scale_factor"]
    tower = _plan_siglip("idefics3", weights / "model.vision_model", vision, image, sizes.hidden)
    tower.keys["clip.vision.projector.scale_factor"] = shuffle
    tower.keys["clip.vision.preproc_image_size"] = image["size"]["longest_edge"]
    projection = "model.connector.modality_projection.proj"
    shape = (sizes.hidden, vision["hidden_size"] * shuffle**2)
    tower.tensors.update(plan_layers(weights, {"mm.model.fc": (projection, shape)}))
    weights.check_all_used()
    return [text, tower]


def _pair_neighbours(read: Callable[[], Tensor], head_dim: int) -> Tensor:
    """Reorder rows for llama.cpp's RoPE, which pairs 2j with 2j + 1 rather than j with j + half."""
    return read().unflatten(0, (-1, 2, head_dim // 2)).transpose(1, 2).flatten(0, 2)


def plan_paddle(config: Settings, image: Settings, weights: Weights) -> list[Plan]:
    """Plan PaddleOCR-VL. llama.cpp pairs RoPE's rows as the checkpoint does, so none is moved."""
    weights = weights.renamed(FROM_TRANSFORMERS)
    weights.ignore(UNUSED)
    sizes = decoder_sizes(config.get("text_config", config))
    text = plan_decoder("paddleocr", sizes, weights / "model", head=weights)

    vision = config["vision_config"]
    require(vision, spatial_merge_size=2)
    tower = _plan_siglip("paddleocr", weights / "visual.vision_model", vision, image, sizes.hidden)
    fewest, most = pixel_limits(image).values()
    limits = {"image_min_pixels": fewest, "image_max_pixels": most, "image_size": math.isqrt(most)}
    tower.keys.update(prefixed("clip.vision", limits))
    merged = 4 * vision["hidden_size"]
    projector = {
        "mm.input_norm": ("pre_norm", (vision["hidden_size"],)),
        "mm.1": ("linear_1", (merged, merged)),
        "mm.2": ("linear_2", (sizes.hidden, merged)),
    }
    tower.tensors.update(plan_layers(weights / "mlp_AR", projector, bias=True))
    weights.check_all_used()
    return [text, tower]


def _plan_siglip(projector: str, weights: Weights, config: Settings, image: Settings, outputs: int) -> Plan:
    """Plan an mmproj file without its projector, from `vision_config` and the decoder's width."""
    require(config, hidden_act="gelu_pytorch_tanh")
    hidden, width, patch = config["hidden_size"], config["intermediate_size"], config["patch_size"]
    depth, positions = config.get("num_hidden_layers", 12), (config["image_size"] // patch) ** 2

    # llama.cpp convolves and interpolates with these, which it cannot do in every type.
    plan_embedding = partial(plan_tensor, weights / "embeddings", float32=True)
    tensors = {
        "patch_embd.weight": plan_embedding("patch_embedding.weight", hidden, 3, patch, patch),
        "patch_embd.bias": plan_embedding("patch_embedding.bias", hidden),
        "position_embd.weight": plan_embedding("position_embedding.weight", positions, hidden),
    }
    block = {
        "ln1": ("layer_norm1", (hidden,)),
        **{f"attn_{name}": (f"self_attn.{name}_proj", (hidden, hidden)) for name in ("q", "k", "v", "out")},
        "ln2": ("layer_norm2", (hidden,)),
        "ffn_up": ("mlp.fc1", (width, hidden)),
        "ffn_down": ("mlp.fc2", (hidden, width)),
    }
    for index in range(depth):
        layer = weights / f"encoder.layers.{index}"
        tensors |= prefixed(f"blk.{index}", plan_layers(layer, block, bias=True))
    tensors |= plan_layers(weights, {"post_ln": ("post_layernorm", (hidden,))}, bias=True)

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
    return Plan("clip", prefixed("clip", keys | prefixed("vision", vision)), prefixed("v", tensors))

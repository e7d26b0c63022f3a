"""Granite-Docling, which llama.cpp runs as a Llama behind an Idefics3 projector."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from torch import Tensor

from ocrcli.export.decoder import decoder_sizes, own_head, plan_decoder
from ocrcli.export.plan import Plan, layers
from ocrcli.export.siglip import plan_siglip
from ocrcli.models.settings import Settings
from ocrcli.models.weights import Weights


def plan(config: Settings, image: Settings, weights: Weights) -> list[Plan]:
    sizes = decoder_sizes(config["text_config"])
    head = own_head(weights, config.get("tie_word_embeddings", False))
    text = plan_decoder("llama", sizes, weights / "model.text_model", head)
    for name, tensor in text.tensors.items():
        if name.endswith(("attn_q.weight", "attn_k.weight")):
            slabs = [partial(_pair_neighbours, read, sizes.head_dim) for read in tensor.slabs]
            text.tensors[name] = replace(tensor, slabs=slabs)

    vision, shuffle = config["vision_config"], config["scale_factor"]
    tower = plan_siglip("idefics3", weights / "model.vision_model", vision, image, sizes.hidden)
    tower.keys["clip.vision.projector.scale_factor"] = shuffle
    tower.keys["clip.vision.preproc_image_size"] = image["size"]["longest_edge"]
    projection = "model.connector.modality_projection.proj"
    shape = (sizes.hidden, vision["hidden_size"] * shuffle**2)
    tower.tensors.update(layers(weights, {"mm.model.fc": (projection, shape)}))
    weights.check_all_used()
    return [text, tower]


def _pair_neighbours(read: Callable[[], Tensor], head_dim: int) -> Tensor:
    """The checkpoint's RoPE pairs a head's row j with j + half, and llama.cpp's Llama 2j with 2j + 1."""
    return read().unflatten(0, (-1, 2, head_dim // 2)).transpose(1, 2).flatten(0, 2)

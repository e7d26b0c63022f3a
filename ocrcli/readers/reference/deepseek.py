"""DeepSeek-OCR in transformers, which has the networks but cannot read the vendor's config.json.

Version 1 runs as `UnlimitedOcr`, a later model of the same build. That has no Pillow image processor,
so its pixels are ours.
"""

from pathlib import Path
from typing import Any

import torch
import transformers  # whose classes load when they are named, so a missing one costs only its own model
from PIL.Image import Image
from transformers.models.deepseek_ocr2.image_processing_pil_deepseek_ocr2 import DeepseekOcr2ImageProcessorPil

from ocrcli.engine.device import CPU_FLOAT32, Placement
from ocrcli.models.decoder import DecoderConfig
from ocrcli.models.deepseek_ocr import IMAGE_TOKEN, MEAN, STD, prompt_ids, repeat_rule
from ocrcli.models.deepseek_ocr.names import to_vendor_names
from ocrcli.models.deepseek_ocr.sizes import Sizes, read_sizes
from ocrcli.models.deepseek_ocr.views import PIXELS_PER_EMBEDDING, count_embeddings, cut_views
from ocrcli.models.settings import Settings, read_json
from ocrcli.models.vision import Normaliser
from ocrcli.models.vocabulary import Vocabulary
from ocrcli.models.weights import Weights
from ocrcli.pretrained import load_network
from ocrcli.readers.reference.recipe import Recipe


class DeepseekRecipe(Recipe):
    def __init__(self, folder: Path, placement: Placement) -> None:
        self._vocabulary = Vocabulary(folder)
        self.repeat_rule = repeat_rule(self._vocabulary)
        weights = to_vendor_names(Weights.from_folder(folder, placement))
        self._sizes = read_sizes(read_json(folder / "config.json"), weights)
        self._is_second = isinstance(self._sizes.second, DecoderConfig)
        network = (
            transformers.DeepseekOcr2ForConditionalGeneration
            if self._is_second
            else transformers.UnlimitedOcrForConditionalGeneration
        )
        config = _config(self._sizes, self._vocabulary.token_id(IMAGE_TOKEN))
        self.model = load_network(network, folder, placement, config=config)
        self.model.generation_config.eos_token_id = self._sizes.stop_ids

    def inputs(self, image: Image, instruction: str, settings: Settings) -> dict[str, Any]:
        pixels, count = (_second_pixels if self._is_second else _first_pixels)(image, settings)
        token_ids = prompt_ids(self._vocabulary, self._sizes.first_id, count, instruction)
        return {"input_ids": torch.tensor([token_ids]), **pixels}


def _first_pixels(image: Image, mode: Settings) -> tuple[dict[str, Any], int]:
    views = cut_views(image, mode, version=1)
    normalise = Normaliser(MEAN, STD, CPU_FLOAT32)
    *tiles, overview = (normalise(view).flatten(0, 1).permute(0, 3, 1, 2) for view in views)
    pixels: dict[str, Any] = {"pixel_values": overview}
    if tiles:
        rows, columns = views[0].shape[:2]
        pixels |= {
            "pixel_values_local": tiles[0],
            "num_local_patches": [rows * columns],
            "patches_grid": [[columns, rows]],
        }
    return pixels, count_embeddings(views, version=1)


def _second_pixels(image: Image, mode: Settings) -> tuple[dict[str, Any], int]:
    side, tile = mode["overview"], mode.get("tile", mode["overview"])
    processor: Any = DeepseekOcr2ImageProcessorPil()
    pixels = processor(
        images=[image],
        size={"height": side, "width": side},
        crop_to_patches="tile" in mode,
        tile_size=tile,
        max_patches=mode.get("most_tiles", 0),
        return_tensors="pt",
    )
    area = side**2 + int(pixels["num_local_patches"][0]) * tile**2
    return dict(pixels), area // PIXELS_PER_EMBEDDING**2 + 1


def _config(sizes: Sizes, image_token_id: int) -> transformers.PreTrainedConfig:
    sam, second, text, experts = sizes.sam, sizes.second, sizes.text, sizes.text.experts
    assert experts is not None
    sam_config = {
        "num_hidden_layers": sam.layers,
        "hidden_size": sam.hidden,
        "num_attention_heads": sam.heads,
        "mlp_dim": sam.mlp_width,
        "image_size": 16 * sam.side,
        "window_size": sam.window,
        "global_attn_indexes": list(sam.global_layers),
        "output_channels": sam.channels[0],
        "downsample_channels": list(sam.channels[1:]),
    }
    text_config = _decoder(text) | {
        "vocab_size": text.vocabulary,
        "max_position_embeddings": text.context,
        "n_routed_experts": experts.count,
        "num_experts_per_tok": experts.per_token,
        "moe_intermediate_size": experts.width,
        "n_shared_experts": experts.shared_width // experts.width,
        "mlp_layer_types": [
            "dense" if index < experts.first_layer else "sparse" for index in range(text.layers)
        ],
        "bos_token_id": sizes.first_id,
        "eos_token_id": sizes.stop_ids,
    }
    if isinstance(second, DecoderConfig):
        return transformers.DeepseekOcr2Config(
            vision_config={"sam_config": sam_config, "encoder_config": _decoder(second)},
            text_config=text_config,
            image_token_id=image_token_id,
        )
    clip_config = {
        "num_hidden_layers": second.layers,
        "hidden_size": second.hidden,
        "num_attention_heads": second.heads,
        "intermediate_size": second.mlp_width,
        "image_size": 14 * second.side,
    }
    return transformers.UnlimitedOcrConfig(
        vision_config={"sam_config": sam_config, "encoder_config": clip_config},
        # Its own default, a window of 128 tokens, is that later model's.
        text_config=text_config | {"layer_types": ["full_attention"] * text.layers},
        image_token_id=image_token_id,
    )


def _decoder(config: DecoderConfig) -> dict[str, Any]:
    return {
        "num_hidden_layers": config.layers,
        "hidden_size": config.hidden,
        "num_attention_heads": config.heads,
        "num_key_value_heads": config.kv_heads,
        "intermediate_size": config.mlp_width,
        "rms_norm_eps": config.norm_eps,
        "rope_parameters": {"rope_type": "default", "rope_theta": config.rope_theta},
    }

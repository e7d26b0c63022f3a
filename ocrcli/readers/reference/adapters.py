"""How a checkpoint is loaded and prompted in transformers. Most need only what its Auto classes do."""

from pathlib import Path
from typing import Any

import torch
import transformers  # whose classes load when they are named, so a missing one costs only its own model
from PIL.Image import Image
from transformers import AutoModelForImageTextToText, AutoProcessor, PreTrainedTokenizerFast
from transformers.models.deepseek_ocr2.image_processing_pil_deepseek_ocr2 import DeepseekOcr2ImageProcessorPil
from transformers.models.glm46v.image_processing_pil_glm46v import Glm46VImageProcessorPil
from transformers.models.paddleocr_vl.image_processing_pil_paddleocr_vl import PaddleOCRVLImageProcessorPil

from ocrcli.engine.device import CPU_FLOAT32, Placement
from ocrcli.engine.interfaces import DecoderConfig
from ocrcli.engine.sequence import RepeatRule
from ocrcli.models import deepseek_ocr, glm_ocr
from ocrcli.models.deepseek_ocr.checkpoint import Sizes, read_sizes, to_vendor_names
from ocrcli.models.deepseek_ocr.sam import PIXELS_PER_EMBEDDING
from ocrcli.models.pretrained import load_network
from ocrcli.models.settings import Settings, read_json
from ocrcli.models.vision import Normaliser, TowerConfig
from ocrcli.models.vocabulary import Vocabulary, chat_template, conversation, expand_placeholder
from ocrcli.models.weights import Weights


class AutoAdapter:
    """A model in transformers, with its preprocessing. A family that the Auto classes fail subclasses it."""

    repeat_rule: RepeatRule | None = None

    def __init__(self, folder: Path, placement: Placement) -> None:
        # Pillow's pixels, even where torchvision is installed and would resize a little differently.
        self._processor = AutoProcessor.from_pretrained(folder, backend="pil", trust_remote_code=False)
        self.model = load_network(AutoModelForImageTextToText, folder, placement)

    def inputs(self, image: Image, instruction: str, settings: Settings) -> dict[str, Any]:
        """Return the arguments for `generate`."""
        text = self._processor.apply_chat_template(conversation(instruction), add_generation_prompt=True)
        return dict(self._processor(text=text, images=[image], return_tensors="pt", **settings))


class PaddleAdapter(AutoAdapter):
    """Joins a tokenizer to an image processor, because the whole processor needs files that may be absent."""

    processor_class: Any = PaddleOCRVLImageProcessorPil

    def __init__(self, folder: Path, placement: Placement) -> None:
        self._processor = self.processor_class.from_pretrained(folder)
        self._tokenizer: Any = PreTrainedTokenizerFast(
            tokenizer_file=str(folder / "tokenizer.json"), chat_template=chat_template(folder)
        )
        self.model = load_network(AutoModelForImageTextToText, folder, placement)

    def inputs(self, image: Image, instruction: str, settings: Settings) -> dict[str, Any]:
        if "max_pixels" in settings:
            size = {"shortest_edge": settings["min_pixels"], "longest_edge": settings["max_pixels"]}
            settings = {"size": size}
        pixels = self._processor(images=[image], return_tensors="pt", **settings)
        chat = self._tokenizer.apply_chat_template(
            conversation(instruction), add_generation_prompt=True, return_dict=False
        )
        placeholder = self.model.config.image_token_id
        count = int(pixels["image_grid_thw"].prod()) // self._processor.merge_size**2
        token_ids = torch.tensor([expand_placeholder(chat, placeholder, count)])
        return {"input_ids": token_ids, "mm_token_type_ids": (token_ids == placeholder).int(), **pixels}


class GlmAdapter(PaddleAdapter):
    """Builds GLM-OCR's inputs in the same way, because its own processor needs torchvision."""

    processor_class = Glm46VImageProcessorPil

    def __init__(self, folder: Path, placement: Placement) -> None:
        super().__init__(folder, placement)
        stops = glm_ocr.stop_ids(read_json(folder / "config.json"), Vocabulary(folder))
        self.model.generation_config.eos_token_id = sorted(stops)


class DeepseekAdapter(AutoAdapter):
    """Builds DeepSeek-OCR's config itself, because transformers cannot read the vendor's config.json.

    Version 1 runs as `UnlimitedOcr`, a later model of the same build. That has no Pillow image processor,
    so its pixels are ours.
    """

    def __init__(self, folder: Path, placement: Placement) -> None:
        self._vocabulary = Vocabulary(folder)
        self.repeat_rule = deepseek_ocr.repeat_rule(self._vocabulary)
        weights = to_vendor_names(Weights.from_folder(folder, placement))
        self._sizes = read_sizes(read_json(folder / "config.json"), weights)
        self._is_version_2 = isinstance(self._sizes.second, DecoderConfig)
        config = _deepseek_config(self._sizes, self._vocabulary.token_id(deepseek_ocr.IMAGE_TOKEN))
        self.model = load_network(AutoModelForImageTextToText, folder, placement, config=config)
        self.model.generation_config.eos_token_id = self._sizes.stop_ids

    def inputs(self, image: Image, instruction: str, settings: Settings) -> dict[str, Any]:
        pixels, count = (_deepseek_2_pixels if self._is_version_2 else _deepseek_1_pixels)(image, settings)
        token_ids = deepseek_ocr.prompt_ids(self._vocabulary, self._sizes.bos_id, count, instruction)
        return {"input_ids": torch.tensor([token_ids]), **pixels}


def _deepseek_1_pixels(image: Image, mode: Settings) -> tuple[dict[str, Any], int]:
    """Return the pixel arguments for `generate`, and how many image tokens they make."""
    views = deepseek_ocr.cut_views(image, mode, version=1)
    normalise = Normaliser(deepseek_ocr.MEAN, deepseek_ocr.STD, CPU_FLOAT32)
    *tiles, overview = (normalise(view).flatten(0, 1).permute(0, 3, 1, 2) for view in views)
    pixels: dict[str, Any] = {"pixel_values": overview}
    if tiles:
        rows, columns = views[0].shape[:2]
        pixels.update(
            pixel_values_local=tiles[0], num_local_patches=[rows * columns], patches_grid=[[columns, rows]]
        )
    return pixels, deepseek_ocr.count_embeddings(views, version=1)


def _deepseek_2_pixels(image: Image, mode: Settings) -> tuple[dict[str, Any], int]:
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


def _deepseek_config(sizes: Sizes, image_token_id: int) -> transformers.PreTrainedConfig:
    sam, second, text, experts = sizes.sam, sizes.second, sizes.text, sizes.text.experts
    assert experts is not None
    sam_config = _layer_settings(sam) | {
        "mlp_dim": sam.mlp_width,
        "image_size": 16 * sam.side,
        "window_size": sam.window,
        "global_attn_indexes": list(sam.global_layers),
        "output_channels": sam.channels[0],
        "downsample_channels": list(sam.channels[1:]),
    }
    text_config = _decoder_settings(text) | {
        "vocab_size": text.vocabulary,
        "max_position_embeddings": text.context,
        "n_routed_experts": experts.count,
        "num_experts_per_tok": experts.per_token,
        "moe_intermediate_size": experts.width,
        "n_shared_experts": experts.shared_width // experts.width,
        "mlp_layer_types": [
            "dense" if index < experts.first_layer else "sparse" for index in range(text.layers)
        ],
        "bos_token_id": sizes.bos_id,
        "eos_token_id": sizes.stop_ids,
    }
    if isinstance(second, DecoderConfig):
        return transformers.DeepseekOcr2Config(
            vision_config={"sam_config": sam_config, "encoder_config": _decoder_settings(second)},
            text_config=text_config,
            image_token_id=image_token_id,
        )
    clip_config = _layer_settings(second) | {
        "intermediate_size": second.mlp_width,
        "image_size": 14 * second.side,
    }
    return transformers.UnlimitedOcrConfig(
        vision_config={"sam_config": sam_config, "encoder_config": clip_config},
        # Its own default, a window of 128 tokens, is that later model's.
        text_config=text_config | {"layer_types": ["full_attention"] * text.layers},
        image_token_id=image_token_id,
    )


def _layer_settings(config: TowerConfig | DecoderConfig) -> dict[str, Any]:
    return {
        "num_hidden_layers": config.layers,
        "hidden_size": config.hidden,
        "num_attention_heads": config.heads,
    }


def _decoder_settings(config: DecoderConfig) -> dict[str, Any]:
    return _layer_settings(config) | {
        "num_key_value_heads": config.kv_heads,
        "intermediate_size": config.mlp_width,
        "rms_norm_eps": config.norm_eps,
        "rope_parameters": {"rope_type": "default", "rope_theta": config.rope_theta},
    }

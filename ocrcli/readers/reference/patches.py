"""PaddleOCR-VL and GLM-OCR in transformers.

Their tokenizer and image processor are joined here, because GLM-OCR's own processor needs torchvision
and PaddleOCR-VL's needs files that a fine-tune may lack.
"""

from pathlib import Path
from typing import Any

import torch
from PIL.Image import Image
from torch import Tensor
from transformers import AutoModelForImageTextToText, PreTrainedTokenizerFast
from transformers.models.glm46v.image_processing_pil_glm46v import Glm46VImageProcessorPil
from transformers.models.paddleocr_vl.image_processing_pil_paddleocr_vl import PaddleOCRVLImageProcessorPil

from ocrcli.engine.device import Placement
from ocrcli.models import glm_ocr
from ocrcli.models.settings import Settings, read_json
from ocrcli.models.vocabulary import Vocabulary, chat_template, conversation, expand_placeholder
from ocrcli.pretrained import load_network
from ocrcli.readers.reference.recipe import Recipe


class PatchRecipe(Recipe):
    processor_class: Any

    def __init__(self, folder: Path, placement: Placement) -> None:
        self._processor = self.processor_class.from_pretrained(folder)
        self._tokenizer: Any = PreTrainedTokenizerFast(
            tokenizer_file=str(folder / "tokenizer.json"), chat_template=chat_template(folder)
        )
        self.model = load_network(AutoModelForImageTextToText, folder, placement)

    def inputs(self, image: Image, instruction: str, settings: Settings) -> dict[str, Tensor]:
        if "max_pixels" in settings:
            settings = {
                "size": {"shortest_edge": settings["min_pixels"], "longest_edge": settings["max_pixels"]}
            }
        pixels = self._processor(images=[image], return_tensors="pt", **settings)
        chat = self._tokenizer.apply_chat_template(
            conversation(instruction), add_generation_prompt=True, return_dict=False
        )
        placeholder = self.model.config.image_token_id
        count = int(pixels["image_grid_thw"].prod()) // self._processor.merge_size**2
        token_ids = torch.tensor([expand_placeholder(chat, placeholder, count)])
        return {"input_ids": token_ids, "mm_token_type_ids": (token_ids == placeholder).int(), **pixels}


class PaddleRecipe(PatchRecipe):
    processor_class = PaddleOCRVLImageProcessorPil


class GlmRecipe(PatchRecipe):
    processor_class = Glm46VImageProcessorPil

    def __init__(self, folder: Path, placement: Placement) -> None:
        super().__init__(folder, placement)
        stops = glm_ocr.stop_ids(read_json(folder / "config.json"), Vocabulary(folder))
        self.model.generation_config.eos_token_id = sorted(stops)

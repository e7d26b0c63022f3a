"""What transformers makes of a tiny checkpoint, set up without any of our own code.

DeepSeek's configs are written out by hand here, so that a size or a constant misread by us cannot also
reach the reference.
"""

from functools import cache

import numpy as np
import torch
import transformers as hf
from PIL import Image, ImageOps
from tokenizers import Tokenizer
from transformers.models.deepseek_ocr2 import image_processing_pil_deepseek_ocr2 as deepseek_pixels
from transformers.models.glm46v.image_processing_pil_glm46v import Glm46VImageProcessorPil

_SAM = {
    "hidden_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "global_attn_indexes": [1],
    "mlp_dim": 64,
    "output_channels": 8,
}
_TEXT = {
    "vocab_size": 288,
    "hidden_size": 48,
    "intermediate_size": 80,
    "num_hidden_layers": 2,
    "num_attention_heads": 3,
    "num_key_value_heads": 3,
    "n_routed_experts": 12,
    "num_experts_per_tok": 3,
    "moe_intermediate_size": 16,
    "mlp_layer_types": ["dense", "sparse"],
    "max_position_embeddings": 8192,
    "bos_token_id": 0,
    "eos_token_id": 1,
}


@cache
def network(name, folder):
    if name == "deepseek-ocr":
        clip = {"hidden_size": 32, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2}
        config = hf.UnlimitedOcrConfig(
            vision_config={"sam_config": _SAM | {"downsample_channels": [12, 32]}, "encoder_config": clip},
            text_config=_TEXT | {"layer_types": ["full_attention"] * 2},
            image_token_id=2,
        )
        return hf.UnlimitedOcrForConditionalGeneration.from_pretrained(folder, config=config, dtype="float32")
    if name == "deepseek-ocr-2":
        qwen = {
            "hidden_size": 256,
            "intermediate_size": 48,
            "num_hidden_layers": 2,
            "num_attention_heads": 4,
            "num_key_value_heads": 2,
            "rope_parameters": {"rope_type": "default", "rope_theta": 1e6},
        }
        config = hf.DeepseekOcr2Config(
            vision_config={"sam_config": _SAM | {"downsample_channels": [12, 256]}, "encoder_config": qwen},
            text_config=_TEXT,
            image_token_id=2,
        )
        return hf.DeepseekOcr2ForConditionalGeneration.from_pretrained(folder, config=config, dtype="float32")
    return hf.AutoModelForImageTextToText.from_pretrained(folder, dtype="float32")


def inputs(name, folder, image, instruction, mode=None):
    chat = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": instruction}]}]
    if name == "paddleocr-vl":
        processor = hf.AutoProcessor.from_pretrained(folder, backend="pil")
        text = processor.apply_chat_template(chat, add_generation_prompt=True)
        return dict(processor(text=text, images=[image], return_tensors="pt"))

    tokenizer = hf.PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_file(str(folder / "tokenizer.json"))
    )
    if name == "glm-ocr":
        pixels = Glm46VImageProcessorPil.from_pretrained(folder)(images=[image], return_tensors="pt")
        tokenizer.chat_template = (folder / "chat_template.jinja").read_text()
        text = tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
        text = text.replace("<|image|>", "<|image|>" * (int(pixels["image_grid_thw"].prod()) // 4))
        ids = tokenizer(text, return_tensors="pt")["input_ids"]
        return {"input_ids": ids, "mm_token_type_ids": (ids == 4).int(), **pixels}
    if name == "deepseek-ocr-2":
        processor = hf.DeepseekOcr2Processor(deepseek_pixels.DeepseekOcr2ImageProcessorPil(), tokenizer)
        return dict(processor(text=f"<bos><image>\n{instruction}", images=[image], return_tensors="pt"))
    pixels, count = _pillow_pixels(image, mode or "gundam")
    ids = tokenizer(f"<bos>{'<image>' * count}\n{instruction}", return_tensors="pt")["input_ids"]
    return {"input_ids": ids, **pixels}


def _pillow_pixels(image, mode):
    """DeepSeek-OCR 1's own preprocessing, which transformers has only on torchvision."""

    def tensor(pictures):
        return (torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2) / 255 - 0.5) / 0.5

    side = {"tiny": 512, "small": 640, "base": 1024, "large": 1280, "gundam": 1024}[mode]
    square = (side, side)
    overview = image.resize(square) if side <= 640 else ImageOps.pad(image, square, color=(127, 127, 127))
    pixels, count = {"pixel_values": tensor([overview])}, side // 64 * (side // 64 + 1) + 1
    if mode == "gundam" and max(image.size) > 640:
        columns, rows = deepseek_pixels.get_optimal_tiled_canvas(image.size[::-1], (640, 640), 2, 9)
        large = image.resize((640 * columns, 640 * rows), Image.Resampling.BICUBIC)
        corners = [(640 * column, 640 * row) for row in range(rows) for column in range(columns)]
        pixels["pixel_values_local"] = tensor([large.crop((x, y, x + 640, y + 640)) for x, y in corners])
        pixels |= {"num_local_patches": [rows * columns], "patches_grid": [[columns, rows]]}
        count += 10 * rows * (10 * columns + 1)
    return pixels, count

"""Checkpoints in each vendor's on-disk layout, with random weights: at full size, or tiny for the tests."""

import json
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor

from random_models import deepseek, ernie, glm, granite, paddle
from random_models.blueprint import Blueprint

# Of the models whose published weights we have not run.
BLUEPRINTS: dict[str, Callable[[bool], Blueprint]] = {
    "paddleocr-vl": paddle.blueprint,
    "glm-ocr": glm.blueprint,
    "deepseek-ocr": partial(deepseek.blueprint, 1),
    "deepseek-ocr-2": partial(deepseek.blueprint, 2),
}
_OTHERS = {"granite-docling": granite.blueprint, "ernie": ernie.dense, "ernie-moe": ernie.with_experts}


def write_checkpoint(model: str, folder: Path, full_size: bool) -> Path:
    blueprint = (BLUEPRINTS | _OTHERS)[model](full_size)
    folder.mkdir(parents=True, exist_ok=True)
    blueprint.tokenizer.save(str(folder / "tokenizer.json"))
    for name, content in blueprint.files.items():
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    generator = torch.Generator().manual_seed(0)
    with ThreadPoolExecutor(torch.get_num_threads() if full_size else 1) as pool:
        # A generator draws on one core, and billions of numbers take long enough to share out.
        generators = (torch.Generator().manual_seed(seed) if full_size else generator for seed in count())
        drawn = pool.map(_random, blueprint.shapes, blueprint.shapes.values(), generators)
        tensors = dict(zip(blueprint.shapes, drawn, strict=True))
    save_file(tensors, folder / blueprint.weights_file, metadata={"format": "pt"})
    return folder


def _random(name: str, shape: tuple[int, ...], generator: torch.Generator) -> Tensor:
    """Large and uneven enough that a wrong wire changes the result."""
    noise = torch.randn(shape, generator=generator)
    if len(shape) == 1:
        return (0.3 * noise + name.endswith("weight")).bfloat16()
    if any(word in name for word in ("embed_tokens", "position_embedding", "pos_embed", "query_")):
        return noise.bfloat16()
    # Without sharp attention a reply would see only the image's average, and soon repeat one token.
    gain = 3.0 if "q_proj" in name and "vis" not in name and "qwen2" not in name else 1.0
    return noise.mul_(gain / math.sqrt(math.prod(shape[1:]))).bfloat16()

"""The least time that a job could take on this device, from its measured arithmetic and memory speed."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import torch
from PIL.Image import Image
from torch.utils.flop_counter import FlopCounterMode

from ocrcli.catalog.cards import Card
from ocrcli.engine.cache import bytes_per_token
from ocrcli.engine.device import Placement, choose_placement
from ocrcli.engine.linear import bytes_per_weight, make_linear


@dataclass(frozen=True)
class Floor:
    flops_a_second: float
    bytes_a_second: float
    image_flops: list[float]  # of the tower and the prompt, for each image
    prompt_lengths: list[int]
    weights: int  # that one token is multiplied by
    weight_bytes: int
    attention_flops: int  # for each key that a token sees
    key_bytes: int

    def seconds(self, replies: list[list[int]], steps: int, batch: int) -> float:
        """Each token's arithmetic must be done, and each step must read the weights and its rows' keys."""
        tokens = sum(map(len, replies))
        keys = sum(len(r) * (p + len(r) / 2) for p, r in zip(self.prompt_lengths, replies, strict=False))
        arithmetic = 2 * self.weights * tokens + self.attention_flops * keys
        reading = steps * (self.weight_bytes / min(batch, len(replies)) + self.key_bytes * keys / tokens)
        decoding = max(arithmetic / self.flops_a_second, reading / self.bytes_a_second)
        return sum(self.image_flops[: len(replies)]) / self.flops_a_second + decoding

    def __str__(self) -> str:
        return (
            f"Measured: {self.flops_a_second / 1e9:,.0f} GFLOP/s and {self.bytes_a_second / 1e9:,.0f} GB/s. "
            f"Towers and prompts need {sum(self.image_flops) / 1e12:.2f} TFLOP, "
            f"and a step reads {self.weight_bytes / 1e6:.0f} MB of weights."
        )


@torch.inference_mode()
def measure_floor(card: Card, folder: Path, images: list[Image], device: str, dtype: str) -> Floor:
    placement = choose_placement(device, dtype)
    # Tensors with shapes and no contents are enough to count operations.
    model = import_module(f"ocrcli.models.{card.family}").load(
        folder, Placement(torch.device("meta"), torch.float32)
    )
    config = model.decoder.config
    attention = 2 * (config.heads + config.kv_heads) * config.head_dim
    widths = [config.mlp_width] * config.layers
    if experts := config.experts:
        routed = experts.per_token * experts.width + experts.shared_width
        widths[experts.first_layer :] = [routed] * (config.layers - experts.first_layer)
    layers = sum(config.hidden * (attention + 3 * width) for width in widths)
    attention_flops = 4 * config.layers * config.heads * config.head_dim

    image_flops, lengths = [], []
    for image in images:
        prompt = model.prepare(image, card.prompt("text"), card.image_settings("text", None))
        with FlopCounterMode(display=False) as counter:
            list(model.encode([prompt], 4096))
        lengths.append(length := len(prompt.token_ids))
        image_flops.append(counter.get_total_flops() + length * (2 * layers + attention_flops * length / 2))
    weights = layers + config.vocabulary * config.hidden
    return Floor(
        *_rates(placement),
        image_flops,
        lengths,
        weights,
        weights * bytes_per_weight(placement),
        attention_flops,
        bytes_per_token(config, placement.dtype),
    )


def _rates(placement: Placement) -> tuple[float, float]:
    """The best of our linear layer's and torch's, on a large product and on a product with one row."""
    side = 1920 if placement.device.type == "cpu" else 8192  # a power of two would clash in a CPU's cache
    x = torch.rand(side, side).to(placement.device, placement.dtype)
    square = make_linear(x.cpu().bfloat16(), None, placement)
    tall = make_linear(torch.ones(2**28 // side, side, dtype=torch.bfloat16), None, placement)
    product = min(_best_seconds(lambda: square(x)), _best_seconds(lambda: x @ x))
    return 2 * side**3 / product, 2**28 * bytes_per_weight(placement) / _best_seconds(lambda: tall(x[:1]))


def _best_seconds(work: Callable[[], torch.Tensor]) -> float:
    def seconds() -> float:
        began = time.perf_counter()
        for _ in range(4):
            result = work()
        result[0, 0].item()  # waits for a GPU
        return (time.perf_counter() - began) / 4

    return min(seconds() for _ in range(5))

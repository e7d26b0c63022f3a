"""Finds regions with PP-DocLayoutV3. The network is transformers'; the steps before and after it are here."""

import math
from pathlib import Path

import numpy as np
import torch
from PIL.Image import Image
from torch import Tensor
from transformers import PPDocLayoutV3ForObjectDetection

from ocrcli.core.errors import ModelError
from ocrcli.core.geometry import Box, intersection, scaled
from ocrcli.engine.device import Placement
from ocrcli.engine.memory import explain_out_of_memory
from ocrcli.layout.filtering import filter_regions
from ocrcli.layout.regions import DOCLAYOUT_LABELS, Region
from ocrcli.models.pretrained import load_network
from ocrcli.models.vision import to_bytes

_SIDE = 800  # pixels, as in training
_THRESHOLD = 0.3  # the least probability of a detection, and of a cell in its mask
_LABELS = list(DOCLAYOUT_LABELS)


class DocLayout:
    def __init__(self, folder: Path, device: torch.device) -> None:
        self._device = device
        # In float32 whatever --dtype says: 16 bits would move a box by several pixels.
        self._network = load_network(
            PPDocLayoutV3ForObjectDetection, folder, Placement(device, torch.float32)
        )
        if (count := self._network.config.num_labels) != len(_LABELS):
            raise ModelError(
                f"The model in {folder} has {count} labels, not PP-DocLayoutV3's {len(_LABELS)}."
            )

    @torch.inference_mode()
    def __call__(self, image: Image) -> list[Region]:
        with explain_out_of_memory(self._device):
            found = self._network(pixel_values=to_input(image).to(self._device))
        logits, boxes, order, masks = found.logits, found.pred_boxes, found.order_logits, found.out_masks
        return filter_regions(to_regions(logits[0], boxes[0], order[0], masks[0], *image.size), *image.size)


def to_input(image: Image) -> Tensor:
    """Return the page squashed to a square without antialiasing, as in training. Pillow always smooths."""
    pixels = to_bytes(image).permute(2, 0, 1)[None].float()
    square = torch.nn.functional.interpolate(pixels, (_SIDE, _SIDE), mode="bicubic")
    return square.clamp_(0, 255).round_().div_(255)


def to_regions(
    logits: Tensor, boxes: Tensor, order: Tensor, masks: Tensor, width: int, height: int
) -> list[Region]:
    """Return the confident detections among the network's queries, in reading order."""
    # Above its diagonal, `order` says whether the row's box comes before the column's.
    precedes = order.sigmoid().triu(diagonal=1)
    ranks = (precedes.sum(dim=0) + (1 - precedes).triu(diagonal=1).sum(dim=1)).tolist()
    scores, places = logits.sigmoid().flatten().topk(len(logits))
    detections = [
        (*divmod(place, len(_LABELS)), score)
        for place, score in zip(places.tolist(), scores.tolist(), strict=True)
        if score >= _THRESHOLD
    ]
    regions = []
    for query, label, score in sorted(detections, key=lambda detection: ranks[detection[0]]):
        x, y, across, down = boxes[query].tolist()
        box = intersection((x - across / 2, y - down / 2, x + across / 2, y + down / 2), (0, 0, 1, 1))
        mask = _within((masks[query].sigmoid() > _THRESHOLD).cpu().numpy(), box)
        regions.append(Region(_LABELS[label], scaled(box, width, height), score, mask))
    return regions


def _within(mask: np.ndarray, box: Box) -> np.ndarray | None:
    left, top, right, bottom = scaled(box, mask.shape[1], mask.shape[0])
    cells = slice(int(top), math.ceil(bottom)), slice(int(left), math.ceil(right))
    clipped = np.zeros_like(mask)
    clipped[cells] = mask[cells]
    return clipped if clipped.any() else None

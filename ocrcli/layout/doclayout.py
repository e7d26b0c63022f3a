"""Runs PP-DocLayout's network on batches of pages, and keeps what it is confident of."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from transformers import PPDocLayoutV3ForObjectDetection

from ocrcli.core.errors import ModelError
from ocrcli.core.events import Observer
from ocrcli.engine.device import CPU_FLOAT32, upload
from ocrcli.engine.memory import explain_out_of_memory, free_bytes, is_out_of_memory, return_freed_memory
from ocrcli.layout.detections import Detections
from ocrcli.layout.regions import DOCLAYOUT_LABELS
from ocrcli.models.pretrained import load_network

_THRESHOLD = 0.3  # the least probability of a detection, and of a cell in its mask
_MOST_PAGES = {"cuda": 16, "mps": 4}  # in a batch. A CPU gains nothing from more than one
_PAGE_BYTES = 650_000_000  # that the network needs for each page of a batch


class DocLayout:
    def __init__(self, folder: Path, device: torch.device, observer: Observer) -> None:
        self._device, self._observer = device, observer
        self._most_pages = _MOST_PAGES.get(device.type, 1)
        # In float32 whatever --dtype says: 16 bits would move a box by several pixels.
        self._network = load_network(PPDocLayoutV3ForObjectDetection, folder, CPU_FLOAT32)
        if (count := self._network.config.num_labels) != len(DOCLAYOUT_LABELS):
            raise ModelError(
                f"The model in {folder} has {count} labels, not PP-DocLayout's {len(DOCLAYOUT_LABELS)}."
            )

    def __call__(self, pages: Sequence[np.ndarray]) -> list[Detections]:
        """Return the detections of each page from `layout_input`, in as few passes as memory allows."""
        found: list[Detections] = []
        while rest := pages[len(found) :]:
            batch = rest[: self._batch_size() if len(rest) > 1 else 1]
            if detections := self._if_it_fits(batch):
                found += detections
            else:
                self._make_room(len(batch))
        return found

    def _batch_size(self) -> int:
        # Half, since the VLM may ask for memory at the same time.
        return max(1, min(self._most_pages, free_bytes(self._device) // 2 // _PAGE_BYTES))

    def _if_it_fits(self, batch: Sequence[np.ndarray]) -> list[Detections] | None:
        """Return None if memory ran out. An exception would keep the failed pass's tensors alive."""
        with explain_out_of_memory(self._device):
            try:
                return self._detect(batch)
            except Exception as error:
                if is_out_of_memory(error) and self._device.type != "cpu":
                    return None
                raise

    def _make_room(self, failed_pages: int) -> None:
        full = self._device
        self._most_pages = max(failed_pages // 2, 1)
        if failed_pages == 1:
            self._device = torch.device("cpu")
            self._network.to(self._device)
            self._observer.warned(
                f"The layout model ran out of memory on {full}, and goes on more slowly on the CPU. "
                "Close other programs that use the GPU, or use --quant 8bit."
            )
        return_freed_memory(full)

    def _detect(self, batch: Sequence[np.ndarray]) -> list[Detections]:
        if self._network.device.type != self._device.type:
            self._network.to(self._device)
        with torch.inference_mode():
            pixels = upload(torch.from_numpy(np.stack(batch)), self._device).permute(0, 3, 1, 2) / 255
            found = self._network(pixel_values=pixels)
            return confident(found.logits, found.pred_boxes, found.order_logits, found.out_masks)


def confident(logits: Tensor, boxes: Tensor, order: Tensor, masks: Tensor) -> list[Detections]:
    """Return each page's confident pairs of a query and a label, in two reads of the device."""
    # Above its diagonal, `order` says whether the row's box comes before the column's.
    precedes = order.sigmoid().triu(diagonal=1)
    ranks = precedes.sum(dim=1) + (1 - precedes).triu(diagonal=1).sum(dim=2)
    scores, places = logits.sigmoid().flatten(1).topk(logits.shape[1])
    pages, queries = torch.arange(len(logits), device=logits.device)[:, None], places // logits.shape[2]
    columns = torch.stack([places % logits.shape[2], scores, ranks[pages, queries]], dim=2)
    tables = torch.cat([columns, boxes[pages, queries]], dim=2).cpu().numpy()
    counts = (tables[..., 1] >= _THRESHOLD).sum(axis=1)
    cells = masks[pages, queries[:, : counts.max()]] > math.log(_THRESHOLD / (1 - _THRESHOLD))
    found = []
    for table, packed, count in zip(tables, np.packbits(cells.cpu().numpy(), axis=-1), counts, strict=True):
        (labels, sureness, rank), centres, sizes = table[:count, :3].T, table[:count, 3:5], table[:count, 5:]
        corners = np.hstack([centres - sizes / 2, centres + sizes / 2])
        found.append(Detections(labels.astype(int), sureness, corners, rank, packed[:count]))
    return found

"""Runs PP-DocLayout's network on batches of pages, and keeps what it is confident of."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from ocrcli.core.errors import ModelError, explain_device_failure, first_line
from ocrcli.core.events import Observer
from ocrcli.engine.device import upload
from ocrcli.engine.memory import explain_out_of_memory, free_bytes, is_out_of_memory, return_freed_memory
from ocrcli.layout.detections import SIDE, Detections
from ocrcli.layout.regions import DOCLAYOUT_LABELS
from ocrcli.models import doclayout

_THRESHOLD = 0.3  # the least probability of a detection, and of a cell in its mask
_MOST_PAGES = 16  # in a batch with CUDA. A CPU gains nothing from several, and MPS compiles for each number
_PAGE_BYTES = 300_000_000  # for each page of a batch: 160 MB of tensors, and room for cuDNN to work in
_CPU = torch.device("cpu")


class DocLayout:
    """A Detector. It uses a GPU for as long as one page fits there, and then the CPU."""

    def __init__(self, folder: Path, device: torch.device, observer: Observer) -> None:
        self._network, self._observer = doclayout.load(folder), observer
        if (count := self._network.parts.config.num_labels) != len(DOCLAYOUT_LABELS):
            raise ModelError(
                f"The model in {folder} has {count} labels, not PP-DocLayout's {len(DOCLAYOUT_LABELS)}."
            )
        self._device, self._most_pages = device, _MOST_PAGES if device.type == "cuda" else 1
        if device != _CPU and (fault := self._try_device()):
            with explain_device_failure(device):
                self._move_to_cpu(f"cannot run on {device} ({fault})")

    def __call__(self, pages: Sequence[np.ndarray]) -> list[Detections]:
        """Return the detections of each page from `layout_input`, in as few passes as memory allows."""
        found: list[Detections] = []
        while rest := pages[len(found) :]:
            batch = rest[: self._batch_size(len(rest))]
            if detections := self._if_it_fits(batch):
                found += detections
            elif len(batch) > 1:
                self._most_pages = len(batch) // 2
                return_freed_memory(self._device)
            else:
                self._move_to_cpu(f"ran out of memory on {self._device}")
        return found

    def _try_device(self) -> str | None:
        """Run a blank page, and return what went wrong. A broken cuDNN would otherwise fail every page."""
        try:
            self._network.to(self._device)
            self._detect([np.zeros((SIDE, SIDE, 3), np.uint8)])
        except RuntimeError as error:
            return first_line(error)
        return None

    def _batch_size(self, waiting: int) -> int:
        most = min(waiting, self._most_pages)
        # Half of the memory, since the VLM may ask for some at the same time.
        return 1 if most == 1 else max(1, min(most, free_bytes(self._device) // 2 // _PAGE_BYTES))

    def _if_it_fits(self, batch: Sequence[np.ndarray]) -> list[Detections] | None:
        """Return None if a GPU's memory ran out. An exception would keep the failed pass's tensors alive."""
        with explain_out_of_memory(self._device):
            try:
                return self._detect(batch)
            except Exception as error:
                if is_out_of_memory(error) and self._device != _CPU:
                    return None
                raise

    def _move_to_cpu(self, reason: str) -> None:
        self._network.to(_CPU)
        return_freed_memory(self._device)
        self._device, self._most_pages = _CPU, 1
        self._observer.warned(f"The layout model {reason}, so it runs on the CPU, which is slower.")

    @torch.inference_mode()
    def _detect(self, batch: Sequence[np.ndarray]) -> list[Detections]:
        pixels = upload(torch.from_numpy(np.stack(batch)), self._device).permute(0, 3, 1, 2) / 255
        return confident(self._network(pixels))


def confident(found: doclayout.Queries) -> list[Detections]:
    """Return each page's confident pairs of a query and a label, in two reads of the device."""
    count, most, kinds = found.logits.shape
    scores, places = found.logits.sigmoid().flatten(1).topk(most)
    pages, queries = torch.arange(count, device=places.device)[:, None], places // kinds
    votes = found.precedes.sigmoid().sum(dim=1)  # the likely number of queries that come before each
    columns = torch.stack([scores, places % kinds, queries, votes[pages, queries]], dim=2)
    likeliest = torch.cat([columns, found.boxes[pages, queries]], dim=2).cpu().numpy()
    tables = [table[table[:, 0] >= _THRESHOLD] for table in likeliest]
    queries = queries[:, : max(map(len, tables))]
    if found.leads_to is not None:
        pairs = pages[..., None], queries[..., None], queries[:, None]
        links = torch.stack([found.precedes[pairs], found.leads_to[pairs]], dim=1).cpu().numpy()
        return [*map(_with_corners, tables, links)]
    assert found.mask_weights is not None and found.mask_features is not None
    logits = doclayout.masks_of(found.mask_weights[pages, queries], found.mask_features)
    masks = (logits > math.log(_THRESHOLD / (1 - _THRESHOLD))).cpu().numpy()
    return [*map(_with_masks, tables, masks)]


def _with_masks(table: np.ndarray, masks: np.ndarray) -> Detections:
    (scores, labels, _, votes), centres, sizes = table[:, :4].T, table[:, 4:6], table[:, 6:]
    boxes = np.hstack([centres - sizes / 2, centres + sizes / 2])
    return Detections(labels.astype(int), scores, boxes, votes, np.packbits(masks[: len(table)], axis=-1))


def _with_corners(table: np.ndarray, links: np.ndarray) -> Detections:
    scores, labels, queries = table[:, :3].T
    corners = table[:, None, 4:6] + (table[:, 6:].reshape(-1, 4, 2) - 0.5)
    boxes = np.hstack([corners.min(axis=1), corners.max(axis=1)])
    # A query with two labels has one place in the order.
    _, firsts, rows = np.unique(queries, return_index=True, return_inverse=True)
    return Detections(
        labels.astype(int), scores, boxes, rows, None, corners, links[:, firsts[:, None], firsts]
    )

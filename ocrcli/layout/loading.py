"""Finds, fetches and loads the layout model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ocrcli.catalog.cards import LAYOUT_MODEL
from ocrcli.catalog.repository import is_hub_id
from ocrcli.core.errors import DownloadError, UsageError, explain_load_failure
from ocrcli.core.events import Observer
from ocrcli.layout.detections import Detections

Detector = Callable[[Sequence[np.ndarray]], list[Detections]]  # takes pages from `layout_input`


def fetch_layout_model(model: str | None, observer: Observer) -> Path:
    """Return the model's folder. `model` is a folder, a hub id, or None for the published one."""
    if model and Path(model).is_dir():
        return Path(model)
    if model and not is_hub_id(model):
        raise UsageError(f"--layout-model {model!r} is not a folder or a hub id.")
    repository = replace(LAYOUT_MODEL, hub_id=model) if model else LAYOUT_MODEL
    try:
        return repository.fetch(observer)
    except DownloadError as error:
        raise DownloadError(
            f"{error} It is the layout model. Without it, use --layout builtin for PDFs with a text layer, "
            "--layout none for a single paragraph or table, or --layout-model with a folder that holds it."
        ) from error


def load_detector(model: str | None, device: str, observer: Observer) -> Detector:
    folder = fetch_layout_model(model, observer)
    observer.loading("the layout model")
    from ocrcli.engine.device import CPU_FLOAT32, choose_placement
    from ocrcli.engine.memory import explain_out_of_memory
    from ocrcli.layout.doclayout import DocLayout

    chosen = choose_placement(device).device
    with explain_load_failure(folder), explain_out_of_memory(CPU_FLOAT32.device):
        return DocLayout(folder, chosen, observer)

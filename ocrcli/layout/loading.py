"""Fetches and loads the layout model."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ocrcli.catalog.layout_models import LAYOUT_MODELS, find_layout_model
from ocrcli.catalog.repository import is_hub_id
from ocrcli.core.errors import DownloadError, UsageError, explain_load_failure
from ocrcli.core.events import Observer
from ocrcli.layout.detections import Detections

Detector = Callable[[Sequence[np.ndarray]], list[Detections]]  # takes pages from `layout_input`


def fetch_layout_model(given: str | None, usual: str, observer: Observer) -> Path:
    """Return the folder of the model that the user has `given`, or else of the one that a card names."""
    if isinstance(model := find_layout_model(given, usual), Path):
        return model
    if not is_hub_id(model.hub_id):
        names = ", ".join(LAYOUT_MODELS)
        raise UsageError(f"--layout-model {model.hub_id!r} is not a folder or a hub id, nor one of {names}.")
    try:
        return model.fetch(observer)
    except DownloadError as error:
        raise DownloadError(
            f"{error} It is the layout model. Without it, use --layout builtin for PDFs with a text layer, "
            "--layout none for a single paragraph or table, or --layout-model with a folder that holds it."
        ) from error


def load_detector(given: str | None, device: str, observer: Observer, usual: str) -> Detector:
    folder = fetch_layout_model(given, usual, observer)
    observer.loading("the layout model")
    from ocrcli.engine.device import CPU_FLOAT32, choose_placement
    from ocrcli.engine.memory import explain_out_of_memory
    from ocrcli.layout.doclayout import DocLayout

    chosen = choose_placement(device).device
    with explain_load_failure(folder), explain_out_of_memory(CPU_FLOAT32.device):
        return DocLayout(folder, chosen, observer)

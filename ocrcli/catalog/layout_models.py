"""The published layout models, and the files that `--layout-model` or a card's `layout_model` stands for."""

from dataclasses import replace
from pathlib import Path

from ocrcli.catalog.repository import WEIGHTS, Repository

DEFAULT_LAYOUT_MODEL = "pp-doclayout"
_FILES = ("config.json", WEIGHTS)
LAYOUT_MODELS = {
    "pp-doclayout": Repository("PaddlePaddle/PP-DocLayoutV3_safetensors", download_mb=133, files=_FILES),
    "pp-doclayout-v4": Repository("PaddlePaddle/PP-DocLayoutV4_safetensors", download_mb=138, files=_FILES),
}


def find_layout_model(given: str | None, usual: str) -> Path | Repository:
    """Return the folder, name or hub id that the user has `given`, or else the one that a card names."""
    if given and Path(given).is_dir():
        return Path(given)
    name = given or usual
    return LAYOUT_MODELS.get(name) or replace(LAYOUT_MODELS[DEFAULT_LAYOUT_MODEL], hub_id=name)

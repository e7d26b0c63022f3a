"""The cache key: a hash of the models and the settings that decide how a page is read.

The page store and an output folder each keep the version of our own rules, RULES_VERSION, beside this key.
"""

import hashlib
import json
from dataclasses import replace
from itertools import product
from pathlib import Path

from ocrcli.catalog.cards import LAYOUT_MODEL
from ocrcli.catalog.checkpoints import Checkpoint, is_cuda
from ocrcli.catalog.repository import Repository, file_stamps
from ocrcli.core.options import Options

# Only what differs from its default enters a key, so an option added later leaves stored pages valid.
READING_OPTIONS = frozenset(
    {"dtype", "quant", "engine", "no_verify", "ocr_mode", "layout", "task", "resolution", "max_tokens"}
    | {"template", "raw", "no_repair"}
)


class CacheKey:
    def __init__(self, checkpoint: Checkpoint, options: Options, served: str | None = None) -> None:
        """`served` names the model that servers read with."""
        on_cuda = served is None and is_cuda(options.device)  # which has other arithmetic, and no Tesseract
        changed = options.model_dump(include=set(READING_OPTIONS), exclude_defaults=True)
        self._settings = changed | {"model": checkpoint.name, "cuda": on_cuda}
        models: list[Path | Repository | str] = [
            served or checkpoint.local_folder or checkpoint.card.repository
        ]
        if options.layout == "pp-doclayout":
            given = options.layout_model or LAYOUT_MODEL.hub_id
            models.append(Path(given) if Path(given).is_dir() else replace(LAYOUT_MODEL, hub_id=given))
        self._models = [file_stamps(model) if isinstance(model, Path) else model for model in models]
        # A page stored while a branch had no known commit was read before the download, so without it.
        self.accepted = [self._key(names) for names in product(*map(_names, self._models))]

    @property
    def key(self) -> str:
        """The key under which newly read pages are stored."""
        return self._key(tuple(_names(model)[-1] for model in self._models))

    def _key(self, models: tuple[str, ...]) -> str:
        return hashlib.sha256(json.dumps([self._settings, models], sort_keys=True).encode()).hexdigest()


def _names(model: Repository | str) -> list[str]:
    """Return a model's names: by the revision asked for, and then by its commit if that is known."""
    if isinstance(model, str):
        return [model]
    return [f"{model.hub_id}@{revision}" for revision in dict.fromkeys([model.revision, model.folder.name])]

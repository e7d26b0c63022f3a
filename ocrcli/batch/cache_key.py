"""The cache key: a hash of the models and the settings that decide how a page is read.

The page store and an output folder each keep the version of our own rules, RULES_VERSION, beside this key.
"""

import hashlib
import json
from collections.abc import Iterable
from itertools import product
from pathlib import Path

from ocrcli.catalog.checkpoints import Checkpoint, is_cuda
from ocrcli.catalog.layout_models import find_layout_model
from ocrcli.catalog.line_card import line_card
from ocrcli.catalog.line_models import line_sources, local_line_model, why_required
from ocrcli.catalog.repository import Repository, file_stamps
from ocrcli.core.options import LINE_READER, Options

# Only what differs from its default enters a key, so an option added later leaves stored pages valid.
READING_OPTIONS = frozenset(
    {"dtype", "quant", "engine", "no_verify", "ocr_mode", "layout", "task", "resolution", "max_tokens"}
    | {"template", "raw", "no_repair"}
)


class CacheKey:
    """The keys of one conversion. A page that had to do without the line reader has a key of its own."""

    def __init__(self, checkpoint: Checkpoint, options: Options, served: str | None = None) -> None:
        """`served` names the model that servers read with."""
        on_cuda = served is None and is_cuda(options.device)  # which has other arithmetic, and no Tesseract
        name, models = checkpoint.name, _models(checkpoint, options, served)
        if options.model == LINE_READER:
            name, models = LINE_READER, []
        changed = options.model_dump(include=set(READING_OPTIONS), exclude_defaults=True)
        settings = changed | {"model": name, "cuda": on_cuda}
        plain = _Key(settings, models)  # as releases without a line reader made it
        self._without_lines = _Key(settings | {"lines": "missing"}, models)
        if options.ocr_mode == "never":
            self._usual = plain
        elif line_models := _line_models(options):
            is_first = options.reads_lines_first(on_gpu=on_cuda or served is not None)
            self._usual = _Key(settings | {"lines": "first" if is_first else "second"}, models + line_models)
        else:
            self._usual = self._without_lines
        others = []
        if not why_required(options):
            others = [plain] if local_line_model(options) else [plain, self._without_lines]
        # A page that is stored under several is taken from the last.
        self.accepted = [*dict.fromkeys(each for key in (*others, self._usual) for each in key.hashes())]

    def key(self, lacked_lines: bool = False) -> str:
        """Return the key under which a newly read page, or a finished file, is stored."""
        return (self._without_lines if lacked_lines else self._usual).hashes()[-1]


class _Key:
    def __init__(self, settings: dict[str, object], models: Iterable[Repository | str]) -> None:
        self._settings = settings
        self._models = [*models]

    def hashes(self) -> list[str]:
        """Return a hash for each way to name the models. The last has every commit that is known by now.

        A page stored while a branch had no known commit was read before the download, so without it.
        """
        facts = ([self._settings, names] for names in product(*map(_names, self._models)))
        return [hashlib.sha256(json.dumps(each, sort_keys=True).encode()).hexdigest() for each in facts]


def _models(checkpoint: Checkpoint, options: Options, served: str | None) -> list[Repository | str]:
    """Return the VLM and any layout model. A folder stands as its files' stamps."""
    models: list[Path | Repository | str] = [served or checkpoint.local_folder or checkpoint.card.repository]
    if options.layout == "pp-doclayout":
        models.append(find_layout_model(options.layout_model, checkpoint.card.layout_model))
    return [file_stamps(model) if isinstance(model, Path) else model for model in models]


def _line_models(options: Options) -> list[Repository | str]:
    suffixes = [Path(name).suffix for name in line_card().detector.files]
    return [
        source.name + file_stamps(source, suffixes) if isinstance(source, Path) else source
        for source in line_sources(options)
    ]


def _names(model: Repository | str) -> list[str]:
    """Return a model's names: by the revision asked for, and then by its commit if that is known."""
    if isinstance(model, str):
        return [model]
    return [f"{model.hub_id}@{revision}" for revision in dict.fromkeys([model.revision, model.folder.name])]

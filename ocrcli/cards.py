"""Model cards: what configs/models/NAME.toml says about a model."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from ocrcli.errors import UsageError

DEFAULT_MODEL = "granite-docling"


@dataclass(frozen=True)
class Card:
    name: str
    hub_id: str
    revision: str
    files: list[str]
    architecture: str  # as in config.json, by which a fine-tune finds its card
    family: str  # the module in models/
    markup: str  # the module in ocrcli/markup/
    parameters: str
    download_mb: int
    memory_gb: float
    licence: str
    languages: list[str]
    dpi: int
    prompts: dict[str, str]
    resolutions: dict[str, dict[str, Any]]

    def prompt(self, task: str) -> str:
        if task not in self.prompts:
            raise UsageError(f"{self.name} has no task {task!r}. Choose from: {', '.join(self.prompts)}.")
        return self.prompts[task]

    def image_settings(self, resolution: str | None) -> dict[str, Any]:
        if resolution is None:
            return {}
        if resolution not in self.resolutions:
            raise UsageError(
                f"{self.name} has no resolution {resolution!r}. Choose from: {', '.join(self.resolutions)}."
            )
        return self.resolutions[resolution]


@cache
def all_cards() -> dict[str, Card]:
    entries = {
        entry.name.removesuffix(".toml"): entry for entry in (files("ocrcli.configs") / "models").iterdir()
    }
    return {
        name: Card(name=name, **tomllib.loads(entries[name].read_text(encoding="utf-8")))
        for name in sorted(entries)
        if entries[name].name.endswith(".toml")
    }

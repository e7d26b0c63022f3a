"""Finds the card and the folder of files that `--model` stands for."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

from ocrcli.catalog.cards import DEFAULT_MODEL, DEFAULT_MODEL_ON_CUDA, Card, all_cards
from ocrcli.catalog.line_card import line_card
from ocrcli.catalog.repository import Repository, is_hub_id
from ocrcli.core.errors import ModelError, UsageError, first_line
from ocrcli.core.events import Observer
from ocrcli.core.nvidia import usable_gpus


@dataclass(frozen=True)
class Checkpoint:
    name: str
    card: Card
    local_folder: Path | None = None

    def fetch(self, observer: Observer) -> Path:
        return self.local_folder or self.card.repository.fetch(observer)


def find_checkpoint(model: str, device: str = "auto") -> Checkpoint:
    """Return the checkpoint for `auto`, a card's name, a folder or a hub id, tried in that order."""
    if model == "auto":
        model = DEFAULT_MODEL_ON_CUDA if is_cuda(device) else DEFAULT_MODEL
    if card := card_named(model):
        return Checkpoint(card.name, card)
    names = ", ".join(all_cards())
    config = find_config(
        model, f"Choose from: {names}, {line_card().name}; or give a checkpoint's folder or hub id."
    )
    architectures = read_architectures(config)
    if not (card := card_for_architectures(architectures)):
        raise ModelError(
            f"{config} describes {', '.join(architectures) or 'no architecture'}, which is not supported. "
            f"Use one of these models or a fine-tune of it: {names}."
        )
    if (folder := Path(model)).is_dir():
        return Checkpoint(folder.resolve().name, card, local_folder=folder)
    repository = Repository(model, config.parent.name, card.repository.download_mb)
    return Checkpoint(model, replace(card, repository=repository))


def find_config(model: str, remedy: str) -> Path:
    """Return the config.json of a folder, or download a hub id's. `remedy` is said if `model` is neither."""
    if Path(model).is_dir():
        return Path(model, "config.json")
    if not is_hub_id(model):
        raise UsageError(f"Unknown model {model!r}. {remedy}")
    from ocrcli.catalog.hub import download

    return download(model, "config.json")


def read_architectures(config: Path) -> list[str]:
    try:
        return json.loads(config.read_bytes()).get("architectures") or []
    except (OSError, ValueError, AttributeError) as error:
        remedy = "Give the folder that holds a checkpoint."
        raise ModelError(f"Cannot read {config}: {first_line(error)}. {remedy}") from error


def card_named(model: str) -> Card | None:
    """Return the card with this name, or with this hub id unless a folder has that path."""
    for card in all_cards().values():
        if model == card.name or (model == card.repository.hub_id and not Path(model).is_dir()):
            return card
    return None


def card_for_architectures(architectures: list[str]) -> Card | None:
    return next((card for card in all_cards().values() if set(card.architectures) & set(architectures)), None)


def is_cuda(device: str) -> bool:
    return bool(usable_gpus()) if device == "auto" else device.startswith("cuda")

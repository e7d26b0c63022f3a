"""From what `--model` says to a card and a folder of files."""

import ctypes
import json
import os
from dataclasses import dataclass, replace
from pathlib import Path

from ocrcli.cards import DEFAULT_MODEL, DEFAULT_MODEL_ON_CUDA, Card, all_cards
from ocrcli.errors import ModelError, UsageError, first_line
from ocrcli.observer import Observer
from ocrcli.repository import Repository, is_hub_id


@dataclass(frozen=True)
class Checkpoint:
    name: str
    card: Card
    local_folder: Path | None = None

    def fetch(self, observer: Observer) -> Path:
        return self.local_folder or self.card.repository.fetch(observer)


def find_checkpoint(model: str, device: str = "auto") -> Checkpoint:
    """`model` is `auto`, a card's name, a folder or a hub id, tried in that order."""
    if model == "auto":
        model = DEFAULT_MODEL_ON_CUDA if is_cuda(device) else DEFAULT_MODEL
    folder = Path(model)
    if card := card_called(model):
        return Checkpoint(card.name, card)
    if folder.is_dir():
        return Checkpoint(folder.resolve().name, _card_for(folder / "config.json"), local_folder=folder)
    if is_hub_id(model):
        from ocrcli.hub import download

        config = download(model, "config.json")
        card = _card_for(config)
        repository = Repository(model, config.parent.name, card.repository.download_mb)
        return Checkpoint(model, replace(card, repository=repository))
    raise UsageError(
        f"Unknown model {model!r}. Choose from: {', '.join(all_cards())}; "
        "or give a checkpoint's folder or hub id."
    )


def card_called(model: str) -> Card | None:
    """By its name, or by its hub id unless a folder has that path."""
    for card in all_cards().values():
        if model == card.name or (model == card.repository.hub_id and not Path(model).is_dir()):
            return card
    return None


def card_of(architectures: list[str]) -> Card | None:
    return next((card for card in all_cards().values() if set(card.architectures) & set(architectures)), None)


def is_cuda(device: str) -> bool:
    if device != "auto":
        return device.startswith("cuda")
    # Without a driver the answer is known, and bad input can be refused before torch's slow import.
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()


def _card_for(config: Path) -> Card:
    try:
        architectures = json.loads(config.read_bytes()).get("architectures") or []
    except (OSError, ValueError, AttributeError) as error:
        raise ModelError(
            f"Cannot read {config}: {first_line(error)}. Give --model the folder that holds a checkpoint."
        ) from error
    if card := card_of(architectures):
        return card
    raise ModelError(
        f"{config} describes {', '.join(architectures) or 'no architecture'}, which is not supported. "
        f"Use one of these models or a fine-tune of it: {', '.join(all_cards())}."
    )

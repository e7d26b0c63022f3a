"""From what MODEL says to a checkpoint that can be exported. ERNIE-4.5 reads no images, so it has no card."""

import json
from dataclasses import dataclass
from pathlib import Path

from ocrcli.cards import Card
from ocrcli.checkpoints import card_called, card_of
from ocrcli.errors import ModelError, UsageError, explain_load_failure
from ocrcli.repository import Repository, is_hub_id

# By config.json's `architectures`: the module that plans the files.
_FAMILIES = {
    "Idefics3ForConditionalGeneration": "granite_docling",
    "PaddleOCRVLForConditionalGeneration": "paddleocr_vl",
    "Ernie4_5ForCausalLM": "ernie",
    "Ernie4_5_ForCausalLM": "ernie",
    "Ernie4_5_MoeForCausalLM": "ernie",
}
_CHOICES = "granite-docling, paddleocr-vl, or the folder or hub id of one of these or of ERNIE-4.5"


@dataclass(frozen=True)
class Source:
    name: str
    family: str
    card: Card | None
    place: Path | Repository


def find_source(model: str) -> Source:
    """Refuses a model before its weights are downloaded."""
    folder = Path(model)
    if card := card_called(model):
        return Source(card.name, _family(model, card.architectures), card, card.repository)
    if folder.is_dir():
        return _described(model, folder.resolve().name, folder, folder)
    if is_hub_id(model):
        from ocrcli.hub import download

        snapshot = download(model, "config.json").parent
        return _described(model, folder.name, snapshot, Repository(model, snapshot.name))
    raise UsageError(f"Unknown model {model!r}. Give {_CHOICES}.")


def _described(model: str, name: str, folder: Path, place: Path | Repository) -> Source:
    with explain_load_failure(folder):
        architectures = json.loads((folder / "config.json").read_bytes()).get("architectures") or []
    return Source(name, _family(model, architectures), card_of(architectures), place)


def _family(model: str, architectures: list[str]) -> str:
    for architecture in architectures:
        if architecture in _FAMILIES:
            return _FAMILIES[architecture]
    described = architectures[0] if architectures else "no architecture"
    raise ModelError(f"{model} ({described}) cannot be exported to GGUF. Give {_CHOICES}.")

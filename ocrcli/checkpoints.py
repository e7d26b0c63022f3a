"""From what `--model` says to a card and a folder of files."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path

from huggingface_hub import constants

from ocrcli.cards import DEFAULT_MODEL, Card, all_cards
from ocrcli.errors import ModelError, UsageError, first_line
from ocrcli.observer import Observer


@dataclass(frozen=True)
class Checkpoint:
    name: str
    card: Card
    local_folder: Path | None = None
    fine_tune: bool = False

    @property
    def folder(self) -> Path:
        # The hub cache's documented layout. Its own look-up would import an HTTP client, which alone
        # takes longer than `ocr models list` may.
        repository = Path(constants.HF_HUB_CACHE, f"models--{self.card.hub_id.replace('/', '--')}")
        return self.local_folder or repository / "snapshots" / self.card.revision

    @property
    def downloaded(self) -> bool:
        return self.local_folder is not None or all((self.folder / name).exists() for name in self.card.files)

    def fetch(self, observer: Observer) -> Path:
        """The folder, downloaded if need be. Once it is whole, the network is not touched again."""
        if not self.downloaded:
            from ocrcli.hub import download_all

            # A fine-tune need not have every small file that its parent has.
            download_all(self.card, observer, skip_absent=self.fine_tune)
        return self.folder


def find_checkpoint(model: str) -> Checkpoint:
    """`model` is `auto`, a card's name, a folder or a hub id, tried in that order."""
    wanted = DEFAULT_MODEL if model == "auto" else model
    for card in all_cards().values():
        if wanted == card.name or (wanted == card.hub_id and not Path(wanted).is_dir()):
            return Checkpoint(card.name, card)

    folder = Path(model)
    if folder.is_dir():
        return Checkpoint(folder.resolve().name, _card_for(folder / "config.json"), local_folder=folder)
    if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", model, flags=re.ASCII):
        from ocrcli.hub import download

        config = download(model, "config.json")
        card = replace(_card_for(config), hub_id=model, revision=config.parent.name)
        return Checkpoint(model, card, fine_tune=True)
    raise UsageError(
        f"Unknown model {model!r}. Choose from: {', '.join(all_cards())}; "
        "or give a checkpoint's folder or hub id."
    )


def _card_for(config: Path) -> Card:
    try:
        architectures = json.loads(config.read_bytes()).get("architectures") or []
    except (OSError, ValueError, AttributeError) as error:
        raise ModelError(
            f"Cannot read {config}: {first_line(error)}. Give --model the folder that holds a checkpoint."
        ) from error
    for card in all_cards().values():
        if card.architecture in architectures:
            return card
    raise ModelError(
        f"{config} describes {', '.join(architectures) or 'no architecture'}, which is not supported. "
        f"Use one of these models or a fine-tune of it: {', '.join(all_cards())}."
    )

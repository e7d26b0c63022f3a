"""What `ocr models list` prints."""

import json

from rich.console import Console
from rich.table import Table

from ocrcli.cards import DEFAULT_MODEL, all_cards
from ocrcli.checkpoints import Checkpoint


def print_models(as_json: bool) -> None:
    checkpoints = [Checkpoint(name, card) for name, card in all_cards().items()]
    if as_json:
        fields = (
            "name",
            "hub_id",
            "revision",
            "parameters",
            "download_mb",
            "memory_gb",
            "licence",
            "languages",
        )
        records = [
            {field: getattr(checkpoint.card, field) for field in fields}
            | {
                "tasks": list(checkpoint.card.prompts),
                "resolutions": list(checkpoint.card.resolutions),
                "default": checkpoint.name == DEFAULT_MODEL,
                "downloaded": checkpoint.downloaded,
            }
            for checkpoint in checkpoints
        ]
        print(json.dumps(records, indent=2))
        return

    table = Table("Model", "Size", "Licence", "Languages", "Memory", "Downloaded", box=None, pad_edge=False)
    for checkpoint in checkpoints:
        card = checkpoint.card
        table.add_row(
            card.name,
            f"{card.parameters}, {card.download_mb} MB",
            card.licence,
            ", ".join(card.languages),
            f"{card.memory_gb:g} GB",
            "yes" if checkpoint.downloaded else "no",
        )
    Console().print(table)

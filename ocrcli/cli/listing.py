"""What `ocr models list` prints."""

import json

from rich.console import Console
from rich.table import Table

from ocrcli.cards import DEFAULT_MODEL, DEFAULT_MODEL_ON_CUDA, Card, all_cards

_NOTES = """
Checked: "real weights" means that we have read real pages with it. "reference only" means that it \
matches transformers on random weights, and that we have never run its published ones: \
`ocr models verify NAME` does that on your machine."""


def print_models(as_json: bool) -> None:
    cards = all_cards().values()
    if as_json:
        print(json.dumps(list(map(_record, cards)), indent=2))
        return

    table = Table(box=None, pad_edge=False, collapse_padding=True)
    for title in ("Model", "Size", "Memory", "Licence", "Languages", "Checked", "Here"):
        table.add_column(title, no_wrap=True)
    for card in cards:
        table.add_row(
            card.name,
            f"{card.repository.download_mb / 1000:.1f} GB",
            f"{card.memory_gb:.1f} GB",
            card.licence,
            card.languages[0] if len(card.languages) == 1 else str(len(card.languages)),
            "real weights" if card.real_weights_run else "reference only",
            "yes" if card.repository.downloaded else "no",
        )
    console = Console(markup=False, highlight=False)
    console.print(table)
    console.print(_NOTES)


def _record(card: Card) -> dict[str, object]:
    return {
        "name": card.name,
        **{field: getattr(card.repository, field) for field in ("hub_id", "revision", "download_mb")},
        **{
            field: getattr(card, field)
            for field in ("parameters", "memory_gb", "licence", "languages", "layout")
        },
        "tasks": list(card.prompts),
        "resolutions": list(card.resolutions),
        "real_weights_run": card.real_weights_run,
        "default": card.name == DEFAULT_MODEL,
        "default_on_cuda": card.name == DEFAULT_MODEL_ON_CUDA,
        "downloaded": card.repository.downloaded,
    }

"""What `ocr models list` prints. It is apart from models.py so that it can run without typer."""

import json

from rich.console import Console
from rich.table import Table

from ocrcli.catalog.cards import DEFAULT_MODEL, DEFAULT_MODEL_ON_CUDA, Card, all_cards
from ocrcli.catalog.line_card import LineCard, line_card
from ocrcli.catalog.repository import Repository

_NOTES = """
"Real weights" means that we have read real pages with the model. "Random weights" means that it \
matches transformers on made-up weights, and that we have never run its published ones. \
"A conversion" means that we have run a third party's conversion of the weights, and never its makers' \
files. `ocr models verify NAME` tests those on your machine.

pp-ocr is the line reader, which reads scans beside any other model, or alone. --lang adds languages."""


def print_models(as_json: bool) -> None:
    cards, lines = all_cards().values(), line_card()
    if as_json:
        print(json.dumps([*map(_record, cards), _line_record(lines)], indent=2))
        return

    table = Table(box=None, pad_edge=False, collapse_padding=True)
    for title in ("Model", "Size", "Memory", "Licence", "Languages", "Tested on", "Downloaded"):
        table.add_column(title, no_wrap=True)
    for card in cards:
        table.add_row(
            card.name,
            f"{card.repository.download_mb / 1000:.1f} GB",
            f"{card.memory_gb:.1f} GB",
            card.licence,
            card.languages[0] if len(card.languages) == 1 else str(len(card.languages)),
            "real weights" if card.real_weights_run else "random weights",
            "yes" if card.repository.downloaded else "no",
        )
    table.add_row(
        lines.name,
        f"{lines.download_mb} MB",
        f"{lines.memory_gb:.1f} GB",
        lines.licence,
        str(len(lines.recognisers[0].languages)),
        "a conversion",
        "yes" if lines.downloaded else "no",
    )
    console = Console(markup=False, highlight=False)
    console.print(table)
    console.print(_NOTES)


def _record(card: Card) -> dict[str, object]:
    return {
        "name": card.name,
        **{key: getattr(card.repository, key) for key in ("hub_id", "revision", "download_mb")},
        **{key: getattr(card, key) for key in ("parameters", "memory_gb", "licence", "languages", "layout")},
        "layout_model": card.layout_model,
        "tasks": list(card.prompts),
        "resolutions": list(card.resolutions),
        "real_weights_run": card.real_weights_run,
        "default": card.name == DEFAULT_MODEL,
        "default_on_cuda": card.name == DEFAULT_MODEL_ON_CUDA,
        "downloaded": card.repository.downloaded,
    }


def _line_record(card: LineCard) -> dict[str, object]:
    """Return every key that a VLM has, with the default recogniser's repository, and then all the parts."""
    default = card.recognisers[0]
    return {
        "name": card.name,
        **{key: getattr(default.repository, key) for key in ("hub_id", "revision")},
        **{key: getattr(card, key) for key in ("download_mb", "parameters", "memory_gb", "licence")},
        "languages": list(default.languages),
        "layout": "builtin",
        "layout_model": None,
        "tasks": ["page"],
        "resolutions": [],
        **dict.fromkeys(("real_weights_run", "default", "default_on_cuda"), False),
        "downloaded": card.downloaded,
        "detector": _part(card.detector),
        "recognisers": [
            {"name": each.name, **_part(each.repository), "languages": each.languages}
            for each in card.recognisers
        ],
    }


def _part(repository: Repository) -> dict[str, object]:
    return {key: getattr(repository, key) for key in ("hub_id", "revision", "downloaded")}

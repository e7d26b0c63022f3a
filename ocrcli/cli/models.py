"""`ocr models`."""

import json
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table

from ocrcli.cards import DEFAULT_MODEL, all_cards
from ocrcli.checkpoints import Checkpoint, find_checkpoint
from ocrcli.cli.messages import failures_as_one_line, say

app = typer.Typer(help="List and download models.", no_args_is_help=True)


@app.command("list")
def list_models(as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False) -> None:
    """Show each model's size, licence, languages and memory need, and whether it is downloaded."""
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


@app.command()
def pull(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A name from the list, or a hub id.")],
) -> None:
    """Download a model now, so that later runs need no network."""
    from ocrcli.cli.display import Display

    with failures_as_one_line(), Display() as display:
        checkpoint = find_checkpoint(model)
        folder = checkpoint.fetch(display)
    say(f"{checkpoint.name} is in {folder}", "green")

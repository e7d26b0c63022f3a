"""`ocr models`."""

from typing import Annotated

import typer

from ocrcli.checkpoints import find_checkpoint
from ocrcli.cli.listing import print_models
from ocrcli.cli.messages import failures_as_one_line, say

app = typer.Typer(help="List and download models.", no_args_is_help=True)


@app.command("list")
def list_models(as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False) -> None:
    """Show each model's size, licence, languages and memory need, and whether it is downloaded."""
    print_models(as_json)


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

"""`ocr models`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ocrcli.checkpoints import find_checkpoint
from ocrcli.cli.flags import with_flags
from ocrcli.cli.listing import print_models
from ocrcli.cli.messages import failures_as_one_line, say

app = typer.Typer(help="List, download, check and export models.", no_args_is_help=True)


@app.command("list")
def list_models(as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False) -> None:
    """Show each model's size, licence, languages and memory need, and how far it has been checked."""
    print_models(as_json)


@app.command()
def pull(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A name from the list, pp-doclayout, or a hub id.")
    ],
) -> None:
    """Download a model now, with the layout model if it needs one, so that later runs need no network."""
    from ocrcli.cli.display import Display
    from ocrcli.layout.loading import fetch_layout_model

    with failures_as_one_line():
        checkpoint = None if model == "pp-doclayout" else find_checkpoint(model)
        if checkpoint:
            with Display() as display:
                folder = checkpoint.fetch(display)
            say(f"{checkpoint.name} is in {folder}", "green")
        if checkpoint is None or checkpoint.card.layout == "pp-doclayout":
            with Display() as display:
                folder = fetch_layout_model(None, display)
            say(f"pp-doclayout is in {folder}", "green")


@app.command()
@with_flags("layout", "layout_model", "resolution", "device", "dtype", "verbose")
def verify(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A name from the list, a hub id or a folder.")
    ],
    **flags: Any,
) -> None:
    """Read a known page with our engine and with transformers. Say if they agree and are right."""
    from ocrcli.cli.verifying import verify

    raise typer.Exit(verify(flags | {"model": model}))


@app.command()
def export(
    model: Annotated[
        str,
        typer.Argument(
            metavar="MODEL", help="granite-docling, paddleocr-vl, or a folder or hub id; also ERNIE-4.5's."
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where the files go.", readable=False)
    ],
    file_type: Annotated[
        str, typer.Option("--type", metavar="TYPE", help="Of the weights: f32, f16, bf16 or q8_0.")
    ] = "bf16",
    resolution: Annotated[
        str | None,
        typer.Option(
            metavar="SIZE", help="The size at which llama.cpp sees images: `ocr models list --json`."
        ),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier export.")] = False,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Also print tracebacks.")] = False,
) -> None:
    """Write a model as GGUF for llama.cpp, and print the llama-server line that serves it."""
    from ocrcli.cli.exporting import export_model

    export_model(model, output, file_type, resolution, overwrite, verbose)

"""The commands."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ocrcli.cli import cache, models
from ocrcli.cli.evaluating import evaluate_folder, with_eval_flags
from ocrcli.cli.flags import BATCH_FLAGS, READING_FLAGS, with_flags

app = typer.Typer(
    help="Read PDFs and scans into Markdown, JSON or searchable PDF, on your own machine.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(models.app, name="models")
app.add_typer(cache.app, name="cache")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"ocr {version('ocrcli')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    pass


@app.command()
@with_flags()
def run(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE", help="PDF, PNG, JPEG, TIFF, WebP, BMP or HEIC; or a saved JSON result."
        ),
    ],
    **flags: Any,
) -> None:
    """Read one or more files."""
    from ocrcli.cli.reading import read

    raise typer.Exit(read(lambda converter: converter.convert_many(files), flags))


@app.command()
@with_flags(extra=BATCH_FLAGS)
def batch(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Searched to any depth.", readable=False)],
    **flags: Any,
) -> None:
    """Read every document under a folder. The output mirrors its tree, and a rerun does what is missing."""
    from ocrcli.cli.reading import list_plan, read

    if flags.pop("dry_run"):
        raise typer.Exit(list_plan(folder, flags))
    raise typer.Exit(read(lambda converter: converter.batch(folder), flags, is_batch=True))


@app.command()
@with_flags("dtype", "quant", "cache_dir", "config", "verbose")
def doctor(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False, **flags: Any
) -> None:
    """Show this machine's devices, fast paths and caches, and which models fit."""
    from ocrcli.cli.doctor import print_findings

    print_findings(as_json, flags)


@app.command()
@with_flags(*(name for name in READING_FLAGS if name != "task"))
def extract(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A PDF or an image.", readable=False)],
    schema: Annotated[
        Path,
        typer.Option("--schema", metavar="FILE", help="A JSON Schema, or a JSON template.", readable=False),
    ],
    **flags: Any,
) -> None:
    """Print a document's fields as JSON, and flag each value that is not in its text. It needs glm-ocr."""
    from ocrcli.cli.extracting import print_fields

    raise typer.Exit(print_fields(file, schema, flags))


@app.command("eval")
@with_eval_flags
def evaluate(
    folder: Annotated[
        Path,
        typer.Argument(metavar="FOLDER", help="Documents and their truth, to any depth.", readable=False),
    ],
    **flags: Any,
) -> None:
    """Score a model on your own ground truth: a.md or a.txt beside a.pdf, or olmOCR-bench checks."""
    raise typer.Exit(evaluate_folder(folder, **flags))

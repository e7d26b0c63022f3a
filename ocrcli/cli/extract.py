"""`ocr extract`: prints a document's fields as JSON."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ocrcli.cli.flags import READING_FLAGS, options_from, with_flags
from ocrcli.cli.progress import show_progress

_SCHEMA_HELP = 'The fields to extract: a JSON Schema, or a JSON template such as {"total": 0}.'


@with_flags(*READING_FLAGS - {"task"})
def extract_fields(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A PDF or an image.", readable=False)],
    schema: Annotated[Path, typer.Option(metavar="FILE", help=_SCHEMA_HELP, readable=False)],
    **flags: Any,
) -> None:
    """Extract named fields as JSON with glm-ocr, and warn of any value that is not in the document."""
    from ocrcli.tools.extraction import extract

    options = options_from(flags)
    with show_progress(options.quiet, options.verbose) as display:
        extraction = extract(file, schema, observer=display, **flags)
    typer.echo(extraction.model_dump_json(indent=2).encode())  # as UTF-8, whatever the locale
    for flag in extraction.flags:
        display.warned(f"{flag.path or 'the fields'}: {flag.reason}")
    raise typer.Exit(1 if not extraction.valid or (options.strict and extraction.flags) else 0)

"""The list of commands, and `--version`."""

from typing import Annotated

import typer

from ocrcli.cli import cache, doctor, eval, extract, models, run, serve
from ocrcli.cli.commands import Commands

app = typer.Typer(
    help="Convert PDFs and scans to Markdown, JSON, Excel, Word or searchable PDF, on your own machine.",
    cls=Commands,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("run")(run.convert_files)
app.command("batch")(run.convert_folder)
app.command("serve")(serve.serve_documents)
app.command("extract")(extract.extract_fields)
app.command("eval")(eval.evaluate_folder)
app.command("doctor")(doctor.show_diagnosis)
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

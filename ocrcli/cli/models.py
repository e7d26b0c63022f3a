"""`ocr models list`, `pull`, `verify` and `export`."""

import os
import shlex
import subprocess
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ocrcli.catalog.checkpoints import find_checkpoint
from ocrcli.catalog.layout_models import LAYOUT_MODELS
from ocrcli.catalog.line_card import line_card
from ocrcli.cli.flags import JsonFlag, options_from, with_flags
from ocrcli.cli.messages import duration, one_line_errors, printable, say
from ocrcli.cli.models_list import print_models
from ocrcli.cli.progress import Display, show_progress

if TYPE_CHECKING:
    from ocrcli.tools.verify import Reading

app = typer.Typer(help="List, download, verify and export models.", no_args_is_help=True)

_QUOTED_CHARACTERS = 70  # of a wrong reading: enough to see what kind of nonsense it is
_PULL_HELP = f"A name from `ocr models list`, a Hugging Face id, {' or '.join(LAYOUT_MODELS)}."
_VERIFY_HELP = "A name from `ocr models list`, a Hugging Face id or a folder."
_EXPORT_HELP = "granite-docling, paddleocr-vl, or the folder or Hugging Face id of either or of ERNIE-4.5."
_RESOLUTION_HELP = "The image size for llama.cpp to use, from `ocr models list --json`."


@app.command("list")
def list_models(as_json: JsonFlag = False) -> None:
    """Show each model's size, memory need, licence and languages, and how it has been tested."""
    print_models(as_json)


@app.command()
@with_flags("lang")
def pull(model: Annotated[str, typer.Argument(metavar="MODEL", help=_PULL_HELP)], **flags: Any) -> None:
    """Download a model now, with the line reader and any layout model, so that later runs need no network."""
    from ocrcli.catalog.line_models import fetch_line_model
    from ocrcli.layout.loading import fetch_layout_model

    options, lines = options_from(flags | {"model": model}), line_card()
    with show_progress() as display:
        lines.recognisers_for(options.lang)  # refuses a mistyped language before the long download
        checkpoint = None if model in (*LAYOUT_MODELS, lines.name) else find_checkpoint(model)
        if checkpoint:
            say(f"{checkpoint.name} is in {checkpoint.fetch(display)}", "green")
        if model in LAYOUT_MODELS or (checkpoint and checkpoint.card.layout == "pp-doclayout"):
            name = checkpoint.card.layout_model if checkpoint else model
            say(f"{name} is in {fetch_layout_model(None, name, display)}", "green")
        wants_lines = model == lines.name or (checkpoint and not options.line_model)
        if wants_lines and (
            found := fetch_line_model(options.model_copy(update={"line_model": None}), display)
        ):
            say(f"{lines.name} is in {', '.join(map(str, found.folders))}", "green")


@app.command()
@with_flags("layout", "layout_model", "line_model", "resolution", "device", "dtype", "verbose")
def verify(model: Annotated[str, typer.Argument(metavar="MODEL", help=_VERIFY_HELP)], **flags: Any) -> None:
    """Read a test page with the native engine and with transformers. Say if they agree and are right."""
    from ocrcli.tools.verify import read_with_both_engines, read_with_line_reader

    if model == line_card().name:  # which has only one engine
        with one_line_errors(bool(flags["verbose"])), closing(_VerifyDisplay(verbose=True)) as display:
            reading = read_with_line_reader(display, **flags)
        print(f"{model}: {printable(_describe(reading))}")
        raise typer.Exit(0 if reading.is_right else 1)
    with one_line_errors(bool(flags["verbose"])), closing(_VerifyDisplay(verbose=True)) as display:
        native, reference = read_with_both_engines(display, model=model, **flags)
    print(f"native:       {printable(_describe(native))}")
    print(f"transformers: {printable(_describe(reference))}")
    print(_verdict(native, reference))
    raise typer.Exit(0 if native.is_right and reference.is_right else 1)


class _VerifyDisplay(Display):
    def finished(self, path: object, page: object) -> None:
        self.close()  # and print no status, because the verdict says how the page went


def _describe(reading: "Reading") -> str:
    if not reading.token_ids and reading.error:
        return f"did not read the page: {reading.error}"
    facts = f"{reading.similarity:.1%} match with the page's text"
    if reading.token_ids:
        facts += f", {sum(map(len, reading.token_ids))} tokens"
    if reading.is_right:
        return f"right ({facts}, {duration(reading.seconds)})"
    error = f"; {reading.error}" if reading.error else ""
    return f"WRONG ({facts}): {reading.text[:_QUOTED_CHARACTERS]!r}{error}"


def _verdict(native: "Reading", reference: "Reading") -> str:
    if not reference.token_ids:
        outcome = "right" if native.is_right else "wrong"
        return f"transformers did not run, so nothing was compared. The native engine is {outcome}."
    if not native.token_ids and reference.is_right:
        return "The native engine did not run. Use --engine transformers with this model."
    if any(native.token_ids) and native.token_ids == reference.token_ids:
        cause = " So the fault is in the checkpoint, the layout model or --dtype, not the engine."
        return f"The engines agree token for token.{'' if native.is_right else cause}"
    if native.is_right and reference.is_right:
        return "Both are right, but their tokens differ. A near-tie can do that, except with --dtype float32."
    if native.is_right:
        return "The engines differ, and the native one is right."
    if reference.is_right:
        return "The engines differ. Use --engine transformers with this model."
    return "The engines differ, and neither is right. Try --dtype float32, or download the model again."


@app.command()
def export(
    model: Annotated[str, typer.Argument(metavar="MODEL", help=_EXPORT_HELP)],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where the files go.", readable=False)
    ],
    file_type: Annotated[
        str, typer.Option("--type", metavar="TYPE", help="The weights' format: f32, f16, bf16 or q8_0.")
    ] = "bf16",
    resolution: Annotated[str | None, typer.Option(metavar="SIZE", help=_RESOLUTION_HELP)] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier export.")] = False,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Also print tracebacks.")] = False,
) -> None:
    """Write a model as GGUF for llama.cpp, and print the llama-server command that serves it."""
    from ocrcli.tools.export import export_model, server_command

    with show_progress(verbose=verbose) as display:
        files = export_model(model, output, file_type, resolution, overwrite, display, display.transferring)
    say(f"Wrote {' and '.join(map(str, files))}. To serve the model:", "green")
    print((subprocess.list2cmdline if os.name == "nt" else shlex.join)(server_command(*files)))

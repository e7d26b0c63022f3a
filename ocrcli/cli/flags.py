"""The flags that the commands share. Their values are checked in ocrcli.options."""

import inspect
from collections.abc import Callable, Sequence
from typing import Annotated, Any, get_args

import typer

Command = Callable[..., None]


def flag(panel: str, kind: Any, names: str, help: str, metavar: str | None = None) -> inspect.Parameter:
    # Every default is None, so that a flag left out gives way to OCR_* variables and the config file.
    option = typer.Option(
        *names.split(), help=help, metavar=metavar, rich_help_panel=panel, show_default=False
    )
    name = names.split()[0].removeprefix("--").replace("-", "_")
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


_FLAGS = [
    flag("Input", str, "--pages", "Pages to read, counted from 1: 1-3,7,10-", "RANGES"),
    flag("Input", str, "--password", "Opens encrypted PDFs. OCR_PASSWORD keeps it out of sight.", "TEXT"),
    flag("Input", float, "--draw-timeout", "How long a page may take to draw (default: 120).", "SECONDS"),
    flag(
        "Output",
        str,
        "--output -o",
        "A folder (default: output), a file such as a.md, or - for stdout.",
        "PATH",
    ),
    flag(
        "Output",
        list[str],
        "--format -f",
        "md (default), json, txt, html, pdf or chunks. Repeatable.",
        "FORMAT",
    ),
    flag("Output", bool, "--page-markers", "Mark where each page begins, in md and txt."),
    flag("Output", int, "--chunk-size", "The most characters in a chunk (default: 2000).", "N"),
    flag("Output", bool, "--raw", "Keep each model reply in the JSON."),
    flag("Output", bool, "--overwrite", "Replace files that ocr did not write, or that were edited."),
    flag("Output", str, "--report", "Write each file's status here, as JSON.", "FILE"),
    flag("Reading", str, "--model -m", "A name from `ocr models list`, a hub id or a folder.", "MODEL"),
    flag(
        "Reading", str, "--layout", "auto (default), pp-doclayout, builtin, or none for whole pages.", "MODE"
    ),
    flag(
        "Reading",
        str,
        "--ocr-mode",
        "auto (default) uses a sound text layer; force or never, the model.",
        "MODE",
    ),
    flag("Reading", str, "--layout-model", "PP-DocLayoutV3, or a fine-tune: a folder or a hub id.", "MODEL"),
    flag(
        "Reading",
        str,
        "--task",
        "page (default), or what the whole image is: text, table, formula...",
        "TASK",
    ),
    flag("Reading", str, "--resolution", "adaptive, or a size from `ocr models list --json`.", "SIZE"),
    flag("Reading", int, "--max-tokens", "The longest reply for a page or a region.", "N"),
    flag(
        "Reading", bool, "--no-repair", "No turning, blank-skipping or re-reading: the first answer stands."
    ),
    flag("Page store", bool, "--no-cache", "Store no page, and use none that is stored."),
    flag("Page store", bool, "--redo", "Read every page again, finished or not."),
    flag("Page store", str, "--cache-dir", "Where it is. `ocr cache` shows the default.", "FOLDER"),
    flag("Page store", float, "--cache-gb", "Its largest size (default: 2).", "GB"),
    flag("Engine", str, "--device", "auto (default), cpu, cuda:N or mps, or a list: cuda:0,cuda:1", "DEVICE"),
    flag("Engine", str, "--ray", "Read on a Ray cluster: its head's HOST:PORT, or auto.", "ADDRESS"),
    flag("Engine", str, "--dtype", "auto (default), float32, bfloat16 or float16.", "DTYPE"),
    flag("Engine", str, "--quant", "none (default), 8bit or 4bit: the decoder's weights.", "BITS"),
    flag("Engine", int, "--max-batch", "The most pages or regions that are decoded at once.", "N"),
    flag("Engine", str, "--engine", "native (default), or transformers: the slower reference.", "ENGINE"),
    flag("Engine", bool, "--no-drafts", "Decode one token a step. The text is the same."),
    flag("Engine", bool, "--no-verify", "Skip the known line that a model reads before its first use."),
    flag("Server", list[str], "--server", "An OpenAI-compatible server to read with. Repeatable.", "URL"),
    flag("Server", str, "--server-model", "The model's name there, if it serves several.", "NAME"),
    flag("Server", float, "--server-timeout", "How long it may stay silent (default: 300).", "SECONDS"),
    flag("General", str, "--config", "A TOML file, or a preset: fast, accurate or low-vram.", "NAME"),
    flag("General", bool, "--strict", "Exit with 1 if a page is suspect."),
    flag("General", bool, "--quiet -q", "Print only warnings and errors."),
    flag("General", bool, "--verbose -v", "Also print the device, libraries' warnings and tracebacks."),
]

READING_FLAGS = [each.name for each in _FLAGS if get_args(each.annotation)[1].rich_help_panel != "Output"]
BATCH_FLAGS = [
    flag("Input", list[str], "--include", "Read only files that match: '*.pdf'. Repeatable.", "PATTERN"),
    flag("Input", list[str], "--exclude", "Pass over files and folders that match. Repeatable.", "PATTERN"),
    flag("Output", bool, "--dry-run", "List what would be read and written, and do nothing."),
]


def with_flags(*names: str, extra: Sequence[inspect.Parameter] = ()) -> Callable[[Command], Command]:
    """Show typer these shared flags, or all of them, in place of the command's `**flags`."""

    def decorate(command: Command) -> Command:
        *own, _ = inspect.signature(command).parameters.values()
        parameters = [*own, *(each for each in _FLAGS if each.name in names or not names), *extra]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return decorate

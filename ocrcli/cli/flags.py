"""The flags that the commands share. Their defaults and checks are in ocrcli/core/options.py."""

from collections.abc import Callable, Sequence
from inspect import Parameter, Signature, signature
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from ocrcli.cli.messages import one_line_errors

if TYPE_CHECKING:
    from ocrcli.core.options import Options

Command = Callable[..., None]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]


class Flag(NamedTuple):
    usage: str  # as in "--output -o PATH". A flag with no word in capitals is a switch
    help: str
    type: Any = str  # of its value

    @property
    def name(self) -> str:
        return self.usage.split()[0].removeprefix("--").replace("-", "_")

    def as_parameter(self, panel: str) -> Parameter:
        names = self.usage.split()
        metavar = names.pop() if names[-1].isupper() else None
        option = typer.Option(*names, help=self.help, metavar=metavar, rich_help_panel=panel)
        value_type = self.type if metavar else bool
        annotation: Any = Annotated[value_type | None, option]
        # The default is None, so that a flag left out gives way to OCR_* variables and the config file.
        return Parameter(self.name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


# By the heading that --help lists them under.
_SHARED = {
    "Input": [
        Flag("--pages RANGES", "The pages to read, counted from 1, as in 1-3,7,10-"),
        Flag("--password TEXT", "For encrypted PDFs. Use OCR_PASSWORD to keep it out of the process list."),
        Flag("--draw-timeout SECONDS", "Time allowed to open a file or draw a page (default: 120).", float),
    ],
    "Output": [
        Flag("--output -o PATH", "A folder (default: output), a file such as a.md, or - for stdout."),
        Flag(
            "--format -f FORMAT",
            "md (default), json, txt, html, pdf, chunks, xlsx, csv or docx. Repeatable.",
            list[str],
        ),
        Flag("--page-markers", "Mark where each page begins, in md and txt."),
        Flag("--chunk-size N", "With -f chunks, the most characters in a chunk (default: 2000).", int),
        Flag("--raw", "Include the model's unparsed replies in the JSON."),
        Flag("--overwrite", "Also replace files that ocr did not write, or that were edited since."),
        Flag("--report FILE", "Write each input's status to this JSON file."),
    ],
    "Reading": [
        Flag("--model -m MODEL", "A name from `ocr models list`, a Hugging Face id or a folder."),
        Flag("--ocr-mode MODE", "Use the model rather than a PDF's own text: auto (default), force, never."),
        Flag("--layout MODE", "How to find a page's regions: auto (default), pp-doclayout, builtin or none."),
        Flag("--layout-model MODEL", "pp-doclayout (V3), pp-doclayout-v4, a folder or a Hugging Face id."),
        Flag("--line-model FOLDER", "The line reader's folder, with det/ and rec/; or none to do without."),
        Flag(
            "--lang LANGUAGE", "Also read this language's script, as in ru or Korean. Repeatable.", list[str]
        ),
        Flag("--task TASK", "What each image shows: page (default), text, table, formula and so on."),
        Flag("--resolution SIZE", "The model's image size: adaptive, or one from `ocr models list --json`."),
        Flag("--max-tokens N", "The most tokens that the model may write for a page or a region.", int),
        Flag("--no-repair", "Keep the first reading: do not rotate pages, skip blank ones or read again."),
    ],
    "Page store (pages kept from earlier runs)": [
        Flag("--no-cache", "Neither use nor add to the page store."),
        Flag("--redo", "Read every page again, even if it is stored or its file is finished."),
        Flag("--cache-dir FOLDER", "The page store's folder. `ocr cache` shows the default."),
        Flag("--cache-gb GB", "The page store's size limit (default: 2).", float),
    ],
    "Engine": [
        Flag("--device DEVICE", "auto (default), cpu, cuda:N or mps, or a list such as cuda:0,cuda:1"),
        Flag("--ray ADDRESS", "Run on a Ray cluster: the HOST:PORT of its head node, or auto."),
        Flag("--dtype DTYPE", "The number format: auto (default), float32, bfloat16 or float16."),
        Flag("--quant BITS", "Quantise the decoder's weights to save memory: none (default), 8bit or 4bit."),
        Flag("--max-batch N", "The most pages or regions to decode at once. Fewer need less memory.", int),
        Flag("--engine ENGINE", "native (default), or transformers, the slower reference implementation."),
        Flag("--no-drafts", "Turn off speculative decoding. The text is the same."),
        Flag("--no-verify", "Skip the check that a model reads a test line before its first use."),
    ],
    "Server": [
        Flag("--server URL", "Use the model on this OpenAI-compatible server. Repeatable.", list[str]),
        Flag("--server-model NAME", "The model's name on the server, if it serves several."),
        Flag("--server-timeout SECONDS", "How long to wait for a silent server (default: 300).", float),
    ],
    "General": [
        Flag("--config NAME", "A TOML file of options, or a preset: fast, accurate or low-vram."),
        Flag("--strict", "Exit with 1 if a page is suspect, meaning that it did not pass a check."),
        Flag("--quiet -q", "Print only warnings and errors."),
        Flag("--verbose -v", "Also print the device, libraries' warnings and tracebacks."),
    ],
}
READING_FLAGS = {flag.name for panel, flags in _SHARED.items() if panel != "Output" for flag in flags}


def with_flags(*names: str, **own: Sequence[Flag]) -> Callable[[Command], Command]:
    """Return a decorator that shows typer flags in place of a command's `**flags`.

    They are the shared flags with these `names` (by default all), then the command's `own`, by heading.
    """
    shared = [flag.as_parameter(panel) for panel, flags in _SHARED.items() for flag in flags]
    added = [parameter for parameter in shared if parameter.name in names or not names]
    added += [flag.as_parameter(panel.title()) for panel, flags in own.items() for flag in flags]

    def decorate(command: Command) -> Command:
        *declared, _ = signature(command).parameters.values()
        command.__signature__ = Signature(declared + added)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in declared + added}
        return command

    return decorate


def options_from(flags: dict[str, Any]) -> "Options":
    """Return the options that the flags, OCR_* variables and config file give, or exit if one is bad."""
    from ocrcli.core.options import resolve_options

    with one_line_errors():
        return resolve_options(**flags)

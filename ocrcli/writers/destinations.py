"""What `--output` and `--format` mean, settled before any page is read."""

import os
from contextlib import suppress
from pathlib import Path
from typing import get_args

from ocrcli.errors import UsageError
from ocrcli.options import Format, Options

STDOUT = "-"
# Someone who types `-o notes.txt` wants a file, and should not get a folder of that name.
_FILE_SUFFIXES = (".md", ".json", ".txt", ".html", ".pdf", ".jsonl", ".markdown", ".docx", ".csv")

SUFFIXES: dict[Format, str] = {format: f".{format}" for format in get_args(Format)} | {"chunks": ".jsonl"}

# The file for each format. None stands for stdout.
Destination = dict[Format, Path | None]


def output_folder(options: Options) -> Path | None:
    """None if the output is a file, stdout or nothing."""
    if options.output in (None, STDOUT):
        return None
    path = Path(options.output)
    is_file = path.suffix.lower() in _FILE_SUFFIXES and not path.is_dir() and options.output[-1] not in "/\\"
    return None if is_file else path


def named_destination(paths: list[Path], options: Options, is_tree: bool) -> Destination:
    """For an output that is no folder. To name a file is to ask that it be replaced."""
    if options.output is None:
        return {}
    if options.output == STDOUT:
        if len(options.format) > 1:
            raise UsageError("stdout takes one format. Give one --format, or a folder as --output.")
        return dict.fromkeys(options.format or ("md",))
    if len(paths) > 1 or is_tree:
        raise UsageError(
            f"--output {options.output} is one file, and there are several inputs. Give a folder."
        )
    destination = _named_file(Path(options.output), options.format)
    for path in paths:
        check_is_not_input(path, destination)
    return destination


def check_is_not_input(path: Path, destination: Destination) -> None:
    for file in filter(None, destination.values()):
        with suppress(OSError):  # either may not exist
            if file.samefile(path):
                raise UsageError(f"The output would overwrite the input {path}. Give another --output.")


def _named_file(file: Path, formats: tuple[Format, ...]) -> Destination:
    own = next((format for format, suffix in SUFFIXES.items() if file.suffix.lower() == suffix), None)
    if own is None:
        known = ", ".join(SUFFIXES.values())
        raise UsageError(f"Cannot write {file.suffix} files. Give --output a folder, or one of {known}.")
    if formats and own not in formats:
        raise UsageError(f"--output {file} and the format {formats[0]} disagree. Give --format {own}.")
    check_writable(file.parent)
    return {
        format: file if format == own else file.with_suffix(SUFFIXES[format]) for format in formats or (own,)
    }


def check_writable(folder: Path, flag: str = "--output") -> None:
    existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir():
        raise UsageError(f"Cannot write in {folder}: {existing} is not a folder. Give another {flag}.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise UsageError(f"Cannot write in {folder}: permission denied. Give another {flag}.")

"""What `--output` and `--format` mean for each input, settled before any page is read."""

import os
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from ocrcli.errors import UsageError
from ocrcli.options import Format, Options

STDOUT = "-"
# Someone who types `-o notes.txt` wants a file, and should not get a folder of that name.
_FILE_SUFFIXES = (".md", ".json", ".txt", ".html", ".pdf", ".jsonl", ".markdown", ".docx", ".csv")

# The file for each format. None stands for stdout.
Destination = dict[Format, Path | None]


@dataclass(frozen=True)
class _Name:
    folder: Path
    stem: str

    @property
    def key(self) -> str:
        # Many file systems ignore case.
        return str(self.folder / self.stem).casefold()


def output_folder(options: Options) -> Path | None:
    """None if the output is a file, stdout or nothing."""
    if options.output in (None, STDOUT):
        return None
    path = Path(options.output)
    is_file = path.suffix.lower() in _FILE_SUFFIXES and not path.is_dir() and options.output[-1] not in "/\\"
    return None if is_file else path


def plan_destinations(paths: list[Path], options: Options, root: Path | None) -> dict[Path, Destination]:
    """With a `root`, the output folder mirrors the tree under it."""
    if options.output is None:
        return {}
    formats = options.format or ("md",)
    if options.output == STDOUT:
        if len(formats) > 1:
            raise UsageError("stdout takes one format. Give one --format, or a folder as --output.")
        return {path: {formats[0]: None} for path in paths}

    if folder := output_folder(options):
        _check_writable(folder)
        planned: dict[Path, Destination] = {
            path: {format: folder / name.folder / f"{name.stem}.{format}" for format in formats}
            for path, name in _distinct_names(paths, root).items()
        }
    elif len(paths) > 1 or root:
        raise UsageError(
            f"--output {options.output} is one file, and there are several inputs. Give a folder."
        )
    else:
        planned = {path: _named_file(Path(options.output), options.format) for path in paths}

    for path, destination in planned.items():
        for file in filter(None, destination.values()):
            with suppress(OSError):  # either may not exist
                if file.samefile(path):
                    raise UsageError(f"The output would overwrite the input {path}. Give another --output.")
    return planned


def _named_file(file: Path, formats: tuple[Format, ...]) -> Destination:
    own = next((format for format in get_args(Format) if file.suffix.lower() == f".{format}"), None)
    if own is None:
        raise UsageError(f"Cannot write {file.suffix} files. Give --output a .md or .json file, or a folder.")
    if formats and own not in formats:
        raise UsageError(f"--output {file} and the format {formats[0]} disagree. Give --format {own}.")
    _check_writable(file.parent)
    return {format: file if format == own else file.with_suffix(f".{format}") for format in formats or (own,)}


def _distinct_names(paths: list[Path], root: Path | None) -> dict[Path, _Name]:
    """`a.pdf` gives `a`; beside an `a.png` it gives `a.pdf`; and after another `a.pdf`, `a.pdf-2`."""
    short = {path: _Name(path.parent.relative_to(root) if root else Path(), path.stem) for path in paths}
    uses = Counter(name.key for name in short.values())
    taken = {key for key, count in uses.items() if count == 1}
    names = {}
    for path, name in short.items():
        if uses[name.key] > 1:
            name, copy = _Name(name.folder, path.name), 1
            while name.key in taken:
                copy += 1
                name = _Name(name.folder, f"{path.name}-{copy}")
            taken.add(name.key)
        names[path] = name
    return names


def _check_writable(folder: Path) -> None:
    existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir():
        raise UsageError(f"Cannot write in {folder}: {existing} is not a folder. Give another --output.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise UsageError(f"Cannot write in {folder}: permission denied. Give another --output.")

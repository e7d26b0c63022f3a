"""Finds the documents under a folder."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pathspec import GitIgnoreSpec

from ocrcli.batch.copies import Copies
from ocrcli.core.errors import InputError, UsageError, first_line
from ocrcli.writers.figures import is_saved_figure

_SUFFIXES = (".pdf", ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".bmp", ".heic", ".heif")


@dataclass
class Inputs:
    documents: list[Path]
    root: Path | None = None  # the folder that they were found under, whose tree the outputs mirror
    unlisted: dict[Path, InputError] = field(default_factory=dict)  # folders that could not be looked into
    links: list[Path] = field(default_factory=list)  # to folders outside the tree, which are not followed
    copies: Copies = field(default_factory=Copies)  # those of the documents that were not given as files


def find_documents(
    folder: Path, skip: Path | None, include: Sequence[str] = (), exclude: Sequence[str] = ()
) -> Inputs:
    """Return the documents in name order, without hidden entries, linked folders, `skip` or our figures."""
    if not folder.is_dir():
        remedy = "Use `ocr run` for a file." if folder.exists() else "Check the path."
        raise InputError(f"{folder}: No such folder. {remedy}")
    is_included, is_excluded = _matcher(include or ["*"], "--include"), _matcher(exclude, "--exclude")
    top, skipped = os.path.realpath(folder), skip and os.path.realpath(skip)
    inputs = Inputs([], folder)

    def note(error: OSError) -> None:
        path = Path(error.filename)
        inputs.unlisted[path] = InputError(f"{path}: {InputError.from_os_error(error)}")

    for parent, folders, names in os.walk(folder, onerror=note):
        above = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        real = {n: os.path.realpath(Path(parent, n)) for n in folders if not n.startswith(".")}
        folders[:] = sorted(n for n in real if real[n] != skipped and not is_excluded(f"{above}{n}/"))
        inputs.links += [Path(parent, n) for n in folders if not Path(real[n]).is_relative_to(top)]
        inputs.documents += [
            path
            for name in sorted(names)
            if name.lower().endswith(_SUFFIXES) and not name.startswith(".")
            if is_included(above + name) and not is_excluded(above + name)
            if not is_saved_figure(path := Path(parent, name))
        ]
    if not inputs.documents:
        has_patterns = include or exclude
        wanted = "Check --include and --exclude" if has_patterns else f"ocr looks for {', '.join(_SUFFIXES)}"
        raise next(iter(inputs.unlisted.values()), InputError(f"{folder}: No documents here. {wanted}."))
    return inputs


def _matcher(patterns: Sequence[str], flag: str) -> Callable[[str], bool]:
    try:
        spec = GitIgnoreSpec.from_lines(pattern.lower() for pattern in patterns)
    except ValueError as error:
        raise UsageError(f"Bad {flag}: {first_line(error)}. Write it as a line of a .gitignore.") from error
    return lambda path: spec.match_file(path.lower())

"""Finds the documents under a folder."""

import os
from pathlib import Path

from ocrcli.errors import InputError
from ocrcli.writers.figures import is_saved_figure

_SUFFIXES = (".pdf", ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".bmp", ".heic", ".heif")


def find_documents(folder: Path, skip: Path | None) -> list[Path]:
    """In name order. Passes over hidden entries, links to folders, the folder `skip` and our crops."""
    if not folder.is_dir():
        remedy = "Use `ocr run` for a file." if folder.exists() else "Check the path."
        raise InputError(f"{folder}: No such folder. {remedy}")

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {InputError.from_os_error(error)}") from error

    skipped = skip.resolve() if skip else None
    found: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(
            n for n in folders if not n.startswith(".") and Path(parent, n).resolve() != skipped
        )
        paths = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        found += [path for path in paths if path.suffix.lower() in _SUFFIXES and not is_saved_figure(path)]
    if not found:
        raise InputError(f"{folder}: No documents here. `ocr batch` looks for {', '.join(_SUFFIXES)}.")
    return found

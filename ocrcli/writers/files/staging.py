"""Writes files so that they appear whole or not at all."""

import os
import secrets
from collections.abc import Collection
from pathlib import Path

from ocrcli.writers.files.permissions import Restriction, create_file


class Staging:
    """Writes under temporary names, and gives the files their own names only if nothing went wrong."""

    def __init__(self, restrictions: Collection[Restriction], scratch: Path | None = None) -> None:
        """`restrictions` are those of the source. Temporary files go in `scratch`, or beside their own."""
        self._restrictions = restrictions
        self._scratch = scratch
        self.temporaries: dict[Path, Path] = {}  # by the paths that they will have

    def __enter__(self) -> "Staging":
        return self

    def write(self, path: Path, data: bytes) -> None:
        temporary = (self._scratch or path.parent) / f".ocr-{secrets.token_hex(8)}.part"
        temporary.parent.mkdir(parents=True, exist_ok=True)
        self.temporaries[path] = temporary
        with create_file(temporary, path, self._restrictions) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())

    def drop(self, path: Path) -> None:
        self.temporaries.pop(path).unlink()

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            if error_type is None:
                for path, temporary in self.temporaries.items():
                    path.parent.mkdir(parents=True, exist_ok=True)
                    temporary.replace(path)
        finally:
            for temporary in self.temporaries.values():
                temporary.unlink(missing_ok=True)

"""Files that appear whole or not at all."""

import os
import secrets
import shutil
from pathlib import Path


class Staging:
    """Writes under temporary names, and gives the files their own names only if nothing went wrong."""

    def __init__(self, scratch: Path | None = None) -> None:
        """The temporary files go in `scratch`, or else beside their own."""
        self._scratch = scratch
        self.temporaries: dict[Path, Path] = {}  # by the paths that they will have

    def __enter__(self) -> "Staging":
        return self

    def write(self, path: Path, data: bytes) -> None:
        temporary = (self._scratch or path.parent) / f".ocr-{secrets.token_hex(8)}.part"
        temporary.parent.mkdir(parents=True, exist_ok=True)
        self.temporaries[path] = temporary
        with temporary.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if path.is_file():
            shutil.copymode(path, temporary)  # a result that was made private stays so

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

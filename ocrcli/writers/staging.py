"""Files that appear whole or not at all."""

import os
import secrets
import shutil
from pathlib import Path


class Staging:
    """Writes under temporary names, and gives the files their own names only if nothing went wrong."""

    def __init__(self) -> None:
        self._moves: list[tuple[Path, Path]] = []

    def __enter__(self) -> "Staging":
        return self

    def write(self, path: Path, data: bytes) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary = path.with_name(f".ocr-{secrets.token_hex(8)}.part")
        self._moves.append((temporary, path))
        with temporary.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if path.is_file():
            shutil.copymode(path, temporary)  # a result that was made private stays so

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            if error_type is None:
                for temporary, path in self._moves:
                    temporary.replace(path)
        finally:
            for temporary, _path in self._moves:
                temporary.unlink(missing_ok=True)

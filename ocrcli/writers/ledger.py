"""What an output folder remembers of each document in it: where it came from, and which files are ours.

A small file for each, not a database, because the folder may be on storage that many machines share.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from ocrcli.results import Summary
from ocrcli.sources.identity import Identity, digest_of
from ocrcli.writers.naming import Name
from ocrcli.writers.staging import Staging


class Written(BaseModel):
    sha256: str
    size: int
    modified: int
    replaced: str | None = None  # the hash of the file of ours that stays if the run dies before the rename

    def compare(self, file: Path) -> Literal["same", "missing", "earlier", "changed"]:
        if not file.is_file() or file.is_symlink():
            return "changed" if os.path.lexists(file) else "missing"
        status = file.stat()
        if (status.st_size, status.st_mtime_ns) == (self.size, self.modified):
            return "same"
        digest = digest_of(file)
        if digest == self.sha256:
            return "same"
        return "earlier" if digest == self.replaced else "changed" if status.st_size else "missing"


class Entry(BaseModel):
    """Fields are only ever added. Paths are hashed: the folder may be handed on, and they are private."""

    format_version: Literal[1] = 1
    source_path: str
    source_name: str
    identity: Identity
    recipe: str | None  # None if a page is to be tried again
    writing: dict[str, str | int | bool]  # the options that change the files and not the reading
    summary: Summary
    files: dict[str, Written]  # by their paths in the output folder
    latest: list[str]  # those of them that hold this reading; the rest are from earlier ones

    def is_same_reading(self, other: "Entry") -> bool:
        own, others = ((entry.identity.sha256, entry.recipe, entry.writing) for entry in (self, other))
        return self.recipe is not None and own == others

    def is_of(self, path: Path) -> bool:
        """A file that has moved is known by its name and content, and one that has changed by its place."""
        if self.source_path == fingerprint(located(path)):
            return True
        with suppress(OSError):
            return self.source_name == fingerprint(path.name) and self.identity.renewed(path) is not None
        return False


def located(path: Path) -> str:
    return os.path.join(os.path.realpath(path.parent), path.name)  # noqa: PTH118


def fingerprint(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:32]


class Ledger:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def read(self, name: Name) -> Entry | None:
        try:
            return Entry.model_validate_json(self._file(name).read_bytes())
        except (OSError, ValidationError):
            return None  # its files then count as someone else's, and are safe

    def write(self, name: Name, entry: Entry, scratch: Path) -> None:
        """It is on the disk when this returns, so that no file of ours can outlast a power cut without it."""
        with Staging(scratch) as staging:
            staging.write(self._file(name), entry.model_dump_json().encode())
        with suppress(OSError):  # not every system can open or sync a folder
            folder = os.open(self._folder, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def _file(self, name: Name) -> Path:
        return self._folder / fingerprint(name.key)

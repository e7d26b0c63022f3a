"""Tells whether a file is still the one that it was."""

import hashlib
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Identity:
    sha256: str
    stamp: str  # while this stands, the file need not be hashed again

    @classmethod
    def of(cls, path: Path) -> "Identity":
        stamp = _stamp(path)  # first, so that a change during the hashing shows later
        return cls(digest_of(path), stamp)

    def renewed(self, path: Path) -> "Identity | None":
        """None if the content has changed. Raises OSError if the file is gone."""
        if _stamp(path) == self.stamp:
            return self
        now = Identity.of(path) if path.is_file() else None
        return now if now and now.sha256 == self.sha256 else None


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _stamp(path: Path) -> str:
    # Copying tools set the time of modification back. None can set the time of change.
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"

"""Tells whether a file's content has changed, without hashing it each time."""

import hashlib
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Identity:
    sha256: str
    stamp: str  # its size and times. While these are the same, the file need not be hashed again

    @classmethod
    def of(cls, path: Path) -> "Identity":
        stamp = _stamp(path)  # first, so that a change during the hashing shows later
        return cls(sha256_of(path), stamp)

    def renewed(self, path: Path) -> "Identity | None":
        """Return the file's identity, or None if its content changed. Raises OSError if it is gone."""
        if _stamp(path) == self.stamp:
            return self
        now = Identity.of(path) if path.is_file() else None
        return now if now and now.sha256 == self.sha256 else None


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _stamp(path: Path) -> str:
    # Copying tools set the modification time back, but none can set the change time.
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"

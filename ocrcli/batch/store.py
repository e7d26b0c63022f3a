"""The pages that have been read, kept so that no later run reads them again.

One SQLite file, which gives whole-or-nothing writes through a power cut and lets several runs share it.
"""

import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from ocrcli.errors import OutputError, UsageError, first_line
from ocrcli.options import Options
from ocrcli.tasks import PageRead
from ocrcli.writers.destinations import check_writable

FORMAT_VERSION = 1
_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS documents (
    id INTEGER PRIMARY KEY, sha256 TEXT, recipe TEXT, used REAL, UNIQUE (sha256, recipe)
);
CREATE INDEX IF NOT EXISTS documents_by_use ON documents (used);
CREATE TABLE IF NOT EXISTS pages (
    document INTEGER REFERENCES documents ON DELETE CASCADE, number INTEGER, data BLOB,
    PRIMARY KEY (document, number)
);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
_LOCK_SECONDS = 30


def packed(read: PageRead) -> bytes:
    return zlib.compress(read.model_dump_json(exclude_none=True).encode())


def unpacked(data: bytes) -> PageRead:
    return PageRead.model_validate_json(zlib.decompress(data))


def store_file(options: Options) -> Path:
    return Path(options.cache_dir or user_cache_path("ocrcli")) / "pages.sqlite3"


@dataclass(frozen=True)
class StoreFacts:
    file: str
    pages: int
    size_mb: float
    limit_gb: float
    trouble: str | None

    def __str__(self) -> str:
        held = f"{self.pages:,} pages in {self.size_mb:,} MB, of at most {self.limit_gb:g} GB"
        return self.trouble or f"{self.file}: {held}"


def describe_store(options: Options) -> StoreFacts:
    troubles: list[str] = []
    with closing(PageStore(options, troubles.append)) as store:
        pages = store.count_pages()
    try:
        check_writable(store.file.parent, "--cache-dir")
    except UsageError as error:
        troubles.append(str(error))
    size_mb = round(store.file.stat().st_size / 1e6, 1) if pages else 0.0
    return StoreFacts(str(store.file), pages, size_mb, options.cache_gb, next(iter(troubles), None))


def clear_store(options: Options) -> None:
    file = store_file(options)
    try:
        for path in (file, file.with_name(f"{file.name}-journal")):
            path.unlink(missing_ok=True)
    except OSError as error:
        raise OutputError(f"Cannot delete {file}: {first_line(error)}.") from error


class PageStore:
    """Trouble with the store costs a warning, never a page."""

    def __init__(self, options: Options, warn: Callable[[str], None]) -> None:
        self.file = store_file(options)
        self._most_bytes = options.cache_gb * 1e9
        self._warn = warn
        self._has_warned = False
        self._connection: sqlite3.Connection | None = None

    def find(self, sha256: str, recipes: Sequence[str]) -> dict[int, bytes]:
        """A file's packed pages by their numbers, if they were read in one of these ways."""
        pages: dict[int, bytes] = {}
        with self._forgiving():
            for recipe in recipes if self.file.exists() else ():
                with self._connected() as database:
                    used = "UPDATE documents SET used = ? WHERE sha256 = ? AND recipe = ?"
                    rows = database.execute(
                        "SELECT number, data FROM pages JOIN documents ON document = id "
                        "WHERE sha256 = ? AND recipe = ?",
                        (sha256, recipe),
                    ).fetchall()
                    pages |= {number: data for number, data in rows if _is_whole(data)}
                    if rows:
                        database.execute(used, (time.time(), sha256, recipe))
        return pages

    def keep(self, sha256: str, recipe: str, number: int, data: bytes) -> None:
        with self._forgiving(), self._connected() as database:
            database.execute(
                "INSERT INTO documents (sha256, recipe, used) VALUES (?, ?, ?) "
                "ON CONFLICT (sha256, recipe) DO UPDATE SET used = excluded.used",
                (sha256, recipe, time.time()),
            )
            database.execute(
                "REPLACE INTO pages SELECT id, ?, ? FROM documents WHERE sha256 = ? AND recipe = ?",
                (number, data, sha256, recipe),
            )
            oldest = "DELETE FROM documents WHERE id = (SELECT id FROM documents ORDER BY used LIMIT 1)"
            while _bytes_in_use(database) > self._most_bytes and database.execute(oldest).rowcount:
                pass

    def count_pages(self) -> int:
        with self._forgiving():
            if self.file.exists():
                return self._connected().execute("SELECT count(*) FROM pages").fetchone()[0]
        return 0

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _connected(self) -> sqlite3.Connection:
        if self._connection is None:
            self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.file.exists():
                self.file.touch(mode=0o600)
            self._connection = sqlite3.connect(self.file, timeout=_LOCK_SECONDS, check_same_thread=False)
            (version,) = self._connection.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise sqlite3.DatabaseError("a later release of ocr made it")
            if not version:
                self._connection.executescript(_SCHEMA)
            self._connection.execute("PRAGMA foreign_keys = ON")
        return self._connection

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            self.close()  # the next page tries afresh: there may be room by then
            if not self._has_warned:
                self._warn(
                    f"The page store {self.file} cannot be used ({first_line(error)}), so a rerun may read "
                    "pages again. Make room, run `ocr cache clear`, or give another --cache-dir."
                )
            self._has_warned = True


def _is_whole(data: bytes) -> bool:
    try:
        return bool(zlib.decompress(data))
    except zlib.error:
        return False


def _bytes_in_use(database: sqlite3.Connection) -> int:
    count, free, size = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return (count - free) * size

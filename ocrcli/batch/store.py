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
from pydantic import ValidationError

from ocrcli.core.errors import OutputError, UsageError, first_line
from ocrcli.core.options import Options
from ocrcli.pipeline.rules_version import RULES_VERSION
from ocrcli.pipeline.tasks import PageResult
from ocrcli.writers.files.destinations import check_writable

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
_LOCK_SECONDS = 30  # runs hold the lock for one page's write, so a longer wait means that it is stuck


def pack_page(result: PageResult) -> bytes:
    return zlib.compress(result.model_dump_json(exclude_none=True).encode())


def unpack_page(data: bytes) -> PageResult:
    return PageResult.model_validate_json(zlib.decompress(data))


def store_file(options: Options) -> Path:
    return Path(options.cache_dir or user_cache_path("ocrcli")) / "pages.sqlite3"


@dataclass(frozen=True)
class StoreStatus:
    file: str
    pages: int
    size_mb: float
    limit_gb: float
    trouble: str | None

    def __str__(self) -> str:
        held = f"{self.pages:,} pages in {self.size_mb:,} MB, of at most {self.limit_gb:g} GB"
        return self.trouble or f"{self.file}: {held}"


def describe_store(options: Options) -> StoreStatus:
    problems: list[str] = []
    with closing(PageStore(options, problems.append)) as store:
        pages = store.count_pages()
    try:
        check_writable(store.file.parent, "--cache-dir")
    except UsageError as error:
        problems.append(str(error))
    size_mb = round(store.file.stat().st_size / 1e6, 1) if pages else 0.0
    return StoreStatus(str(store.file), pages, size_mb, options.cache_gb, next(iter(problems), None))


def clear_store(options: Options) -> None:
    file = store_file(options)
    try:
        for path in (file, file.with_name(f"{file.name}-journal")):
            path.unlink(missing_ok=True)
    except OSError as error:
        raise OutputError(f"Cannot delete {file}: {first_line(error)}.") from error


class PageStore:
    """Packed pages, by their file's hash and a cache key. A failure here costs a warning, never a page."""

    def __init__(self, options: Options, warn: Callable[[str], None]) -> None:
        self.file = store_file(options)
        self._most_bytes = options.cache_gb * 1e9
        self._warn = warn
        self._has_warned = False
        self._is_stuck = False  # a wait for another process's lock ran out, and no write has worked since
        self._connection: sqlite3.Connection | None = None

    def find(self, sha256: str, cache_keys: Sequence[str]) -> dict[int, bytes]:
        """Return a file's packed pages by their numbers, of those stored under any of these keys."""
        pages: dict[int, bytes] = {}
        with self._warning_on_failure():
            for key in map(_with_rules, cache_keys) if self.file.exists() else ():
                with self._connected() as database:
                    used = "UPDATE documents SET used = ? WHERE sha256 = ? AND recipe = ?"
                    rows = database.execute(
                        "SELECT number, data FROM pages JOIN documents ON document = id "
                        "WHERE sha256 = ? AND recipe = ? AND typeof(number) = 'integer' "
                        "AND typeof(data) = 'blob'",
                        (sha256, key),
                    ).fetchall()
                    pages |= {number: data for number, data in rows if _is_page(data, number)}
                    if rows:
                        database.execute(used, (time.time(), sha256, key))
        return pages

    def keep(self, sha256: str, cache_key: str, number: int, data: bytes) -> None:
        with self._warning_on_failure():
            self._insert(sha256, _with_rules(cache_key), number, data)
            if self._is_stuck:
                self._is_stuck = False
                self.close()  # so that the next connection waits its turn again

    def count_pages(self) -> int:
        with self._warning_on_failure():
            if self.file.exists():
                return self._connected().execute("SELECT count(*) FROM pages").fetchone()[0]
        return 0

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _insert(self, sha256: str, key: str, number: int, data: bytes) -> None:
        with self._connected() as database:
            database.execute(
                "INSERT INTO documents (sha256, recipe, used) VALUES (?, ?, ?) "
                "ON CONFLICT (sha256, recipe) DO UPDATE SET used = excluded.used",
                (sha256, key, time.time()),
            )
            database.execute(
                "REPLACE INTO pages SELECT id, ?, ? FROM documents WHERE sha256 = ? AND recipe = ?",
                (number, data, sha256, key),
            )
            oldest = "DELETE FROM documents WHERE id = (SELECT id FROM documents ORDER BY used LIMIT 1)"
            while _bytes_in_use(database) > self._most_bytes and database.execute(oldest).rowcount:
                pass

    def _connected(self) -> sqlite3.Connection:
        if self._connection is None:
            self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.file.exists():
                self.file.touch(mode=0o600)
            seconds = 0 if self._is_stuck else _LOCK_SECONDS
            self._connection = sqlite3.connect(self.file, timeout=seconds, check_same_thread=False)
            (version,) = self._connection.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise sqlite3.DatabaseError("a later release of ocr made it")
            if not version:
                self._connection.executescript(_SCHEMA)
            self._connection.execute("PRAGMA foreign_keys = ON")
        return self._connection

    @contextmanager
    def _warning_on_failure(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            self.close()  # the next page tries afresh: there may be room by then
            is_locked = getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")
            self._is_stuck |= is_locked
            if not self._has_warned:
                remedy = "End the program that holds it" if is_locked else "Make room, run `ocr cache clear`"
                self._warn(
                    f"The page store {self.file} cannot be used ({first_line(error)}), so a rerun may read "
                    f"pages again. {remedy}, or give another --cache-dir."
                )
            self._has_warned = True


def _with_rules(cache_key: str) -> str:
    """Return the value of the `recipe` column. It has the rules' version, so older readings are not found."""
    return f"{cache_key} rules {RULES_VERSION}"


def _is_page(data: bytes, number: int) -> bool:
    """Return whether a row holds a valid record of the page with this number."""
    try:
        return unpack_page(data).page.number == number
    except (zlib.error, ValidationError):
        return False


def _bytes_in_use(database: sqlite3.Connection) -> int:
    sizes = "pragma_page_count, pragma_freelist_count, pragma_page_size"
    return database.execute(f"SELECT (page_count - freelist_count) * page_size FROM {sizes}").fetchone()[0]

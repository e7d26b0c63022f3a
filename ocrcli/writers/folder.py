"""An output folder. It gives each input a name, knows what is finished, and replaces only our own files."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from filelock import FileLock, Timeout

from ocrcli.errors import OutputError, UsageError, first_line
from ocrcli.options import Format, Options
from ocrcli.results import Result
from ocrcli.sources.identity import Identity, digest_of
from ocrcli.writers.destinations import SUFFIXES
from ocrcli.writers.ledger import Entry, Ledger, Written, fingerprint, located
from ocrcli.writers.naming import Holder, Name, Names
from ocrcli.writers.staging import Staging

STATE = ".ocr"


@dataclass(frozen=True)
class Place:
    """Where one input's results go, and what the ledger says of them."""

    name: Name
    entry: Entry | None
    files: dict[Format, Path]


class OutputFolder:
    def __init__(self, folder: Path, paths: list[Path], root: Path | None, options: Options) -> None:
        """With a `root`, it mirrors the tree under that."""
        self._folder = folder
        self._options = options
        self._names = Names(paths, root)
        self._ledger = Ledger(folder / STATE / "documents")
        self._scratch = folder / STATE / "unfinished"

    def place(self, path: Path) -> Place:
        entries: dict[Name, Entry] = {}

        def holder(name: Name) -> Holder:
            if not (entry := self._ledger.read(name)):
                return None
            if entry.is_of(path):
                entries[name] = entry
                return "itself"
            return "another" if any(os.path.lexists(self._file(label)) for label in entry.files) else None

        name = self._names.choose(path, holder)
        formats = self._options.format or ("md",)
        files = {format: self._folder / name.folder / (name.stem + SUFFIXES[format]) for format in formats}
        return Place(name, entries.get(name), files)

    def finished(self, path: Path, place: Place, recipes: list[str]) -> Result | None:
        """The result of an earlier run, if this one would only repeat it. A file edited since is kept."""
        entry = place.entry
        if not entry or entry.recipe not in recipes or entry.pages != self._options.pages:
            return None
        states = {label: entry.files[label].compare(self._file(label)) for label in entry.latest}
        wanted = {self._label(file) for file in place.files.values()}
        sound = ("same",) if self._options.overwrite else ("same", "changed")
        if not (wanted <= states.keys() and all(state in sound for state in states.values())):
            return None
        if not entry.identity.renewed(path):
            return None
        return Result(path, written=[*place.files.values()], summary=entry.summary, skipped=True)

    def check(self, place: Place, file: Path) -> None:
        """Raises OutputError if `file` may not be written."""
        if not Path(os.path.realpath(file.parent)).is_relative_to(os.path.realpath(self._folder)):
            raise OutputError(f"Cannot write {file}: a link leads out of {self._folder}. Remove the link.")
        written = place.entry and place.entry.files.get(self._label(file))
        is_ours = written and written.compare(file) != "changed"
        if os.path.lexists(file) and not (is_ours or self._options.overwrite):
            how = "was changed after ocr wrote it" if written else "is there already, and not by ocr"
            raise OutputError(f"{file} {how}. Move it, or give --overwrite.")

    @contextmanager
    def writing(
        self, result: Result, identity: Identity, recipe: str | None
    ) -> Iterator[tuple[Place, Staging]]:
        """What is staged inside is checked, entered in the ledger, and only then given its name."""
        with self._lock("write"), Staging(self._scratch) as staging:
            for leftover in self._scratch.glob(".ocr-*.part"):  # of a run that was killed
                leftover.unlink()
            place = self.place(result.path)  # afresh: another run may have taken the name
            yield place, staging
            files = dict(place.entry.files) if place.entry else {}
            for file, temporary in staging.temporaries.items():
                self.check(place, file)
                before, status = files.get(self._label(file)), temporary.stat()
                files[self._label(file)] = Written(
                    sha256=digest_of(temporary),
                    size=status.st_size,
                    modified=status.st_mtime_ns,
                    replaced=digest_of(file)
                    if (before or self._options.overwrite) and file.is_file()
                    else None,
                )
            entry = Entry(
                source_path=fingerprint(located(result.path)),
                source_name=fingerprint(result.path.name),
                identity=identity,
                recipe=recipe,
                pages=self._options.pages,
                summary=result.summary,
                files=files,
                latest=[*map(self._label, staging.temporaries)],
            )
            self._ledger.write(place.name, entry, self._scratch)

    @contextmanager
    def for_one_batch(self) -> Iterator[None]:
        """A second batch would read the same pages at the same time. The lock dies with its process."""
        with ExitStack() as stack:
            try:
                stack.enter_context(self._lock("batch").acquire(blocking=False))
            except Timeout as error:
                raise UsageError(
                    f"Another batch is writing to {self._folder}. Wait for it, or give another --output."
                ) from error
            except OSError as error:
                raise OutputError(f"Cannot write in {self._folder}: {first_line(error)}.") from error
            yield

    def _lock(self, name: str) -> FileLock:
        with suppress(FileExistsError):
            (self._folder / STATE).mkdir(parents=True)
        return FileLock(self._folder / STATE / f"{name}.lock", thread_local=False)

    def _label(self, file: Path) -> str:
        """How the ledger names a file. Escaped, because a name need not be valid UTF-8."""
        return quote(os.fsencode(file.relative_to(self._folder).as_posix()))

    def _file(self, label: str) -> Path:
        return self._folder / os.fsdecode(unquote_to_bytes(label))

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
from ocrcli.sources.saved import is_saved_result
from ocrcli.writers.destinations import SUFFIXES
from ocrcli.writers.figures import is_saved_figure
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
        self._writing = options.model_dump(
            include={"pages", "page_markers", "chunk_size"}, exclude_defaults=True
        )
        self._names = Names(paths, root)
        self._ledger = Ledger(folder / STATE / "documents")
        self._scratch = folder / STATE / "unfinished"

    def place(self, path: Path) -> Place:
        entries: dict[Name, Entry] = {}

        def holder(name: Name) -> Holder:
            if not (entry := self._ledger.read(name)):
                return None
            if entry.is_of(path) or self._is_result_in(entry, path):
                entries[name] = entry
                return "itself"
            return "another" if any(os.path.lexists(self._file(label)) for label in entry.files) else None

        name = self._names.choose(path, holder)
        formats = self._options.format or ("md",)
        files = {format: self._folder / name.folder / (name.stem + SUFFIXES[format]) for format in formats}
        return Place(name, entries.get(name), files)

    def is_current(self, path: Path, place: Place, recipes: list[str], is_dry: bool) -> bool:
        """Whether the ledger's files are of this content, read and written as this run would."""
        entry = place.entry
        if not entry or entry.recipe not in recipes or entry.writing != self._writing:
            return False
        if not (identity := entry.identity.renewed(path)):
            return False
        # So that it is not hashed again, and is known at its new place if it changes there.
        renewed = entry.model_copy(update={"identity": identity, "source_path": fingerprint(located(path))})
        if renewed != entry and not is_dry:
            with suppress(OSError), self._lock("write"):
                self._ledger.write(place.name, renewed, self._scratch)
        return True

    def lacking(self, place: Place) -> list[Path]:
        """Of a current document: the files and figures that are to be written. An edited one is kept."""
        assert place.entry
        latest = {self._file(label): place.entry.files[label] for label in place.entry.latest}
        sound = ("same",) if self._options.overwrite else ("same", "changed")
        return [
            file
            for file in (*place.files.values(), *filter(is_saved_figure, latest))
            if not (file in latest and file.is_file() and latest[file].compare(file) in sound)
        ]

    def check(self, place: Place, file: Path) -> None:
        """Raises OutputError if `file` may not be written."""
        if not self._is_inside(file):
            raise OutputError(f"Cannot write {file}: a link leads out of {self._folder}. Remove the link.")
        if file.is_dir() and not file.is_symlink():
            raise OutputError(f"Cannot write {file}: it is a folder. Move it, or give another --output.")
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
        with self._lock("write"):
            for leftover in self._scratch.glob(".ocr-*.part"):  # of a run that was killed
                leftover.unlink()
            place, summary = self.place(result.path), result.summary  # afresh: a name may have been taken
            before = place.entry
            with Staging(self._scratch) as staging:
                yield place, staging
                entry = Entry(
                    source_path=fingerprint(located(result.path)),
                    source_name=fingerprint(result.path.name),
                    identity=identity,
                    recipe=recipe if result.summary == summary else None,  # or its figures were lost
                    writing=self._writing,
                    summary=result.summary,
                    files=dict(before.files) if before else {},
                    latest=[*map(self._label, staging.temporaries)],
                )
                if before and before.is_same_reading(entry):
                    entry.latest = [*dict.fromkeys(before.latest + entry.latest)]
                    for file in {*map(self._file, before.latest)} & staging.temporaries.keys():
                        if self._is_edited(place, file) and not self._options.overwrite:
                            staging.drop(file)
                for file, temporary in staging.temporaries.items():
                    entry.files[self._label(file)] = self._written(place, file, temporary)
                if before and self._is_result_in(before, result.path):
                    entry = before.model_copy(update={"files": entry.files})
                self._ledger.write(place.name, entry, self._scratch)
            self._remove_old_figures(entry)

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

    def _is_result_in(self, entry: Entry, path: Path) -> bool:
        """What is made from a saved result in this folder goes beside it, as that document's files."""
        return is_saved_result(path) and located(path) in (
            located(self._file(label)) for label in entry.files
        )

    def _is_inside(self, file: Path) -> bool:
        return Path(located(file)).is_relative_to(os.path.realpath(self._folder))

    def _is_edited(self, place: Place, file: Path) -> bool:
        written = place.entry and place.entry.files.get(self._label(file))
        return bool(written and file.is_file() and written.compare(file) == "changed")

    def _written(self, place: Place, file: Path, temporary: Path) -> Written:
        self.check(place, file)
        is_ours = place.entry and self._label(file) in place.entry.files and not self._is_edited(place, file)
        replaced = digest_of(file) if is_ours and file.is_file() else None
        status = temporary.stat()
        return Written(
            sha256=digest_of(temporary), size=status.st_size, modified=status.st_mtime_ns, replaced=replaced
        )

    def _remove_old_figures(self, entry: Entry) -> None:
        """Unless a file from an earlier reading is left, which may link to them."""
        old = {self._file(label): entry.files[label] for label in entry.files.keys() - set(entry.latest)}
        if entry.recipe and all(is_saved_figure(file) or not file.exists() for file in old):
            for file, written in old.items():
                if self._is_inside(file) and written.compare(file) == "same":
                    file.unlink()

    def _label(self, file: Path) -> str:
        """How the ledger names a file. Escaped, because a name need not be valid UTF-8."""
        return quote(os.fsencode(file.relative_to(self._folder).as_posix()))

    def _file(self, label: str) -> Path:
        return self._folder / os.fsdecode(unquote_to_bytes(label))

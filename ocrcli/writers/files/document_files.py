"""One input's files in an output folder: which are finished, which may be replaced, and their entry."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from ocrcli.core.errors import OutputError
from ocrcli.core.options import Options
from ocrcli.core.page_range import Ranges, covers
from ocrcli.pipeline.rules_version import RULES_VERSION
from ocrcli.sources.identity import Identity, sha256_of
from ocrcli.sources.saved import is_saved_result
from ocrcli.writers.figures import is_saved_figure
from ocrcli.writers.files.destinations import Destination, files_of
from ocrcli.writers.files.manifest import (
    RECORDS_FOLDER,
    Contents,
    DocumentEntry,
    FileRecord,
    check_replaceable,
    stale_warnings,
)
from ocrcli.writers.files.naming import (
    TABLE_INDEX,
    TABLES_SUFFIX,
    Name,
    Owner,
    file_label,
    fingerprint,
    is_table_file,
    real_location,
)
from ocrcli.writers.files.permissions import restrictions_of
from ocrcli.writers.files.recorded_files import RecordedFiles
from ocrcli.writers.files.results import FileResult
from ocrcli.writers.files.reviews import Review, sparing
from ocrcli.writers.files.staging import Staging
from ocrcli.writers.formats import SUFFIXES

_WRITING_OPTIONS = {"pages", "page_markers", "chunk_size"}  # these change the files and not the reading


class DocumentFiles:
    """The files that `source` has, or would have, under one name."""

    def __init__(
        self, source: Path, folder: Path, name: Name, options: Options, review: Review | None
    ) -> None:
        """`review` is the reviewed result that the text is taken from, if that is known yet."""
        self._source = source
        self._folder = folder
        self._overwrite = options.overwrite
        self._writing = options.model_dump(include=_WRITING_OPTIONS, exclude_defaults=True)
        self.destination: Destination = {
            format: folder / name.folder / (name.stem + SUFFIXES[format])
            for format in options.format or ("md",)
        }
        if "csv" in self.destination:
            self.destination["csv"] = folder / name.folder / (name.stem + TABLES_SUFFIX) / TABLE_INDEX
        self.json = folder / name.folder / (name.stem + SUFFIXES["json"])
        self.scratch = folder / RECORDS_FOLDER / "unfinished"
        self._entry_file = folder / RECORDS_FOLDER / "documents" / fingerprint(name.key)
        self._set_entry(DocumentEntry.load(self._entry_file))
        # If the source is one of these files, a JSON result, what is made from it goes beside it.
        candidates = self.records if is_saved_result(source) else ()
        self.saved = next((file for file in candidates if real_location(file) == real_location(source)), None)
        # So it does if the source was saved from this document's review page, wherever it was put.
        if review and review.is_input and self._entry and self._entry.identity.sha256 == review.source.sha256:
            self.saved = self.saved or source
        self.owner: Owner = "itself"
        if not (self._entry and (self.saved or self._entry.has_source(source))):
            self.owner = "another" if any(map(os.path.lexists, self.records)) else None
            self._set_entry(None)
        self.records.infer_corrections()
        self._saved_record = self.records.get(self.saved) if self.saved else None
        self.is_corrected = bool(self._saved_record and self._saved_record.holds_edits(source))
        self.review: Review | None = None
        self._surplus: set[Path] = set()  # files of tables that the document no longer has

    def own_review(self, pages: str | None) -> Review | None:
        """Return the JSON result under this name, if it was reviewed and can stand for the source."""
        record = self.records.get(self.json)
        if record and not record.review and record.compare(self.json) == "same":
            return None  # without parsing it, so that a batch passes a finished file quickly
        review = Review.load(self.json)
        return review if review and review.can_stand_for(self._source, pages) else None

    def take_text_from(self, review: Review) -> None:
        self.review, self.is_corrected = review, True
        self.destination = sparing(review, self.destination)

    def fuller_result(self, wanted: Ranges) -> Path | None:
        """Return a file that would be replaced, and that holds a page which is not among those wanted."""
        for file in files_of(self.destination):
            record = self.records.get(file)
            if record and record.pages and file.is_file() and not covers(wanted, record.pages):
                return file
        return None

    def is_current(
        self, cache_keys: list[str], lock: Callable[[], AbstractContextManager[object]] | None
    ) -> bool:
        """Return whether the latest files are of the source's content, made as this run would make them.

        Given the folder's `lock`, it also records a source that was moved or touched, to be known next time.
        """
        entry = self._entry
        if not entry or entry.recipe not in cache_keys or entry.writing != self._writing:
            return False
        if not (identity := entry.identity.renewed(self._source)):
            return False
        place = fingerprint(real_location(self._source))
        if lock and (identity, place) != (entry.identity, entry.source_path):
            entry.identity, entry.source_path = identity, place
            with suppress(OSError), lock():
                entry.save(self._entry_file, restrictions_of(self._source), self.scratch)
        return True

    def unfinished(self) -> list[Path]:
        """Return the files and figures of a current document that have yet to be written."""
        wanted = (*self._results(), *filter(is_saved_figure, sorted(self.records.latest)))
        # Surplus tables are left only by a run that was killed before it could delete them.
        surplus = filter(self.records.is_ours, self._tables() - self.records.latest)
        return [*(file for file in wanted if not self.records.is_finished(file, self._overwrite)), *surplus]

    def skipped_result(self) -> FileResult:
        """Return the result of a finished document, as the run that finished it left it."""
        assert self._entry
        files = self._results()
        return FileResult(
            self._source,
            written=files,
            summary=self._entry.summary,
            skipped=True,
            older_rules=any(self.records[file].rules < RULES_VERSION for file in files),
            restrictions=restrictions_of(self._entry_file),  # which remembers that a password was needed
        )

    def check(self, file: Path) -> None:
        """Raise OutputError if `file` may not be written."""
        if not self.records.is_inside(file):
            raise OutputError(f"Cannot write {file}: a link leads out of {self._folder}. Remove the link.")
        check_replaceable(file, self.records.get(file), self._overwrite, self.is_corrected, self.review)

    def record(self, staging: Staging, result: FileResult, identity: Identity, cache_key: str | None) -> None:
        """Check the staged files, and save the entry that lists them."""
        assert result.document
        entry = DocumentEntry(
            source_path=fingerprint(real_location(self._source)),
            source_name=fingerprint(self._source.name),
            identity=identity,
            recipe=cache_key,
            writing=self._writing,
            summary=result.summary,
            latest=[],
        )
        surplus = self._tables() - staging.temporaries.keys()
        is_same_reading = self._entry and self._entry.is_same_reading(entry)
        index = self.destination.get("csv")
        kept = self.records.keep_earlier(staging, index, self._overwrite) if is_same_reading else set()
        latest = kept | staging.temporaries.keys()
        if self._entry and self.saved:
            # So that a batch takes what was made from corrections as finished, and passes it by.
            entry = self._entry
            is_rebuilt = self.review or (self.is_corrected and self.saved in self.records.latest)
            latest = self.records.latest | latest if is_rebuilt else self.records.latest
        if index in staging.temporaries:
            latest -= surplus
            self._surplus = surplus
        contents = Contents.of(result.document)
        new = {file: self._new_record(file, staged, contents) for file, staged in staging.temporaries.items()}
        in_hand = (self.saved, self.review and self.review.path, *files_of(self.destination))
        left = {file: record for file, record in self.records.items() if file not in in_hand}
        result.warnings += stale_warnings(left, contents, self.is_corrected)
        result.warnings += [
            f"{file} is no longer one of the document's tables. It stays, because it was edited."
            for file in sorted(self._surplus)
            if self.records[file].compare(file) == "changed"
        ]
        entry.files = {
            file_label(file, self._folder): record for file, record in (self.records | new).items()
        }
        entry.latest = sorted(file_label(file, self._folder) for file in latest)
        entry.save(self._entry_file, result.restrictions, self.scratch)
        self._set_entry(entry)

    def remove_old_parts(self) -> None:
        """Delete earlier readings' tables, and their figures unless a file is left that may link to them."""
        for file in filter(self.records.is_ours, self._surplus):
            file.unlink()
        if self._entry and self._entry.recipe:
            self.records.remove_old_figures()

    def _tables(self) -> set[Path]:
        """Return the CSV files of single tables that are on record, if this run writes that format."""
        return {file for file in self.records if "csv" in self.destination and is_table_file(file)}

    def _results(self) -> list[Path]:
        tables = sorted(self._tables() & self.records.latest, key=lambda file: (len(file.name), file.name))
        return files_of(self.destination) + tables

    def _set_entry(self, entry: DocumentEntry | None) -> None:
        self._entry = entry
        self.records = RecordedFiles(entry, self._folder)

    def _new_record(self, file: Path, staged: Path, contents: Contents) -> FileRecord:
        self.check(file)
        record = FileRecord.of(staged, contents, self.is_corrected, self.review)
        record.pages = contents.pages
        record.rules = self._saved_record.rules if self._saved_record else RULES_VERSION
        if file in self.records and file.is_file() and self.records[file].compare(file) != "changed":
            record.replaced = sha256_of(file)
        return record

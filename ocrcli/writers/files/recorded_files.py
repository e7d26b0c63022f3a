"""The files that a document's entry lists, by their paths, and what has become of each."""

import os
from pathlib import Path

from ocrcli.writers.figures import is_saved_figure
from ocrcli.writers.files.manifest import DocumentEntry, FileRecord
from ocrcli.writers.files.naming import is_table_file, labelled_file, real_location
from ocrcli.writers.files.permissions import Restrictions, restrictions_of
from ocrcli.writers.files.staging import Staging
from ocrcli.writers.formats import SUFFIXES

_REBUILT_SUFFIXES = {suffix for format, suffix in SUFFIXES.items() if format not in ("json", "pdf")}


class RecordedFiles(dict[Path, FileRecord]):
    def __init__(self, entry: DocumentEntry | None, folder: Path) -> None:
        labelled = entry.files if entry else {}
        super().__init__({labelled_file(label, folder): record for label, record in labelled.items()})
        self._folder = folder
        self.latest = {labelled_file(label, folder) for label in entry.latest} if entry else set()

    def infer_corrections(self) -> None:
        """Take a file whose origin was not recorded to be made from its JSON result, if that was edited."""
        for file, record in self.items():
            if record.corrected is None and file.suffix in _REBUILT_SUFFIXES:
                saved = file.with_suffix(SUFFIXES["json"])
                record.corrected = saved in self and self[saved].compare(saved) == "changed"

    def is_finished(self, file: Path, overwrite: bool) -> bool:
        if file not in self.latest or not file.is_file():
            return False
        return not overwrite if self[file].holds_edits(file) else self[file].compare(file) == "same"

    def is_ours(self, file: Path) -> bool:
        """Return whether a file on record is there, and as ocr wrote it."""
        return self.is_inside(file) and self[file].compare(file) in ("same", "earlier")

    def is_inside(self, file: Path) -> bool:
        return Path(real_location(file)).is_relative_to(os.path.realpath(self._folder))

    def restrictions(self) -> Restrictions:
        """Return all that keeps other users from any of these files."""
        return frozenset().union(*map(restrictions_of, filter(Path.is_file, self)))

    def keep_earlier(self, staging: Staging, table_index: Path | None, overwrite: bool) -> set[Path]:
        """Unstage the files that hold edits to this same reading, and return all earlier files that stay."""
        for file in staging.temporaries.keys() & self.latest:
            if file.is_file() and self[file].holds_edits(file) and not overwrite:
                staging.drop(file)
        if table_index not in staging.temporaries:  # the index that stays does not list these
            for file in [*filter(is_table_file, staging.temporaries.keys() - self.latest)]:
                staging.drop(file)
        kept = self.latest - staging.temporaries.keys()
        # Newer rules may find fewer figures. The others stay only for a file that may link to them.
        return set() if all(map(is_saved_figure, kept)) else kept

    def remove_old_figures(self) -> None:
        """Delete the figures of earlier readings, unless a file is left that may link to them."""
        old = self.keys() - self.latest
        if all(is_saved_figure(file) or not file.exists() for file in old):
            for file in filter(self.is_ours, old):
                file.unlink()

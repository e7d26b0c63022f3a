"""The entries in the hidden `.ocr` folder, which say which files ocr wrote and which it may replace.

Each is a small file and not a row of a database, because the folder may be on storage that many machines
share. Fields are only ever added.
"""

import hashlib
import os
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError, model_validator

from ocrcli.core.document import DocumentRecord
from ocrcli.core.errors import OutputError
from ocrcli.core.page_range import ALL_PAGES, Ranges, merge_ranges, parse_ranges, ranges_of
from ocrcli.sources.identity import Identity, sha256_of
from ocrcli.writers.files.naming import fingerprint, is_table_file, real_location
from ocrcli.writers.files.permissions import Restrictions
from ocrcli.writers.files.results import Summary
from ocrcli.writers.files.reviews import Review
from ocrcli.writers.files.staging import Staging
from ocrcli.writers.formats import SUFFIXES

RECORDS_FOLDER = ".ocr"


class Contents(BaseModel):
    """What a file says, whatever its format."""

    source: str  # the hash of the document that was read
    pages: Ranges = []
    text: str = ""  # a hash

    @classmethod
    def of(cls, document: DocumentRecord) -> "Contents":
        text = "\n".join(block.content for page in document.pages for block in page.blocks)
        return cls(
            source=document.source.sha256,
            pages=ranges_of(page.number for page in document.pages),
            text=hashlib.sha256(text.encode(errors="replace")).hexdigest(),
        )


class FileRecord(BaseModel):
    """A file as ocr wrote it. Fields are only ever added, and a default is what an older record means."""

    sha256: str
    size: int
    modified: int
    replaced: str | None = None  # the hash of the file of ours that stays if the run dies before the rename
    rules: int = 1  # the version of the reading rules that its text came from
    pages: Ranges | None = None  # those that it holds, if recorded
    corrected: bool | None = None  # whether it was made from a corrected JSON result, if recorded
    contents: Contents | None = None  # if recorded
    review: str | None = None  # the hash of the reviewed result that it was made from

    @classmethod
    def of(cls, file: Path, contents: Contents, corrected: bool, review: Review | None) -> "FileRecord":
        status = file.stat()
        return cls(
            sha256=sha256_of(file),
            size=status.st_size,
            modified=status.st_mtime_ns,
            corrected=corrected,
            contents=contents,
            review=review.sha256 if review else None,
        )

    def is_stale(self, new: Contents, is_corrected: bool) -> bool:
        """Return whether a new result is of a changed source, or has other text for the same pages."""
        if not (old := self.contents):
            return False
        is_better = self.corrected and not is_corrected
        return old.source != new.source or (old.pages == new.pages and old.text != new.text and not is_better)

    def compare(self, file: Path) -> Literal["same", "missing", "earlier", "changed"]:
        """Return the file's state. An empty one is "missing", and the one that this replaced "earlier"."""
        if not file.is_file() or file.is_symlink():
            return "changed" if os.path.lexists(file) else "missing"
        status = file.stat()
        if (status.st_size, status.st_mtime_ns) == (self.size, self.modified):
            return "same"
        digest = sha256_of(file)
        if digest == self.sha256:
            return "same"
        return "earlier" if digest == self.replaced else "changed" if status.st_size else "missing"

    def holds_edits(self, file: Path) -> bool:
        """Return whether the file has someone's work in it, typed there or in the JSON that it came from."""
        state = self.compare(file)
        return state == "changed" or (state != "missing" and bool(self.corrected))


def check_replaceable(
    file: Path, record: FileRecord | None, overwrite: bool, with_corrections: bool, review: Review | None
) -> None:
    """Raise OutputError if writing `file` would lose something that ocr cannot make again.

    `record` is None if ocr did not write it. `with_corrections` says that the new text is corrected too,
    and `review` is the reviewed result that it comes from, if any.
    """
    if file.is_dir() and not file.is_symlink():
        raise OutputError(f"Cannot write {file}: it is a folder. Move it, or give another --output.")
    if not os.path.lexists(file):
        return
    state, made_from = (record.compare(file), record.review) if record else ("changed", None)
    is_reviewed = state != "missing" and (made_from or (state == "changed" and Review.load(file)))
    if is_reviewed and not (review and review.may_replace(file, made_from)):  # even with `overwrite`
        raise OutputError(
            f"{file} holds corrections from the review page, which this run lacks. "
            "Run ocr on their JSON file. To read the document again, move this file or give another --output."
        )
    if overwrite:
        return
    if not record:
        reason = "is there already, and not by ocr"
    elif state == "changed":
        reason = "was changed after ocr wrote it"
    elif record.holds_edits(file) and not with_corrections:
        reason = "may hold corrections from a JSON result, which this run lacks"
    else:
        return
    raise OutputError(f"{file} {reason}. Move it, or give --overwrite.")


def stale_warnings(left: dict[Path, FileRecord], new: Contents, is_corrected: bool) -> list[str]:
    """Return a warning for each format whose file a run has left as it was, and that is now out of date."""
    return [
        f"{file} is from an earlier run, and is now out of date. Add -f {format} to write it again."
        for file, record in left.items()
        for format, suffix in SUFFIXES.items()
        if file.suffix == suffix and not is_table_file(file)
        if record.is_stale(new, is_corrected) and file.exists()
    ]


class Entry(BaseModel):
    """Some files that ocr wrote."""

    format_version: Literal[1] = 1
    files: dict[str, FileRecord] = {}  # by their labels

    @classmethod
    def load(cls, file: Path) -> Self | None:
        try:
            return cls.model_validate_json(file.read_bytes())
        except (OSError, ValidationError):
            return None  # its files then count as someone else's, and are safe

    def save(self, file: Path, restrictions: Restrictions, scratch: Path | None = None) -> None:
        """Write it through to the disk, so that no file of ours can outlast a power cut without it."""
        with Staging(restrictions, scratch) as staging:
            staging.write(file, self.model_dump_json().encode())
        with suppress(OSError):  # not every system can open or sync a folder
            folder = os.open(file.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)


class DocumentEntry(Entry):
    """One document's files in an output folder, and how they were made."""

    source_path: str  # hashed, as the name is: the folder may be handed on, and they are private
    source_name: str
    identity: Identity
    recipe: str | None  # the reading's cache key, or None if a page is to be tried again
    writing: dict[str, str | int | bool]  # the options that change the files and not the reading
    summary: Summary
    latest: list[str]  # the files that hold this reading; the rest are from earlier ones

    @model_validator(mode="after")
    def _infer_unrecorded(self) -> Self:
        """Take a file whose source and pages were not recorded to have the latest reading's, or all pages."""
        for label, record in self.files.items():
            record.contents = record.contents or Contents(source=self.identity.sha256)
            if record.pages is None:
                asked = merge_ranges(parse_ranges(str(self.writing.get("pages", "1-"))))
                numbers = (number for first, last in asked for number in range(first, last + 1))
                read = islice(numbers, self.summary.pages)
                record.pages = ranges_of(read) if label in self.latest else ALL_PAGES
        return self

    def is_same_reading(self, other: "DocumentEntry") -> bool:
        own, others = ((entry.identity.sha256, entry.recipe, entry.writing) for entry in (self, other))
        return self.recipe is not None and own == others

    def has_source(self, path: Path) -> bool:
        """Return whether `path` is the source: in the same place, or moved with its name and content."""
        if self.source_path == fingerprint(real_location(path)):
            return True
        with suppress(OSError):
            return self.source_name == fingerprint(path.name) and self.identity.renewed(path) is not None
        return False

"""The outcome of converting one file, as the report, the manifest and the Python interface give it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ocrcli.core.document import DocumentRecord
from ocrcli.core.errors import OcrError
from ocrcli.writers.files.permissions import Restrictions
from ocrcli.writers.files.reviews import Review


class Summary(BaseModel):
    """A document in brief. An output folder keeps it, so fields are only ever added."""

    pages: int = 0
    blank_pages: int = 0
    suspect_pages: list[int] = []
    failed_pages: list[int] = []
    reasons: dict[int, str] = {}  # for each of those pages, its first warning
    seconds: float = 0.0

    @classmethod
    def of(cls, document: DocumentRecord) -> "Summary":
        pages = document.pages
        return cls(
            pages=len(pages),
            blank_pages=sum(page.status == "blank" for page in pages),
            suspect_pages=[page.number for page in pages if page.status == "suspect"],
            failed_pages=[page.number for page in pages if page.status == "failed"],
            reasons={page.number: _in_brief(page.warnings) for page in pages if page.warnings},
            seconds=document.stats.seconds,
        )


def _in_brief(warnings: list[str]) -> str:
    return warnings[0] + (f" (and {len(warnings) - 1} more)" if len(warnings) > 1 else "")


@dataclass
class FileResult:
    path: Path
    document: DocumentRecord | None = None  # None if the file could not be opened, or was skipped
    error: OcrError | None = None  # why it could not be opened, or could not be written
    written: list[Path] = field(default_factory=list)
    summary: Summary = field(default_factory=Summary)
    skipped: bool = False  # an earlier batch finished it, and wrote those files
    reused_pages: int = 0  # taken from the page store
    older_rules: bool = False  # it was skipped, and an earlier version of the reading rules made those files
    fuller_result: Path | None = None  # one with more pages, which was kept by giving this one its own name
    review: Review | None = None  # the reviewed JSON result that its text is taken from
    warnings: list[str] = field(default_factory=list)  # about the files: one is stale, or has no table
    restrictions: Restrictions = frozenset()  # what keeps others from the source, and so from its results

    @property
    def status(self) -> Literal["ok", "suspect", "failed"]:
        if self.error or self.summary.failed_pages:
            return "failed"
        return "suspect" if self.summary.suspect_pages else "ok"

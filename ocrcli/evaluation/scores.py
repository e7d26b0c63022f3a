"""A document's score, and the totals of many."""

from collections.abc import Sequence

from pydantic import BaseModel

from ocrcli.document import Document, storable_name
from ocrcli.evaluation.discovery import Case
from ocrcli.evaluation.error_rates import Errors, TextScore, score_text
from ocrcli.evaluation.judging import Verdict, score_checks


class FileScore(BaseModel):
    path: str
    error: str | None = None  # why it could not be read
    pages: int = 0  # that were read
    suspect_pages: int = 0
    failed_pages: int = 0
    transcript: str | None = None  # the file's name
    text: TextScore | None = None
    checks: list[Verdict] = []


class Passes(BaseModel):
    passed: int
    total: int

    @classmethod
    def of(cls, verdicts: Sequence[Verdict]) -> "Passes":
        return cls(passed=sum(verdict.passed for verdict in verdicts), total=len(verdicts))


class Totals(BaseModel):
    files: int
    unreadable_files: int
    pages: int
    suspect_pages: int
    failed_pages: int
    text: TextScore | None
    checks: Passes
    checks_by_type: dict[str, Passes]


def score_document(document: Document | None, case: Case) -> FileScore:
    """None stands for a document that could not be read."""
    statuses = [page.status for page in document.pages] if document else []
    transcript = case.transcript
    return FileScore(
        path=storable_name(case.path.as_posix()),
        error=None if document else "It could not be read.",
        pages=len(statuses),
        suspect_pages=statuses.count("suspect"),
        failed_pages=statuses.count("failed"),
        transcript=storable_name(transcript.path.name) if transcript and transcript.path else None,
        text=score_text(document, transcript) if transcript else None,
        checks=score_checks(document, case.checks),
    )


def total(scores: Sequence[FileScore]) -> Totals:
    """Every character, word and check weighs the same, whichever file it is in."""
    texts = [score.text for score in scores if score.text]
    text = TextScore(characters=_sum([t.characters for t in texts]), words=_sum([t.words for t in texts]))
    verdicts = [verdict for score in scores for verdict in score.checks]
    return Totals(
        files=len(scores),
        unreadable_files=sum(score.error is not None for score in scores),
        pages=sum(score.pages for score in scores),
        suspect_pages=sum(score.suspect_pages for score in scores),
        failed_pages=sum(score.failed_pages for score in scores),
        text=text if texts else None,
        checks=Passes.of(verdicts),
        checks_by_type={
            name: Passes.of([verdict for verdict in verdicts if verdict.type == name])
            for name in sorted({verdict.type for verdict in verdicts})
        },
    )


def _sum(errors: list[Errors]) -> Errors:
    return Errors(edits=sum(each.edits for each in errors), length=sum(each.length for each in errors))

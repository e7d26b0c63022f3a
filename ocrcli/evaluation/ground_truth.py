"""Finds and reads the ground truth under a folder: transcripts, and checks in olmOCR-bench's JSONL form."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field, NonNegativeInt, PositiveInt, ValidationError

from ocrcli.batch.discovery import find_documents
from ocrcli.core.errors import InputError

# YAML front matter must open with a key, because a page may also begin with a rule.
_FRONT_MATTER = re.compile(
    r"\A\s*---[ \t]*\n(?:[ \t]*(?:#.*)?\n)*[\w\"' -]+:(?=\s)(?s:.*?)^(?:---|\.\.\.)[ \t]*$", re.MULTILINE
)
_TEXT_SUFFIXES = (".md", ".markdown", ".txt")


@dataclass(frozen=True)
class Transcript:
    """The true text of a whole document."""

    text: str
    markdown: bool = False
    path: Path | None = None


def read_transcript(path: Path) -> Transcript:
    return Transcript(_FRONT_MATTER.sub("", _read_utf8(path)), path.suffix.lower() != ".txt", path)


def _read_utf8(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {InputError.from_os_error(error)}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path} line {line}: This is not UTF-8. Save the file as UTF-8.") from error
    if "\0" in text:
        raise InputError(f"{path}: It holds NUL bytes, so it is not UTF-8 text. Save the file as UTF-8.")
    return text


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("It should not be empty")
    return text


def _backslashes_are_doubled(latex: str) -> str:
    # With one backslash, JSON takes the start of \frac or \beta for a control character.
    if "\f" in latex or "\b" in latex:
        raise ValueError("Write each backslash twice")
    return latex


Phrase = Annotated[str, AfterValidator(_not_blank)]


class Check(BaseModel, extra="allow"):
    """The fields that every check has. A check of an unknown type has only these."""

    pdf: Phrase
    page: PositiveInt
    id: str = Field(coerce_numbers_to_str=True)
    type: Phrase
    max_diffs: NonNegativeInt = 0
    # The benchmark's record of where a check came from. Neither changes the score.
    checked: Any = None
    url: Any = None


class TextCheck(Check):
    text: Phrase
    case_sensitive: bool = True
    first_n: NonNegativeInt = 0
    last_n: NonNegativeInt = 0


class OrderCheck(Check):
    before: Phrase
    after: Phrase


class TableCheck(Check):
    cell: Phrase
    up: str = ""
    down: str = ""
    left: str = ""
    right: str = ""
    top_heading: str = ""
    left_heading: str = ""


class MathCheck(Check):
    math: Annotated[Phrase, AfterValidator(_backslashes_are_doubled)]


class BaselineCheck(Check):
    max_length: NonNegativeInt | None = None
    max_repeats: PositiveInt = 30
    check_disallowed_characters: bool = True
    max_length_skips_image_alt_tags: bool = True  # figure links are never counted


_CHECK_TYPES: dict[str, type[Check]] = {
    "present": TextCheck,
    "absent": TextCheck,
    "order": OrderCheck,
    "table": TableCheck,
    "math": MathCheck,
    "baseline": BaselineCheck,
}


def read_checks(path: Path) -> list[Check]:
    """Return the checks in a JSONL file. Raise InputError, naming the line, if one is malformed."""
    checks = []
    # Not splitlines, which also breaks at characters that a JSON string may hold.
    for number, line in enumerate(_read_utf8(path).split("\n"), start=1):
        if line.strip():
            try:
                checks.append(_parse_check(line, fallback_id=f"{path.name}:{number}"))
            except InputError as error:
                raise InputError(f"{path} line {number}: {error}") from error
    return checks


def _parse_check(line: str, fallback_id: str) -> Check:
    remedy = "Write each check as a JSON object on one line."
    try:
        fields = json.loads(line)
    except json.JSONDecodeError as error:
        raise InputError(f"Bad JSON at column {error.colno} ({error.msg}). {remedy}") from error
    if not isinstance(fields, dict):
        raise InputError(f"This is not a check. {remedy}")
    given = {name: value for name, value in fields.items() if value is not None}
    try:
        return _CHECK_TYPES.get(str(given.get("type")), Check).model_validate({"id": fallback_id} | given)
    except ValidationError as error:
        problem = error.errors()[0]
        name = ".".join(map(str, problem["loc"]))
        if problem["type"] == "missing":
            raise InputError(f'The check has no "{name}". Add it.') from error
        advice = problem["msg"].removeprefix("Value error, ").replace("Input should", "It should")
        raise InputError(f'Bad "{name}" {problem["input"]!r}. {advice}.') from error


@dataclass
class Case:
    """A document and its ground truth."""

    path: Path
    transcript: Transcript | None = None
    checks: list[Check] = field(default_factory=list)

    @property
    def pages(self) -> str:
        """The pages that must be read, as `--pages` would name them."""
        return "1-" if self.transcript else ",".join(map(str, sorted({check.page for check in self.checks})))


@dataclass
class Truth:
    folder: Path
    cases: list[Case]
    skipped: list[Path]  # documents that have no ground truth
    warnings: list[str]


def find_truth(folder: Path) -> Truth:
    """Pair the documents with their ground truth. It is all read now, so a bad file fails before any OCR."""
    if folder.is_file():
        raise InputError(f"{folder}: This is a file. Give the folder that holds it.")
    documents = find_documents(folder, skip=None).documents
    files = _visible_files(folder)
    cases: dict[Path, Case] = {}
    warnings: list[str] = []

    for document, (best, *others) in _transcripts_beside(documents, files):
        transcript = read_transcript(best)
        cases[document] = Case(document, transcript)
        if not transcript.text.strip():
            warnings.append(f"{best} holds no text, so {document.name} is taken to be blank")
        warnings += [f"{document} is scored against {best.name}, not {other.name}" for other in others]
    for file in files:
        if file.suffix.lower() == ".jsonl":
            checks = read_checks(file)
            warnings += [f"{file}: {warning}" for warning in _check_warnings(checks)]
            for check in checks:
                document = _document_of(check, file.parent)
                cases.setdefault(document, Case(document)).checks.append(check)
    if not cases:
        raise InputError(
            f"{folder}: No ground truth here. Put a.md or a.txt beside a.pdf, or add a .jsonl file of checks."
        )
    skipped = [document for document in documents if document not in cases]
    return Truth(folder, [cases[path] for path in sorted(cases)], skipped, warnings)


def _visible_files(folder: Path) -> list[Path]:
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(found)


def _transcripts_beside(documents: list[Path], files: list[Path]) -> Iterator[tuple[Path, list[Path]]]:
    """Yield each document that has transcripts, and their paths, the most specific name first."""
    by_name = defaultdict(list)
    for file in files:
        by_name[file.parent, file.name.casefold()].append(file)
    stems = {(document.parent, document.stem) for document in documents}
    for document in documents:
        found = [
            file
            for stem in (document.name, f"{document.stem}.gold", f"{document.stem}.gt", document.stem)
            for suffix in _TEXT_SUFFIXES
            for file in by_name[document.parent, (stem + suffix).casefold()]
            # A.txt may serve a.pdf, unless there is also an A.pdf.
            if file.stem == stem or (file.parent, file.stem) not in stems
        ]
        if found:
            yield document, found


def _document_of(check: Check, beside: Path) -> Path:
    """Return the document that a check names, which is under pdfs/ or beside the file of checks."""
    name = check.pdf.replace("\\", "/")
    places = [beside / "pdfs" / name, beside / name]
    likeliest = places[0] if (beside / "pdfs").is_dir() else places[1]
    return next((place for place in places if place.exists()), likeliest)


def _check_warnings(checks: list[Check]) -> Iterator[str]:
    if not checks:
        yield "it holds no checks"
    for name in sorted({check.type for check in checks} - _CHECK_TYPES.keys()):
        yield f"checks of the unknown type {name!r} count as failed"
    unused = {name for check in checks if check.type in _CHECK_TYPES for name in check.model_extra or ()}
    for name in sorted(unused):
        yield f"the field {name!r} is not used"

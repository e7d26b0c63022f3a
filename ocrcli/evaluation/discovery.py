"""Pairs the documents under a folder with their ground truth."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ocrcli.batch.discovery import find_documents
from ocrcli.errors import InputError
from ocrcli.evaluation.check_files import CHECK_TYPES, Check, read_checks
from ocrcli.evaluation.transcripts import Transcript, read_transcript

_TEXT_SUFFIXES = (".md", ".markdown", ".txt")


@dataclass
class Case:
    """A document, and what is known to be true of it."""

    path: Path
    transcript: Transcript | None = None
    checks: list[Check] = field(default_factory=list)

    @property
    def pages(self) -> str:
        """Those that must be read, as `--pages` would name them."""
        return "1-" if self.transcript else ",".join(map(str, sorted({check.page for check in self.checks})))


@dataclass
class Truth:
    folder: Path
    cases: list[Case]
    skipped: list[Path]  # documents that have no ground truth
    warnings: list[str]


def find_truth(folder: Path) -> Truth:
    """Reads every truth file now, so that a bad one is refused before a model is loaded."""
    if folder.is_file():
        raise InputError(f"{folder}: This is a file. Give the folder that holds it.")
    try:
        documents = find_documents(folder, skip=None).documents
    except InputError as error:
        raise InputError(str(error).replace("`ocr batch`", "`ocr eval`")) from error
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
            warnings += [f"{file}: {doubt}" for doubt in _doubts(checks)]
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
    """Each document that has any, with the most particular name first."""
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
    name = check.pdf.replace("\\", "/")
    places = [beside / "pdfs" / name, beside / name]
    likeliest = places[0] if (beside / "pdfs").is_dir() else places[1]
    return next((place for place in places if place.exists()), likeliest)


def _doubts(checks: list[Check]) -> Iterator[str]:
    if not checks:
        yield "it holds no checks"
    for name in sorted({check.type for check in checks} - CHECK_TYPES.keys()):
        yield f"checks of the unknown type {name!r} count as failed"
    unused = {name for check in checks if check.type in CHECK_TYPES for name in check.model_extra or ()}
    for name in sorted(unused):
        yield f"the field {name!r} is not used"

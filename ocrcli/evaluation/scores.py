"""Reads the documents that have ground truth, scores each, and adds up the scores."""

from collections import defaultdict
from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel

from ocrcli.converter import Converter, Document
from ocrcli.core.document import storable_name
from ocrcli.core.errors import UsageError
from ocrcli.core.options import Options
from ocrcli.evaluation.checks import Verdict, score_checks
from ocrcli.evaluation.error_rates import Errors, TextScore, score_text
from ocrcli.evaluation.ground_truth import Case, Truth
from ocrcli.writers.files.destinations import output_folder
from ocrcli.writers.files.outputs import Outputs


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
    """Score a document on its transcript and its checks. A `document` of None could not be read."""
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
    """Add up the scores. Every character, word and check weighs the same, whichever file it is in."""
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


def evaluate(truth: Truth, converter: Converter, output: str | Path | None = None) -> Generator[FileScore]:
    """Read each document, and yield its score. With an `output` folder, also save the results there."""
    outputs = None if output is None else _plan_outputs(truth, converter.options, str(output))
    # One conversion takes one choice of pages. Files that share it are read together, to fill the batch.
    groups: dict[str, dict[Path, Case]] = defaultdict(dict)
    for case in truth.cases:
        groups[case.pages][case.path] = case

    with TemporaryDirectory() as scratch:
        # An output that OCR_OUTPUT or the config file names is meant for `ocr run`, and cannot be unset.
        diverted = {"output": f"{scratch}/", "format": "json"} if converter.options.output else {}
        for pages, cases in groups.items():
            with closing(converter.convert_many(cases, pages=pages, **diverted)) as results:
                for result in results:
                    score = score_document(result.document, cases[result.path])
                    if result.document is None:
                        score.error = storable_name(str(result.error))
                    elif outputs:
                        outputs.save(result)
                    yield score


def _plan_outputs(truth: Truth, options: Options, output: str) -> Outputs:
    """Return where to save the results. Refuse a place where they could replace or pass for the truth."""
    options = options.model_copy(update={"output": output, "format": ("md", "json")})
    if not output or output_folder(options) is None:
        raise UsageError(f"--output {output} is not a folder. Give a folder, ending in /.")
    paths = [case.path for case in truth.cases]
    # A check may name a document outside the folder, which has no place in the mirrored tree.
    root = truth.folder if all(_is_under(path, truth.folder) for path in paths) else None
    truth_folders = {path.parent.resolve() for path in (*paths, *truth.skipped)}
    if truth_folders & {Path(output, p.parent.relative_to(root) if root else "").resolve() for p in paths}:
        raise UsageError(f"--output {output} would mix results with the ground truth. Give another folder.")
    outputs = Outputs(paths, root, options)
    for path in paths:
        outputs.plan(path, [])
    return outputs


def _is_under(path: Path, folder: Path) -> bool:
    return path.is_relative_to(folder) and ".." not in path.relative_to(folder).parts

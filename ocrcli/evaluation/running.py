"""Reads the documents that have ground truth, and scores each."""

from collections import defaultdict
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from ocrcli.converter import Converter
from ocrcli.document import storable_name
from ocrcli.evaluation.discovery import Case, Truth
from ocrcli.evaluation.keeping import plan_keeping
from ocrcli.evaluation.scores import FileScore, score_document


def evaluate(truth: Truth, converter: Converter, output: str | Path | None = None) -> Generator[FileScore]:
    """A score for each case, as it is ready. With an `output` folder, the readings are kept there."""
    outputs = None if output is None else plan_keeping(truth, converter.options, str(output))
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
                        score.error = storable_name(str(result.error).replace("--pages asks", "A check asks"))
                    elif outputs:
                        outputs.save(result)
                    yield score

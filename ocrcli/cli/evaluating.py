"""`ocr eval`."""

from contextlib import closing
from pathlib import Path
from typing import Any

from ocrcli.cli.flags import READING_FLAGS, flag, with_flags

_OWN_FLAGS = [
    flag("Output", str, "--output -o", "Keep the readings here, as JSON and Markdown.", "FOLDER"),
    flag("Output", bool, "--json", "Print the scores as JSON."),
]
# The ground truth chooses the pages.
with_eval_flags = with_flags(
    "overwrite", *(name for name in READING_FLAGS if name != "pages"), extra=_OWN_FLAGS
)


def evaluate_folder(folder: Path, output: str | None, json: bool | None, **flags: Any) -> int:
    # Imported here, because `ocr --help` imports this module for its flags.
    from ocrcli.cli.display import Display
    from ocrcli.cli.messages import failures_as_one_line, say
    from ocrcli.cli.scoreboard import print_scores
    from ocrcli.converter import Converter
    from ocrcli.evaluation import evaluate, find_truth, total
    from ocrcli.options import resolve_options

    class OneRun(Display):
        def began(self, files: int) -> None:
            super().began(len(truth.cases))  # each choice of pages is a conversion of its own

    with failures_as_one_line():
        options = resolve_options(**flags)
    scores = []
    with failures_as_one_line(options.verbose), OneRun(options.quiet, options.verbose) as display:
        truth = find_truth(folder)
        for warning in truth.warnings:
            display.warned(warning)
        with closing(evaluate(truth, Converter(observer=display, **flags), output)) as results:
            for score in results:
                scores.append(score)
                if score.error:
                    say(f"error: {score.error}", "red")
    if output and not options.quiet and any(score.error is None for score in scores):
        say(f"The readings are in {output}", "green")
    totals = total(scores)
    print_scores(sorted(scores, key=lambda score: score.path), totals, truth.skipped, bool(json))
    return (
        1
        if totals.unreadable_files or totals.failed_pages or (options.strict and totals.suspect_pages)
        else 0
    )

"""`ocr eval`."""

import inspect
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from ocrcli.cli.flags import Command, with_flags

_OWN_FLAGS = {
    "output": Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FOLDER",
            help="Keep the readings here, as JSON and Markdown.",
            rich_help_panel="Output",
        ),
    ],
    "as_json": Annotated[
        bool | None, typer.Option("--json", help="Print the scores as JSON.", rich_help_panel="Output")
    ],
}


def with_eval_flags(command: Command) -> Command:
    """The flags of `ocr run`, but with output flags of its own. The ground truth chooses the pages."""
    argument, *shared = inspect.signature(with_flags()(command)).parameters.values()
    parameters = [
        argument,
        *(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for name, annotation in _OWN_FLAGS.items()
        ),
        *(
            flag
            for flag in shared
            if flag.name == "overwrite"
            or (flag.name != "pages" and get_args(flag.annotation)[1].rich_help_panel != "Output")
        ),
    ]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def evaluate_folder(folder: Path, output: str | None, as_json: bool | None, **flags: Any) -> int:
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
    print_scores(sorted(scores, key=lambda score: score.path), totals, truth.skipped, bool(as_json))
    return (
        1
        if totals.unreadable_files or totals.failed_pages or (options.strict and totals.suspect_pages)
        else 0
    )

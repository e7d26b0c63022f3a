"""Runs a conversion for the command line: messages as it goes, a summary, and the exit code."""

from collections import Counter
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path
from typing import Any

from ocrcli.batch.report import batch_report_file
from ocrcli.cli.display import Display
from ocrcli.cli.messages import failures_as_one_line, printable, say
from ocrcli.cli.tally import count
from ocrcli.cli.totals import Totals
from ocrcli.converter import Converter
from ocrcli.options import Options, resolve_options
from ocrcli.results import Result


def read(
    start: Callable[[Converter], Generator[Result]], flags: dict[str, Any], is_batch: bool = False
) -> int:
    totals, options = Totals(), _resolved(flags)
    with (
        failures_as_one_line(options.verbose),
        Display(options.quiet, options.verbose) as display,
        Converter(observer=display, **flags | {"output": options.output}) as converter,
        closing(start(converter)) as results,
    ):
        for result in results:
            totals.add(result)
            if result.error:
                say(f"error: {result.error}", "red")
            elif result.written and not (result.skipped or options.quiet):
                say(f"Wrote {', '.join(map(str, result.written))}", "green")
    if not options.quiet and (is_batch or totals.has_documents):
        totals.print(with_table=is_batch)
        if (is_batch or options.report) and (report := batch_report_file(options)):
            say(f"The report is in {report}")
    return totals.exit_code(options.strict)


def list_plan(folder: Path, flags: dict[str, Any]) -> int:
    options = _resolved(flags)
    actions: Counter[str] = Counter()
    with failures_as_one_line(options.verbose), Display(options.quiet, options.verbose) as display:
        for planned in Converter(observer=display, **flags | {"output": options.output}).plan_batch(folder):
            action = "refuse" if planned.error else "skip" if planned.skipped else "read"
            actions[action] += 1
            fields = [action, planned.path, *([planned.error] if planned.error else planned.written)]
            print("\t".join(printable(str(field)) for field in fields))
    if not options.quiet:
        say(
            f"It would read {count(actions['read'], 'file')}, skip {actions['skip']:,} that are finished, "
            f"and refuse {actions['refuse']:,}. Nothing was written."
        )
    return 1 if actions["refuse"] else 0


def _resolved(flags: dict[str, Any]) -> Options:
    with failures_as_one_line():
        options = resolve_options(**flags)
    return options.model_copy(update={"output": options.output or "output"})

"""`ocr cache`."""

from typing import Any

import typer

from ocrcli.cli.flags import with_flags
from ocrcli.cli.messages import failures_as_one_line, printable, say
from ocrcli.cli.tally import count

app = typer.Typer(help="Show or clear the pages that are stored for reruns.")


@app.callback(invoke_without_command=True)
@with_flags("cache_dir", "config")
def show(context: typer.Context, **flags: Any) -> None:
    from ocrcli.batch.store import describe_store
    from ocrcli.options import resolve_options

    context.obj = flags
    if context.invoked_subcommand is None:
        with failures_as_one_line():
            facts = describe_store(resolve_options(**flags))
        print(printable(str(facts)))


@app.command()
@with_flags("cache_dir", "config")
def clear(context: typer.Context, **flags: Any) -> None:
    """Delete every stored page. Results and models stay."""
    from ocrcli.batch.store import clear_store, describe_store
    from ocrcli.options import resolve_options

    with failures_as_one_line():
        options = resolve_options(**{name: value or context.obj[name] for name, value in flags.items()})
        facts = describe_store(options)
        clear_store(options)
    say(f"Deleted {count(facts.pages, 'page')} from {facts.file}", "green")

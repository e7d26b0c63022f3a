"""`ocr cache` and `ocr cache clear`."""

from typing import Any

import typer

from ocrcli.cli.flags import options_from, with_flags
from ocrcli.cli.messages import one_line_errors, plural, printable, say

app = typer.Typer(help="Show or clear the page store, which keeps finished pages for later runs.")


@app.callback(invoke_without_command=True)
@with_flags("cache_dir", "config")
def show(context: typer.Context, **flags: Any) -> None:
    from ocrcli.batch.store import describe_store

    context.obj = flags  # for `clear`, whose flags may stand before it
    if context.invoked_subcommand is None:
        options = options_from(flags)
        with one_line_errors():
            print(printable(str(describe_store(options))))


@app.command()
@with_flags("cache_dir", "config")
def clear(context: typer.Context, **flags: Any) -> None:
    """Delete every stored page. Output files and downloaded models are kept."""
    from ocrcli.batch.store import clear_store, describe_store

    options = options_from({name: value or context.obj[name] for name, value in flags.items()})
    with one_line_errors():
        facts = describe_store(options)
        clear_store(options)
    say(f"Deleted {plural(facts.pages, 'page')} from {facts.file}", "green")

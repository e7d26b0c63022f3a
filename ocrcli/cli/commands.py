"""The group of `ocr` commands: typer's own, with a plainer help and a hint for a file with no command."""

import os
import shlex
from pathlib import Path
from typing import Any

from typer.core import TyperGroup


class Commands(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _hide_python_types(self, ctx)
        return super().parse_args(ctx, args)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name = args[0]
        is_path = Path(name).suffix or os.path.lexists(name)
        if is_path and name not in self.commands and not ctx.resilient_parsing:
            command = "batch" if os.path.isdir(name) else "run"  # noqa: PTH112
            ctx.fail(f"No such command {name!r}. Did you mean `ocr {command} {shlex.quote(name)}`?")
        return super().resolve_command(ctx, args)


def _hide_python_types(command: Any, ctx: Any) -> None:
    """Keep `<bool>` from the help of each switch, and `<list[str]>` and the like from each argument's."""
    for parameter in command.get_params(ctx):
        if parameter.param_type_name == "argument" or parameter.is_flag:
            parameter.display_type_rich = lambda ctx: None
    for subcommand in getattr(command, "commands", {}).values():
        _hide_python_types(subcommand, ctx)

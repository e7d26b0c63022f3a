"""What `ocr models export` prints."""

import os
import shlex
import subprocess
from pathlib import Path

from ocrcli.cli.display import Display
from ocrcli.cli.messages import failures_as_one_line, say
from ocrcli.export.running import ExportObserver, export


class _Display(Display, ExportObserver):
    def writing(self, name: str, done: int, total: int) -> None:
        if done in (0, total) or self._due():
            self._show(f"Writing {name}: {done / 1e6:,.0f} of {total / 1e6:,.0f} MB", done / total)


def export_model(
    model: str, output: Path, file_type: str, resolution: str | None, overwrite: bool, verbose: bool
) -> None:
    display = _Display()
    with failures_as_one_line(verbose), display:
        result = export(model, output, file_type, resolution, overwrite, display)
    say(f"Wrote {' and '.join(map(str, result.files))}. To serve the model:", "green")
    print((subprocess.list2cmdline if os.name == "nt" else shlex.join)(result.server_command))

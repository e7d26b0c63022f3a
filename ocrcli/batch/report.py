"""A run's report: each file's status, its doubtful pages and its time, as JSON."""

import json
import os
import time
from collections import Counter
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from ocrcli.document import storable_name
from ocrcli.errors import OutputError, UsageError, first_line
from ocrcli.options import Options
from ocrcli.results import Result
from ocrcli.writers.destinations import check_writable, output_folder
from ocrcli.writers.folder import STATE
from ocrcli.writers.staging import Staging

_OPENING = b'{"schema_version": 1, "model": '


def batch_report_file(options: Options) -> Path | None:
    folder = output_folder(options)
    return Path(options.report) if options.report else folder and folder / STATE / "report.json"


def check_report_file(file: Path) -> None:
    """Only an earlier report is replaced, so a slip cannot cost an input or a result."""
    check_writable(file.parent, "--report")
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as earlier:
                if earlier.read(len(_OPENING)) in (_OPENING, b""):
                    return
    if os.path.lexists(file):
        raise UsageError(f"{file} is there already, and is no report. Give another --report.")


class Report:
    def __init__(self, model: str, files: int) -> None:
        self._head = {
            "schema_version": 1,
            "model": model,
            "started": datetime.now().astimezone().isoformat("T", "seconds"),
        }
        self._began = time.monotonic()
        self._files = files
        self._statuses: Counter[str] = Counter()
        self._lines: list[str] = []  # as text, which takes less memory than objects

    def add(self, result: Result) -> None:
        row = {
            "path": storable_name(str(result.path)),
            "status": result.status,
            "skipped": result.skipped,
            "error": result.error and storable_name(str(result.error)),
            "outputs": [storable_name(str(file)) for file in result.written],
            "reused_pages": result.reused_pages,
            **result.summary.model_dump(),
        }
        self._statuses[result.status] += 1
        self._lines.append(json.dumps(row, ensure_ascii=False))

    def write(self, file: Path) -> None:
        """A line a file, so that grep is enough to search it."""
        check_report_file(file)  # a result may have taken its name
        head = self._head | {
            "seconds": round(time.monotonic() - self._began, 2),
            "totals": {status: self._statuses[status] for status in ("ok", "suspect", "failed")}
            | {"not_reached": self._files - len(self._lines)},
        }
        rows = ",\n".join(self._lines)
        try:
            with Staging() as staging:
                staging.write(file, f'{json.dumps(head)[:-1]}, "files": [\n{rows}\n]}}\n'.encode())
        except OSError as error:
            raise OutputError(f"Cannot write the report {file}: {first_line(error)}.") from error

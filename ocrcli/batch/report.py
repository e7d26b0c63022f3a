"""A run's report: each file's status, its doubtful pages and its time, as JSON."""

import json
import os
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from ocrcli.core.document import storable_name
from ocrcli.core.errors import UsageError, first_line
from ocrcli.core.options import Options
from ocrcli.writers.files.destinations import check_writable, output_folder
from ocrcli.writers.files.manifest import RECORDS_FOLDER
from ocrcli.writers.files.permissions import Restriction
from ocrcli.writers.files.results import FileResult
from ocrcli.writers.files.staging import Staging

_OPENING = b'{"schema_version": 1, "model": '


def batch_report_file(options: Options) -> Path | None:
    folder = output_folder(options)
    return Path(options.report) if options.report else folder and folder / RECORDS_FOLDER / "report.json"


def check_report_file(file: Path) -> None:
    """Raise UsageError unless `file` is free or a report, so that a slip cannot cost an input or a result."""
    check_writable(file.parent, "--report")
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as earlier:
                if earlier.read(len(_OPENING)) in (_OPENING, b""):
                    return
    if os.path.lexists(file):
        raise UsageError(f"{file} is there already, and is no report. Give another --report.")


class Report:
    def __init__(self, files: int) -> None:
        self._started = datetime.now().astimezone().isoformat("T", "seconds")
        self._began = time.monotonic()
        self._files = files
        self._statuses: Counter[str] = Counter()
        self._lines: list[str] = []  # as text, which takes less memory than objects
        self._restrictions: set[Restriction] = set()  # of all the sources, whose words it may quote

    def add(self, result: FileResult) -> None:
        row = {
            "path": storable_name(str(result.path)),
            "status": result.status,
            "skipped": result.skipped,
            "older_rules": result.older_rules,
            "error": result.error and storable_name(str(result.error)),
            "outputs": [storable_name(str(file)) for file in result.written],
            "reused_pages": result.reused_pages,
            **result.summary.model_dump(),
        }
        self._statuses[result.status] += 1
        self._restrictions |= result.restrictions
        self._lines.append(json.dumps(row, ensure_ascii=False))

    def write(self, file: Path, model: str, warn: Callable[[str], None]) -> None:
        """Write a line a file, to suit grep. A failure only warns, so as not to hide why the run ended."""
        head = {
            "schema_version": 1,
            "model": model,
            "started": self._started,
            "seconds": round(time.monotonic() - self._began, 2),
            "totals": {status: self._statuses[status] for status in ("ok", "suspect", "failed")}
            | {"not_reached": self._files - len(self._lines)},
        }
        rows = ",\n".join(self._lines)
        try:
            check_report_file(file)  # a result may have taken its name
            with Staging(self._restrictions) as staging:
                staging.write(file, f'{json.dumps(head)[:-1]}, "files": [\n{rows}\n]}}\n'.encode())
        except OSError as error:
            warn(f"Cannot write the report {file}: {first_line(error)}.")
        except UsageError as error:
            warn(str(error))

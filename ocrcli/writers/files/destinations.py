"""Whether `--output` is a folder, and the checks of a destination that are made before any page is read."""

import os
import re
from contextlib import suppress
from pathlib import Path

from ocrcli.core.errors import UsageError
from ocrcli.core.options import Format, Options

STDOUT = "-"
# Someone who types `-o notes.xlsx` wants a file, and should not get a folder of that name. Nearly every
# format's suffix is up to four letters, which a version or a date (`out.v2`, `run-2026.10`) is not.
_FILE_SUFFIX = re.compile(
    r"\.([a-z]{1,4}|[mx]html|(nd|geo)json|json[5cl]|markdown|mdown|asciidoc|latex|typst|ipynb|pages|numbers"
    r"|parquet|arrow|feather|msgpack|pickle|sqlite3?|duckdb|accdb|doctags|jp2|fb2|azw3|mp[34]|h5|hdf5|7z|bz2)",
    re.IGNORECASE,
)

# The file for each format. None stands for stdout.
Destination = dict[Format, Path | None]


def output_folder(options: Options) -> Path | None:
    """Return the folder that `--output` names, or None if it is a file, stdout or nothing."""
    if options.output in (None, STDOUT):
        return None
    path = Path(options.output)
    is_file = _FILE_SUFFIX.fullmatch(path.suffix) and not path.is_dir() and options.output[-1] not in "/\\"
    return None if is_file else path


def files_of(destination: Destination) -> list[Path]:
    return [file for file in destination.values() if file]


def check_is_not_input(path: Path, destination: Destination) -> None:
    for file in files_of(destination):
        with suppress(OSError):  # either may not exist
            if file.samefile(path):
                raise UsageError(f"The output would overwrite the input {path}. Give another --output.")


def check_writable(folder: Path, flag: str = "--output") -> None:
    existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir():
        raise UsageError(f"Cannot write in {folder}: {existing} is not a folder. Give another {flag}.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise UsageError(f"Cannot write in {folder}: permission denied. Give another {flag}.")

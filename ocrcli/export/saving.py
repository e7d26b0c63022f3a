"""An export's files, which appear whole and together or not at all."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from ocrcli.errors import OutputError
from ocrcli.export.plan import Plan
from ocrcli.export.writing import tensor_bytes, write


def save(plans: dict[Path, Plan], file_type: str, report: Callable[[str, int, int], None]) -> None:
    """The paths share a folder. `report` is told a file's name, its bytes so far and its bytes in all."""
    folder = next(iter(plans)).parent
    folder.mkdir(parents=True, exist_ok=True)
    needed = sum(tensor_bytes(plan, file_type) for plan in plans.values())
    if needed > (free := shutil.disk_usage(folder).free):
        raise OutputError(
            f"The export needs {needed / 1e6:,.0f} MB, and {folder} has {free / 1e6:,.0f} MB free. "
            "Make room, or choose another folder."
        )
    with TemporaryDirectory(".part", ".ocr-", folder) as temporary:
        for path, plan in plans.items():
            write(plan, file_type, Path(temporary, path.name), partial(report, path.name))
        for path in plans:
            Path(temporary, path.name).replace(path)

"""Keeps the readings that were scored, and never where they would replace the truth or pass for it."""

from pathlib import Path

from ocrcli.document import Document
from ocrcli.errors import OutputError, UsageError, first_line
from ocrcli.evaluation.discovery import Truth
from ocrcli.options import Options
from ocrcli.writers.destinations import Destination, output_folder, plan_destinations
from ocrcli.writers.staging import Staging


def plan_keeping(truth: Truth, options: Options, output: str) -> dict[Path, Destination]:
    options = options.model_copy(update={"output": output, "format": ("md", "json")})
    if not output or output_folder(options) is None:
        raise UsageError(f"--output {output} is not a folder. Give a folder for the readings.")
    paths = [case.path for case in truth.cases]
    # A check may name a document that lies elsewhere, and has no place in the mirrored tree.
    inside = all(_is_under(path, truth.folder) for path in paths)
    planned = plan_destinations(paths, options, truth.folder if inside else None)
    homes = {path.parent.resolve() for path in (*paths, *truth.skipped)}
    if any(file and file.parent.resolve() in homes for files in planned.values() for file in files.values()):
        raise UsageError(
            f"--output {output} would put readings where the ground truth belongs. Give another folder."
        )
    return planned


def _is_under(path: Path, folder: Path) -> bool:
    return path.is_relative_to(folder) and ".." not in path.relative_to(folder).parts


def keep(document: Document, destination: Destination) -> None:
    files: dict[str, Path] = {format: file for format, file in destination.items() if file}
    try:
        with Staging() as staging:
            for format, text in {"md": document.to_markdown(), "json": document.to_json()}.items():
                staging.write(files[format], text.encode())
    except OSError as error:
        raise OutputError(
            f"Cannot write {files['md']}: {first_line(error)}. Make room, or give another --output."
        ) from error

"""Keeps the readings that were scored, and never where they would replace the truth or pass for it."""

from pathlib import Path

from ocrcli.errors import UsageError
from ocrcli.evaluation.discovery import Truth
from ocrcli.options import Options
from ocrcli.writers.destinations import output_folder
from ocrcli.writers.outputs import Outputs


def plan_keeping(truth: Truth, options: Options, output: str) -> Outputs:
    options = options.model_copy(update={"output": output, "format": ("md", "json")})
    if not output or output_folder(options) is None:
        raise UsageError(f"--output {output} is not a folder. Give a folder for the readings.")
    paths = [case.path for case in truth.cases]
    # A check may name a document that lies elsewhere, and has no place in the mirrored tree.
    root = truth.folder if all(_is_under(path, truth.folder) for path in paths) else None
    homes = {path.parent.resolve() for path in (*paths, *truth.skipped)}
    if any(Path(output, path.parent.relative_to(root) if root else "").resolve() in homes for path in paths):
        raise UsageError(
            f"--output {output} would put readings where the ground truth belongs. Give another folder."
        )
    outputs = Outputs(paths, root, options)
    for path in paths:
        outputs.plan(path, recipes=[])
    return outputs


def _is_under(path: Path, folder: Path) -> bool:
    return path.is_relative_to(folder) and ".." not in path.relative_to(folder).parts

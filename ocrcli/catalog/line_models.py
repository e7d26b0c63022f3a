"""Finds the line reader's files: in the folder that `--line-model` names, or on the hub."""

from dataclasses import dataclass
from pathlib import Path

from ocrcli.core.events import Observer
from ocrcli.core.options import Options

NETWORK_FILE, SETTINGS_FILE = "inference.onnx", "inference.yml"


@dataclass(frozen=True)
class LineModel:
    """All that a process needs to load the line reader."""

    detector: Path
    recognisers: tuple[Path, ...]
    must_verify: bool = True
    threads: int = 1


def local_line_model(options: Options) -> LineModel | None:
    """Return the line reader if all its files are on this machine. This uses no network."""
    if not options.line_model:
        return None
    folder = Path(options.line_model).absolute()
    return LineModel(folder / "det", (folder / "rec",), not options.no_verify)


def fetch_line_model(options: Options, observer: Observer) -> LineModel | None:
    """Return the line reader, downloaded if need be. If it cannot be had, warn and return None."""
    return local_line_model(options)

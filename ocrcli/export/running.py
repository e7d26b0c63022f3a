"""An export's steps. A request is checked before the download and before torch's slow import."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ocrcli.errors import ModelError, OutputError, UsageError, explain_load_failure, first_line
from ocrcli.export.finding import Source, find_source
from ocrcli.observer import Observer

FILE_TYPES = ("f32", "f16", "bf16", "q8_0")
# Room for several pages at once. Left alone, llama-server allots the 131,072 tokens that some models allow.
_CONTEXT = 16384


class ExportObserver(Observer):
    def writing(self, name: str, done: int, total: int) -> None:
        """In bytes."""


@dataclass(frozen=True)
class Export:
    model: Path
    mmproj: Path | None

    @property
    def files(self) -> list[Path]:
        return [self.model, self.mmproj] if self.mmproj else [self.model]

    @property
    def server_command(self) -> list[str]:
        sight = ["--mmproj", str(self.mmproj)] if self.mmproj else []
        return ["llama-server", "-m", str(self.model), *sight, "--ctx-size", str(_CONTEXT), "--temp", "0"]


def export(
    model: str,
    output: Path,
    file_type: str,
    resolution: str | None,
    overwrite: bool,
    observer: ExportObserver,
) -> Export:
    if file_type not in FILE_TYPES:
        raise UsageError(f"Unknown type {file_type!r}. Choose from: {', '.join(FILE_TYPES)}.")
    if not find_spec("gguf"):
        raise ModelError("Exporting needs the gguf library. Install it with: pip install gguf")
    source = find_source(model)
    image_sizes = _image_sizes(source, resolution)
    stem = f"{source.name}-{file_type}"
    result = Export(output / f"{stem}.gguf", output / f"{stem}-mmproj.gguf" if source.card else None)
    try:
        _check_free(result.files, overwrite)
        folder = source.place if isinstance(source.place, Path) else source.place.fetch(observer)
        observer.loading(source.name)

        from ocrcli.export.planning import plan_files
        from ocrcli.export.saving import save

        with explain_load_failure(folder):
            plans = plan_files(source, folder, image_sizes)
        save(dict(zip(result.files, plans, strict=True)), file_type, observer.writing)
    except OSError as error:
        raise OutputError(
            f"Cannot write to {output}: {first_line(error)}. Choose a writable folder with room."
        ) from error
    return result


def _image_sizes(source: Source, resolution: str | None) -> dict[str, Any]:
    choices = source.card.resolutions if source.card else {}
    if resolution is not None and resolution not in choices:
        remedy = f"Choose from: {', '.join(choices)}" if choices else "Leave it out"
        raise UsageError(f"{source.name} cannot be exported at resolution {resolution!r}. {remedy}.")
    return choices[resolution] if resolution else {}


def _check_free(paths: list[Path], overwrite: bool) -> None:
    for path in paths:
        if path.parent.is_file():
            raise UsageError(f"{path.parent} is a file. Give --output a folder.")
        if path.is_dir():
            raise UsageError(f"{path} is a folder. Move it, or choose another --output.")
        if path.exists() and not overwrite:
            raise UsageError(f"{path} exists. Add --overwrite to replace it.")

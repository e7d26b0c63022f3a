"""`ocr models export`: writes a checkpoint as the GGUF files that llama.cpp reads.

A request is checked before the download, and before the slow import of torch that the other modules need.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ocrcli.catalog.cards import Card
from ocrcli.catalog.checkpoints import card_for_architectures, card_named, find_config, read_architectures
from ocrcli.catalog.repository import Repository
from ocrcli.core.errors import ModelError, OutputError, UsageError, explain_load_failure, first_line
from ocrcli.core.events import Observer
from ocrcli.core.options import LINE_READER

if TYPE_CHECKING:
    from ocrcli.tools.export.gguf_file import Plan

_FILE_TYPES = ("f32", "f16", "bf16", "q8_0")
# Room for several pages at once. Left alone, llama-server allots the 131,072 tokens that some models allow.
_CONTEXT_TOKENS = 16384
# By config.json's `architectures`.
_FAMILIES = {
    "Idefics3ForConditionalGeneration": "granite",
    "PaddleOCRVLForConditionalGeneration": "paddle",
    "Ernie4_5ForCausalLM": "ernie",
    "Ernie4_5_ForCausalLM": "ernie",
    "Ernie4_5_MoeForCausalLM": "ernie",
}
_CHOICES = "granite-docling, paddleocr-vl, or the folder or Hugging Face id of either or of ERNIE-4.5"


@dataclass(frozen=True)
class _Model:
    name: str
    family: str
    card: Card | None  # None for ERNIE-4.5, which reads no images
    location: Path | Repository


def export_model(
    name: str,
    output: Path,
    file_type: str,
    resolution: str | None,
    overwrite: bool,
    observer: Observer,
    on_progress: Callable[[str, int, int], None],
) -> list[Path]:
    """Write the text model's file, then the vision tower's (mmproj) if it has one, and return their paths."""
    if file_type not in _FILE_TYPES:
        raise UsageError(f"Unknown type {file_type!r}. Choose from: {', '.join(_FILE_TYPES)}.")
    if not find_spec("gguf"):
        raise ModelError("Exporting needs the gguf library. Install it with: pip install gguf")
    model = _find_model(name)
    image_sizes = _image_sizes(model, resolution)
    files = [output / f"{model.name}-{file_type}.gguf"]
    if model.card:
        files.append(output / f"{model.name}-{file_type}-mmproj.gguf")
    try:
        _check_paths(files, overwrite)
        folder = model.location if isinstance(model.location, Path) else model.location.fetch(observer)
        observer.loading(model.name)

        from ocrcli.tools.export.gguf_file import write_files

        with explain_load_failure(folder):
            plans = _plan_files(model, folder, image_sizes)
        write_files(dict(zip(files, plans, strict=True)), file_type, on_progress)
    except OSError as error:
        remedy = "Choose a writable folder with enough space."
        raise OutputError(f"Cannot write to {output}: {first_line(error)}. {remedy}") from error
    return files


def server_command(model: Path, mmproj: Path | None = None) -> list[str]:
    """Return the llama-server command that serves the exported files."""
    vision = ["--mmproj", str(mmproj)] if mmproj else []
    return ["llama-server", "-m", str(model), *vision, "--ctx-size", str(_CONTEXT_TOKENS), "--temp", "0"]


def _find_model(name: str) -> _Model:
    """Return the model that a name, folder or hub id stands for, downloading at most its config.json."""
    if name == LINE_READER:
        raise UsageError(f"{name} is a line reader, which llama.cpp cannot run. Give {_CHOICES}.")
    if card := card_named(name):
        return _Model(card.name, _family(name, card.architectures), card, card.repository)
    config = find_config(name, f"Give {_CHOICES}.")
    architectures = read_architectures(config)
    family, card = _family(name, architectures), card_for_architectures(architectures)
    if (folder := Path(name)).is_dir():
        return _Model(folder.resolve().name, family, card, folder)
    return _Model(folder.name, family, card, Repository(name, config.parent.name))


def _family(name: str, architectures: list[str]) -> str:
    for architecture in architectures:
        if architecture in _FAMILIES:
            return _FAMILIES[architecture]
    described = architectures[0] if architectures else "no architecture"
    raise ModelError(f"{name} ({described}) cannot be exported to GGUF. Give {_CHOICES}.")


def _image_sizes(model: _Model, resolution: str | None) -> dict[str, Any]:
    choices = model.card.resolutions if model.card else {}
    if resolution is not None and resolution not in choices:
        remedy = f"Choose from: {', '.join(choices)}" if choices else "Leave it out"
        raise UsageError(f"{model.name} cannot be exported at resolution {resolution!r}. {remedy}.")
    return choices[resolution] if resolution else {}


def _check_paths(paths: list[Path], overwrite: bool) -> None:
    for path in paths:
        if path.parent.is_file():
            raise UsageError(f"{path.parent} is a file. Give --output a folder.")
        if path.is_dir():
            raise UsageError(f"{path} is a folder. Move it, or choose another --output.")
        if path.exists() and not overwrite:
            raise UsageError(f"{path} exists. Add --overwrite to replace it.")


def _plan_files(model: _Model, folder: Path, image_sizes: dict[str, Any]) -> "list[Plan]":
    from ocrcli.engine.device import CPU_FLOAT32
    from ocrcli.models.settings import image_settings, read_json
    from ocrcli.models.weights import Weights
    from ocrcli.tools.export.text_models import plan_ernie
    from ocrcli.tools.export.tokenizer import tokenizer_keys
    from ocrcli.tools.export.vision_models import plan_granite, plan_paddle

    config = read_json(folder / "config.json")
    image = {**image_settings(folder), **image_sizes} if model.card else {}
    plan_family = {"granite": plan_granite, "paddle": plan_paddle, "ernie": plan_ernie}[model.family]
    plans = plan_family(config, image, Weights.from_folder(folder, CPU_FLOAT32))
    for plan, kind in zip(plans, ("model", "mmproj"), strict=False):
        plan.keys.update({"general.type": kind, "general.name": model.name})
    text_config = config.get("text_config", config)
    plans[0].keys.update(tokenizer_keys(folder, text_config, needs_template=model.card is not None))
    return plans

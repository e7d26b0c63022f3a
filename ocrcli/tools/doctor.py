"""`ocr doctor`: this machine's devices and caches, and which models fit. Importing it imports torch."""

import platform
from dataclasses import dataclass
from importlib.metadata import distributions

import psutil
import torch
from huggingface_hub import constants

from ocrcli.batch.store import StoreStatus, describe_store
from ocrcli.catalog import hub
from ocrcli.catalog.cards import DEFAULT_MODEL, all_cards
from ocrcli.catalog.checkpoints import Checkpoint
from ocrcli.catalog.line_card import line_card
from ocrcli.catalog.line_models import local_line_model, resolve_line_model
from ocrcli.core.errors import ModelError, OcrError
from ocrcli.core.machine import usable_cores
from ocrcli.core.nvidia import gpu_troubles
from ocrcli.core.options import NO_LINE_MODEL, Options
from ocrcli.engine import cpu, gpu
from ocrcli.engine.device import Placement, choose_placement
from ocrcli.engine.linear import bytes_per_weight
from ocrcli.engine.memory import free_bytes
from ocrcli.readers.loading import fitting_placement, needed_gb
from ocrcli.sources.tesseract import tesseract_data


@dataclass(frozen=True)
class ModelFit:
    model: str
    downloaded: bool
    needs_gb: float
    fits: bool


@dataclass(frozen=True)
class Device:
    name: str
    description: str
    free_gb: float
    total_gb: float
    dtype: str
    kernels: str
    models: list[ModelFit]


@dataclass(frozen=True)
class Diagnosis:
    """What `ocr doctor` reports. The fields are the keys of its JSON."""

    versions: dict[str, str | None]
    devices: list[Device]
    notes: list[str]  # what would make ocr faster or more accurate here
    line_reader: list[str]  # the folders of its networks, if they are all here
    line_reader_trouble: str | None  # why a run could not have it
    tesseract: str | None  # the folder of its data
    page_store: StoreStatus
    model_cache: str
    hub: str
    hub_trouble: str | None  # why the hub cannot be used


def diagnose(options: Options) -> Diagnosis:
    troubles = gpu_troubles()
    names = [f"cuda:{index}" for index in range(torch.cuda.device_count()) if index not in troubles]
    names += ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    notes = [*dict.fromkeys(troubles.values())]
    hub_trouble = hub.why_unavailable(all_cards()[DEFAULT_MODEL].repository)
    line_reader, line_reader_trouble = _find_line_reader(options, hub_trouble)
    if line_reader_trouble and not tesseract_data():
        notes.append("Without the line reader, install Tesseract to read scans faster and catch more errors.")
    devices = []
    for name in names:
        try:
            devices.append(_device(options.model_copy(update={"device": name})))
        except (ModelError, RuntimeError) as error:
            notes.append(f"{name} cannot be used: {error}")
    versions: dict[str, str | None] = {"python": platform.python_version()}
    for package in ("ocrcli", "torch", "transformers", "onnxruntime", "pymupdf", "ray", "gguf"):
        versions[package] = next((found.version for found in distributions(name=package)), None)
    return Diagnosis(
        versions,
        devices,
        notes,
        line_reader,
        line_reader_trouble,
        tesseract_data(),
        describe_store(options),
        constants.HF_HUB_CACHE,
        constants.ENDPOINT,
        hub_trouble,
    )


def _find_line_reader(options: Options, hub_trouble: str | None) -> tuple[list[str], str | None]:
    """Return the line reader's folders, and why a run could not have it. If neither, a run downloads it."""
    try:
        found = local_line_model(resolve_line_model(options))
    except OcrError as error:
        return [], str(error)
    if found:
        return [*map(str, found.folders)], None
    if options.line_model == NO_LINE_MODEL:
        return [], f"turned off by --line-model {NO_LINE_MODEL}"
    for repository in line_card().repositories(options.lang):
        if not repository.downloaded and (trouble := hub_trouble or hub.why_unavailable(repository)):
            return [], f"cannot download {repository.hub_id}: {trouble}"
    return [], None


def _device(options: Options) -> Device:
    placement = choose_placement(options.device, options.dtype, options.quant)
    if placement.device.type == "cuda":
        card = torch.cuda.get_device_properties(placement.device)
        description, total = f"{card.name}, compute capability {card.major}.{card.minor}", card.total_memory
    else:
        instructions = torch.backends.cpu.get_cpu_capability()
        description = "Apple's GPU" if options.device == "mps" else f"{usable_cores()} cores, {instructions}"
        total = psutil.virtual_memory().total
    return Device(
        options.device,
        description,
        round(free_bytes(placement.device) / 1e9, 1),
        round(total / 1e9, 1),
        str(placement.dtype).removeprefix("torch."),
        _kernels(placement),
        [_fit(Checkpoint(card.name, card), placement, options) for card in all_cards().values()],
    )


def _kernels(placement: Placement) -> str:
    if placement.device.type == "cuda":
        fault = gpu.why_unavailable(placement)
        return f"torch's, without CUDA graphs: {fault}" if fault else "our Triton kernels, in CUDA graphs"
    if placement.is_cpu_float32 and cpu.AVAILABLE:
        return f"our own, on 16-bit weights{', with VNNI' if cpu.HAS_INTEGER_UNITS else ''}"
    if placement.is_cpu_float32 and bytes_per_weight(placement) == 2:
        return "FBGEMM's. For faster ones, reinstall ocr on Linux with a C compiler present"
    return "torch's"


def _fit(checkpoint: Checkpoint, placement: Placement, options: Options) -> ModelFit:
    try:
        placement, fits = fitting_placement(checkpoint, options), True
    except ModelError:
        fits = False
    needs = round(needed_gb(checkpoint, placement, options), 1)
    return ModelFit(checkpoint.name, checkpoint.card.repository.downloaded, needs, fits)

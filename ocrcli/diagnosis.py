"""What this machine has, and what ocr can make of it. Importing this module imports torch."""

import os
import platform
import shutil
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version

import psutil
import torch
from huggingface_hub import constants

from ocrcli.batch.store import StoreFacts, describe_store
from ocrcli.cards import DEFAULT_MODEL, all_cards
from ocrcli.checkpoints import Checkpoint
from ocrcli.engine import cpu, gpu
from ocrcli.engine.device import Placement, choose_placement
from ocrcli.engine.linear import bytes_per_weight
from ocrcli.engine.memory import free_bytes
from ocrcli.errors import ModelError
from ocrcli.hub import hub_trouble
from ocrcli.options import Options
from ocrcli.readers.loading import fitting_placement, needed_gb
from ocrcli.sources.lines import tesseract_data


@dataclass(frozen=True)
class Fit:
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
    models: list[Fit]


@dataclass(frozen=True)
class Findings:
    versions: dict[str, str | None]
    devices: list[Device]
    notes: list[str]  # what would make ocr faster or surer here
    tesseract: str | None  # the folder of its data
    page_store: StoreFacts
    model_cache: str
    hub: str
    hub_trouble: str | None


def examine(options: Options) -> Findings:
    names = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    names += ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    notes = []
    if shutil.which("nvidia-smi") and not torch.cuda.is_available():
        notes.append("An NVIDIA driver is installed, and torch sees no GPU. Install a CUDA build of torch.")
    if not tesseract_data():
        notes.append(
            "With Tesseract installed, scans are read faster on a CPU and more misreadings are caught."
        )
    devices = []
    for name in names:
        try:
            devices.append(_device(options.model_copy(update={"device": name})))
        except (ModelError, RuntimeError) as error:
            notes.append(f"{name} cannot be used: {error}")
    return Findings(
        {"python": platform.python_version()}
        | {name: _version(name) for name in ("ocrcli", "torch", "transformers", "pymupdf", "ray", "gguf")},
        devices,
        notes,
        tesseract_data(),
        describe_store(options),
        constants.HF_HUB_CACHE,
        constants.ENDPOINT,
        hub_trouble(all_cards()[DEFAULT_MODEL].repository),
    )


def _device(options: Options) -> Device:
    placement = choose_placement(options.device, options.dtype, options.quant)
    if placement.device.type == "cuda":
        card = torch.cuda.get_device_properties(placement.device)
        description, total = f"{card.name}, compute capability {card.major}.{card.minor}", card.total_memory
    else:
        units = torch.backends.cpu.get_cpu_capability()
        description = "Apple's GPU" if options.device == "mps" else f"{os.cpu_count()} cores, {units}"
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
        fault = gpu.fault(placement)
        return f"torch's, without CUDA graphs: {fault}" if fault else "our Triton kernels, in CUDA graphs"
    if placement.is_cpu_float32 and cpu.AVAILABLE:
        return "our own, on 16-bit weights"
    if placement.is_cpu_float32 and bytes_per_weight(placement) == 2:
        return "FBGEMM's. Ours are faster, and an install on Linux builds them if it finds a C compiler"
    return "torch's"


def _fit(checkpoint: Checkpoint, placement: Placement, options: Options) -> Fit:
    try:
        placement, fits = fitting_placement(checkpoint, options), True
    except ModelError:
        fits = False
    needs = round(needed_gb(checkpoint, placement, options.engine), 1)
    return Fit(checkpoint.name, checkpoint.card.repository.downloaded, needs, fits)


def _version(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None

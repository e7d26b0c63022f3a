"""Puts a checkpoint on a device. Importing this module imports torch."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module

import torch

from ocrcli.catalog.cards import Card
from ocrcli.catalog.checkpoints import Checkpoint
from ocrcli.catalog.repository import weight_files
from ocrcli.core.errors import DeviceError, NoMemoryError, explain_device_failure, explain_load_failure
from ocrcli.core.events import Observer
from ocrcli.core.options import Options
from ocrcli.engine import cpu
from ocrcli.engine.device import Placement, choose_placement
from ocrcli.engine.linear import QUANT_BLOCK, bytes_per_weight
from ocrcli.engine.loop import Engine, size_scheduler
from ocrcli.engine.memory import explain_out_of_memory, free_bytes, require_memory
from ocrcli.readers.base import Reader
from ocrcli.readers.native import NativeReader
from ocrcli.readers.self_check import check_first_use

_LAYOUT_PASS_GB = 0.3  # for the layout model to see one page. Its weights are loaded before the VLM's


def load_reader(checkpoint: Checkpoint, options: Options, observer: Observer) -> Reader:
    family = checkpoint.card.family
    placement = fitting_placement(checkpoint, options)
    if options.quant in checkpoint.card.bad_quants:
        observer.warned(f"{checkpoint.card.name} misreads most pages with --quant {options.quant}. Use 8bit.")
    folder = checkpoint.fetch(observer)
    observer.loading(checkpoint.name)
    with explain_load_failure(folder), _trial(placement.device, options):
        if options.engine == "transformers":
            from ocrcli.readers.reference import ReferenceReader

            return ReferenceReader(family, folder, placement)
        model = import_module(f"ocrcli.models.{family}").load(folder, placement)
        working_bytes = int(_working_gb(checkpoint.card, placement, options) * 1e9)
        scheduler = size_scheduler(model.decoder, working_bytes, options.max_batch)
        engine = Engine(
            model.decoder, scheduler, not options.no_drafts, model.lookahead, warn=observer.warned
        )
        reader = NativeReader(model, engine, working_bytes)
    if not options.no_verify:
        with _trial(placement.device, options):
            check_first_use(reader, checkpoint, folder, placement, observer)
    return reader


def fitting_placement(checkpoint: Checkpoint, options: Options) -> Placement:
    """Return the device and number format to use, or raise ModelError if the model does not fit."""
    placement = choose_placement(options.device, options.dtype, options.quant)
    if options.dtype == "auto" and options.engine == "native" and placement.is_cpu_float32:
        in_integers = checkpoint.card.integer_products and cpu.HAS_INTEGER_UNITS
        placement = replace(placement, integer_products=in_integers)
    # An older card has no bfloat16 and gets float32. Where that does not fit, float16 is better than
    # nothing: an overflow fails its page, and does not pass in silence.
    may_narrow = (
        options.dtype == "auto" and placement.device.type == "cuda" and placement.dtype == torch.float32
    )
    with _trial(placement.device, options):
        if may_narrow and free_bytes(placement.device) / 1e9 < needed_gb(checkpoint, placement, options):
            placement = replace(placement, dtype=torch.float16)
        require_memory(placement.device, checkpoint.name, needed_gb(checkpoint, placement, options))
    return placement


@contextmanager
def _trial(device: torch.device, options: Options) -> Iterator[None]:
    """Raise DeviceError for whatever goes wrong on a GPU that moving to the CPU would put right."""
    try:
        with explain_device_failure(device), explain_out_of_memory(device):
            yield
    except NoMemoryError as error:
        # For a model that the user named, --quant is a better remedy than the CPU.
        if device.type == "cpu" or options.model != "auto":
            raise
        raise DeviceError(str(error)) from error


def _working_gb(card: Card, placement: Placement, options: Options) -> float:
    """Return the memory that reading takes beside the weights, with the layout model's if there is one."""
    layout = card.layout if options.layout == "auto" else options.layout
    return card.working_gb * placement.dtype.itemsize / 2 + _LAYOUT_PASS_GB * (layout == "pp-doclayout")


def needed_gb(checkpoint: Checkpoint, placement: Placement, options: Options) -> float:
    card = checkpoint.card
    weights_gb = card.repository.download_mb / 1000
    if folder := checkpoint.local_folder:  # which may hold a smaller model of the family
        on_disk = sum(path.stat().st_size for path in weight_files(folder) if path.exists())
        weights_gb = min(on_disk / 1e9, weights_gb)
    width: float = bytes_per_weight(placement) if options.engine == "native" else placement.dtype.itemsize
    if placement.quant != "none":
        quantised = {"8bit": 1, "4bit": 0.5}[placement.quant] + torch.float32.itemsize / QUANT_BLOCK
        width += card.decoder_share * (quantised - width)
    return weights_gb * width / 2 + _working_gb(card, placement, options)

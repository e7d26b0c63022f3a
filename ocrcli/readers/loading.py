"""Puts a checkpoint on a device. Importing this module imports torch."""

from importlib import import_module

from ocrcli.checkpoints import Checkpoint
from ocrcli.engine.device import choose_placement
from ocrcli.engine.memory import explain_out_of_memory, require_memory
from ocrcli.errors import ModelError, OcrError, first_line
from ocrcli.observer import Observer
from ocrcli.options import Options
from ocrcli.readers.base import Reader
from ocrcli.readers.native import NativeReader


def load_reader(checkpoint: Checkpoint, options: Options, observer: Observer) -> Reader:
    card = checkpoint.card
    image_settings = card.image_settings(options.resolution)
    placement = choose_placement(options.device, options.dtype)
    require_memory(placement.device, checkpoint.name, card.memory_gb)
    folder = checkpoint.fetch(observer)
    observer.loading(checkpoint.name)
    try:
        with explain_out_of_memory(placement.device):
            if options.engine == "transformers":
                from ocrcli.readers.reference import ReferenceReader

                return ReferenceReader(folder, placement, image_settings)
            model = import_module(f"ocrcli.models.{card.family}").load(folder, placement, image_settings)
            return NativeReader(model, drafts=not options.no_drafts)
    except OcrError:
        raise
    except Exception as error:  # the tokenizer's parser, for one, raises plain Exception
        named = f" ({error.filename})" if isinstance(error, OSError) and error.filename else ""
        cause = f"its settings lack {error}" if isinstance(error, KeyError) else first_line(error) + named
        raise ModelError(
            f"Cannot load the model in {folder}: {cause}. Check that the checkpoint is whole, "
            "or delete it and download it again."
        ) from error

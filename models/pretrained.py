"""Loads one of transformers' own networks, for the reference reader or the layout model."""

from pathlib import Path
from typing import Any

from transformers.utils import logging

from ocrcli.core.errors import ModelError
from ocrcli.engine.device import Placement


def load_network(network: Any, folder: Path, placement: Placement, **extra: Any) -> Any:
    """Load a network. A missing or misshapen tensor is an error, where transformers would make one up."""
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    model, report = network.from_pretrained(
        folder,
        dtype=placement.dtype,
        use_safetensors=True,
        trust_remote_code=False,
        ignore_mismatched_sizes=True,
        output_loading_info=True,
        **extra,
    )
    faulty = sorted([*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])])
    # The layout model's denoising queries serve its training alone.
    if faulty := [name for name in faulty if "denoising" not in name]:
        raise ModelError(
            f"The tensor {faulty[0]} is missing or misshapen in {folder}. "
            "Check that the folder holds one whole checkpoint of this model."
        )
    return model.to(placement.device)  # not by `device_map`, which needs the accelerate package

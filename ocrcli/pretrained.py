"""Loading a network of transformers' own: the reference engine's, or the layout model."""

from pathlib import Path
from typing import Any

from transformers.utils import logging

from ocrcli.engine.device import Placement
from ocrcli.errors import ModelError


def load_network(network: Any, folder: Path, placement: Placement, **extra: Any) -> Any:
    """transformers fills a missing or misshapen tensor with random numbers. Here that is an error."""
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    model, report = network.from_pretrained(
        folder,
        dtype=placement.dtype,
        device_map=placement.device,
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
    return model

"""A checkpoint's JSON files, as its vendor wrote them or as transformers saves them again."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ocrcli.core.errors import ModelError
from ocrcli.engine.interfaces import DecoderConfig

Settings = Mapping[str, Any]


def read_json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes())


def optional_json(path: Path) -> dict[str, Any]:
    return read_json(path) if path.exists() else {}


def image_settings(folder: Path) -> dict[str, Any]:
    # transformers 5 saves them inside processor_config.json.
    nested = optional_json(folder / "processor_config.json").get("image_processor")
    return nested or read_json(folder / "preprocessor_config.json")


def require(settings: Settings, **only: object) -> None:
    """Refuse a value that our networks do not implement: it would load, and then give wrong text."""
    for key, value in only.items():
        if settings.get(key) not in (None, value):
            raise ModelError(
                f"config.json sets {key} to {settings[key]!r}, and our engine has only {value!r}. "
                "Use --engine transformers."
            )


def decoder_config(text: Settings) -> DecoderConfig:
    rope = {**text, **(text.get("rope_scaling") or {}), **(text.get("rope_parameters") or {})}
    require(rope, hidden_act="silu", rope_type="default", partial_rotary_factor=1.0)
    return DecoderConfig(
        layers=text["num_hidden_layers"],
        hidden=text["hidden_size"],
        heads=text["num_attention_heads"],
        kv_heads=text["num_key_value_heads"],
        head_dim=text["head_dim"],
        mlp_width=text["intermediate_size"],
        vocabulary=text["vocab_size"],
        context=text["max_position_embeddings"],
        norm_eps=text["rms_norm_eps"],
        rope_theta=rope["rope_theta"],
        mrope_sections=tuple(rope.get("mrope_section", ())),
    )

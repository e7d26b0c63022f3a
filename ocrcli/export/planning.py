"""A checkpoint to the plans of its files: the text model's, then the mmproj's if it reads images."""

from importlib import import_module
from pathlib import Path

from ocrcli.engine.device import CPU_FLOAT32
from ocrcli.export.finding import Source
from ocrcli.export.plan import Plan
from ocrcli.export.vocabulary import vocabulary_keys
from ocrcli.models.settings import Settings, image_settings, read_json
from ocrcli.models.weights import Weights


def plan_files(source: Source, folder: Path, image_sizes: Settings) -> list[Plan]:
    config = read_json(folder / "config.json")
    image = {**image_settings(folder), **image_sizes} if source.card else {}
    family = import_module(f"ocrcli.export.{source.family}")
    plans: list[Plan] = family.plan(config, image, Weights.from_folder(folder, CPU_FLOAT32))
    for plan, kind in zip(plans, ("model", "mmproj"), strict=False):
        plan.keys.update({"general.type": kind, "general.name": source.name})
    text = config.get("text_config", config)
    plans[0].keys.update(vocabulary_keys(folder, text, needs_template=source.card is not None))
    return plans

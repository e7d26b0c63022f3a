"""How a checkpoint is run in transformers. Most need only what its Auto classes do."""

from pathlib import Path
from typing import Any

from PIL.Image import Image
from torch import Tensor
from transformers import AutoModelForImageTextToText, AutoProcessor

from ocrcli.engine.device import Placement
from ocrcli.engine.repeats import RepeatRule
from ocrcli.models.settings import Settings
from ocrcli.models.vocabulary import conversation
from ocrcli.pretrained import load_network


class Recipe:
    model: Any
    repeat_rule: RepeatRule | None = None

    def inputs(self, image: Image, instruction: str, settings: Settings) -> dict[str, Any]:
        """What `generate` takes."""
        raise NotImplementedError


class AutoRecipe(Recipe):
    def __init__(self, folder: Path, placement: Placement) -> None:
        # Pillow's pixels, even where torchvision is installed and would resize a little differently.
        self._processor = AutoProcessor.from_pretrained(folder, backend="pil", trust_remote_code=False)
        self.model = load_network(AutoModelForImageTextToText, folder, placement)

    def inputs(self, image: Image, instruction: str, settings: Settings) -> dict[str, Tensor]:
        text = self._processor.apply_chat_template(conversation(instruction), add_generation_prompt=True)
        return dict(self._processor(text=text, images=[image], return_tensors="pt", **settings))

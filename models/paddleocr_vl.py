"""PaddleOCR-VL: SigLIP with resized positions and 2-D RoPE, a 2 x 2 projector, and an ERNIE-4.5 decoder."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor, nn

from ocrcli.engine.device import Placement
from ocrcli.models.base import Prompt
from ocrcli.models.decoder import Decoder
from ocrcli.models.norms import LayerNorm
from ocrcli.models.patches import Pack, block_prompt, fit_to_blocks
from ocrcli.models.settings import Settings, decoder_config, image_settings, read_json
from ocrcli.models.siglip import Siglip
from ocrcli.models.vision import Normaliser
from ocrcli.models.vocabulary import ChatVocabulary
from ocrcli.models.weights import Weights

FROM_TRANSFORMERS = {
    r"^model\.visual\.": "visual.",
    r"^model\.projector\.": "mlp_AR.",
    r"^model\.language_model\.": "model.",
}
# Left over from SigLIP's own training. Fine-tunes may lack them.
UNUSED = r"visual\.vision_model\.(head|embeddings\.packing_position_embedding)\."


def load(folder: Path, placement: Placement) -> "PaddleOcrVl":
    return PaddleOcrVl(
        read_json(folder / "config.json"),
        image_settings(folder),
        ChatVocabulary(folder),
        Weights.from_folder(folder, placement),
    )


class PaddleOcrVl:
    repeat_rule = lookahead = None

    def __init__(
        self, config: Settings, image: Settings, vocabulary: ChatVocabulary, weights: Weights
    ) -> None:
        self.vocabulary = vocabulary
        self.image_token_id: int = config["image_token_id"]
        self.stop_ids = frozenset([vocabulary.token_id("</s>")])  # config.json names none
        # The vendor's file has the two limits at its top, and transformers moves them into `size`.
        size = image.get("size") or {}
        self._limits = {
            "min_pixels": image.get("min_pixels") or size["shortest_edge"],
            "max_pixels": image.get("max_pixels") or size["longest_edge"],
        }
        self.normalise = Normaliser(image["image_mean"], image["image_std"], weights.placement)

        weights = weights.renamed(FROM_TRANSFORMERS)
        weights.ignore(UNUSED)
        text = decoder_config(config.get("text_config", config))
        self.vision = Siglip(weights / "visual.vision_model", config["vision_config"])
        self._merge: int = config["vision_config"]["spatial_merge_size"]
        merged = self.vision.hidden * self._merge**2
        self.projector_norm = LayerNorm(weights / "mlp_AR.pre_norm", self.vision.hidden, eps=1e-5)
        self.projector = nn.Sequential(
            weights.linear(merged, {"mlp_AR.linear_1": merged}, bias=True),
            nn.GELU(),
            weights.linear(merged, {"mlp_AR.linear_2": text.hidden}, bias=True),
        )
        # Never tied, though transformers' default says so in the config.json of a copy that it saved.
        self.decoder = Decoder(weights / "model", text, weights / "lm_head")
        weights.check_all_used()

    def prepare(self, image: Image.Image, instruction: str, settings: Settings) -> Prompt:
        limits, block = {**self._limits, **settings}, self.vision.patch * self._merge
        size = resized(*image.size, block, limits["min_pixels"], limits["max_pixels"])
        token_ids = self.vocabulary.encode(self.vocabulary.chat(instruction))
        return block_prompt(
            token_ids, self.image_token_id, image.resize(size, Image.Resampling.BICUBIC), block
        )

    def encode(self, prompts: Sequence[Prompt], room: int = 0) -> Iterator[Tensor]:
        vision = self.vision
        pack = Pack(prompts, self.normalise, vision.patch, self._merge, vision.hidden // vision.heads)
        x = vision(pack.patches, pack.lay_out([self._positions(grid) for grid in pack.grids]), pack.attend)
        yield self.projector(self.projector_norm(x).view(-1, vision.hidden * self._merge**2))

    def _positions(self, grid: tuple[int, int]) -> Tensor:
        learnt = self.vision.positions.T.unflatten(1, (self.vision.side, -1))[None]
        stretched = nn.functional.interpolate(learnt.to(torch.float32), grid, mode="bilinear")
        return stretched[0].permute(1, 2, 0).to(learnt.dtype)


def resized(width: int, height: int, block: int, fewest: int, most: int) -> tuple[int, int]:
    if height < block:
        width, height = round(width * block / height), block
    if width < block:
        width, height = block, round(height * block / width)
    return fit_to_blocks(width, height, block, fewest, most)

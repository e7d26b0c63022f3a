"""PaddleOCR-VL: SigLIP with resized positions and 2-D RoPE, a 2 x 2 projector, and an ERNIE-4.5 decoder."""

from collections.abc import Iterator, Sequence

from PIL import Image
from torch import Tensor, nn

from ocrcli.models.base import ChatModel, Prompt
from ocrcli.models.decoder import Decoder
from ocrcli.models.layers import LayerNorm
from ocrcli.models.patches import PackedImages, block_prompt, fit_to_blocks
from ocrcli.models.settings import Settings, decoder_config
from ocrcli.models.vision import Siglip
from ocrcli.models.weights import Weights

FROM_TRANSFORMERS = {
    r"^model\.visual\.": "visual.",
    r"^model\.projector\.": "mlp_AR.",
    r"^model\.language_model\.": "model.",
}
# Left over from SigLIP's own training. Fine-tunes may lack them.
UNUSED = r"visual\.vision_model\.(head|embeddings\.packing_position_embedding)\."


class PaddleOcrVl(ChatModel):
    def _build(self, config: Settings, image: Settings, weights: Weights) -> None:
        self.stop_ids = frozenset([self.vocabulary.token_id("</s>")])  # config.json names none
        self._limits = pixel_limits(image)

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
        image = image.resize(size, Image.Resampling.BICUBIC)
        return block_prompt(self.vocabulary.chat_ids(instruction), self.image_token_id, image, block)

    def encode(self, prompts: Sequence[Prompt], batch_tokens: int = 0) -> Iterator[Tensor]:
        vision, device = self.vision, self.decoder.placement.device
        pack = PackedImages(prompts, self.normalise, self._merge, vision.hidden // vision.heads, device)
        x = vision(pack.patches, self._positions(pack.centres), pack.attend)
        yield self.projector(self.projector_norm(x).view(-1, vision.hidden * self._merge**2))

    def _positions(self, centres: Tensor) -> Tensor:
        """Return the learnt grid of positions, stretched bilinearly over each image, at each patch."""
        learnt = self.vision.positions.T.unflatten(1, (self.vision.side, -1))[None]
        edge = 1 - 1 / self.vision.side  # the outermost cells' centres. MPS has no padding mode "border"
        points = (2 * centres.flip(1) - 1).clamp(-edge, edge)
        sampled = nn.functional.grid_sample(learnt.float(), points[None, None], align_corners=False)
        return sampled[0, :, 0].T.to(learnt.dtype)


def pixel_limits(image: Settings) -> dict[str, int]:
    """Return an image's least and greatest area. transformers moves the vendor's two keys into `size`."""
    edges = {"min_pixels": "shortest_edge", "max_pixels": "longest_edge"}
    return {key: image.get(key) or image["size"][edge] for key, edge in edges.items()}


def resized(width: int, height: int, block: int, fewest: int, most: int) -> tuple[int, int]:
    if height < block:
        width, height = round(width * block / height), block
    if width < block:
        width, height = block, round(height * block / width)
    return fit_to_blocks(width, height, block, fewest, most)


load = PaddleOcrVl.load

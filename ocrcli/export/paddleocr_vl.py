"""PaddleOCR-VL. llama.cpp pairs its RoPE as the checkpoint does, so no row moves."""

import math

from ocrcli.export.decoder import decoder_sizes, plan_decoder
from ocrcli.export.plan import Plan, layers, refuse_others, under
from ocrcli.export.siglip import plan_siglip
from ocrcli.models.paddleocr_vl import FROM_TRANSFORMERS, UNUSED
from ocrcli.models.settings import Settings
from ocrcli.models.weights import Weights


def plan(config: Settings, image: Settings, weights: Weights) -> list[Plan]:
    weights = weights.renamed(FROM_TRANSFORMERS)
    weights.ignore(UNUSED)
    sizes = decoder_sizes(config.get("text_config", config))
    text = plan_decoder("paddleocr", sizes, weights / "model", head=weights)

    vision = config["vision_config"]
    refuse_others(vision, spatial_merge_size=2)
    tower = plan_siglip("paddleocr", weights / "visual.vision_model", vision, image, sizes.hidden)
    fewest = image.get("min_pixels") or image["size"]["shortest_edge"]
    most = image.get("max_pixels") or image["size"]["longest_edge"]
    limits = {"image_min_pixels": fewest, "image_max_pixels": most, "image_size": math.isqrt(most)}
    tower.keys.update(under("clip.vision", limits))
    merged = 4 * vision["hidden_size"]
    projector = {
        "mm.input_norm": ("pre_norm", (vision["hidden_size"],)),
        "mm.1": ("linear_1", (merged, merged)),
        "mm.2": ("linear_2", (sizes.hidden, merged)),
    }
    tower.tensors.update(layers(weights / "mlp_AR", projector, bias=True))
    weights.check_all_used()
    return [text, tower]

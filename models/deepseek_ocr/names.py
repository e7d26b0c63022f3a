"""The vendor's tensor names, from those that transformers gives them."""

from ocrcli.models.weights import Weights

_SAM = r"^model\.vision_tower\.sam_encoder\."
_BOTH = {
    r"^model\.language_model\.": "model.",
    r"^model\.multi_modal_projector\.": "model.projector.layers.",
    r"^model\.view_separator": "model.view_seperator",  # sic
    _SAM + r"layers\.(\d+)\.layer_norm": r"model.sam_model.blocks.\1.norm",
    _SAM + r"layers\.": "model.sam_model.blocks.",
    _SAM + r"patch_embed\.projection": "model.sam_model.patch_embed.proj",
    _SAM + r"neck\.conv1": "model.sam_model.neck.0",
    _SAM + r"neck\.layer_norm1": "model.sam_model.neck.1",
    _SAM + r"neck\.conv2": "model.sam_model.neck.2",
    _SAM + r"neck\.layer_norm2": "model.sam_model.neck.3",
    _SAM + r"proj\.conv1": "model.sam_model.net_2",
    _SAM + r"proj\.conv2": "model.sam_model.net_3",
    _SAM: "model.sam_model.",
}
_SECOND_STAGE = {
    r"^model\.vision_tower\.query_(\d+)_resolution": r"model.qwen2_model.query_\1",
    r"^model\.vision_tower\.vision_encoder\.(layers|norm)\.": r"model.qwen2_model.model.model.\1.",
    r"^model\.vision_tower\.vision_encoder\.encoder\.": "model.vision_model.transformer.",
    r"^model\.vision_tower\.vision_encoder\.": "model.vision_model.",
}


def to_vendor_names(weights: Weights) -> Weights:
    return weights.renamed(_BOTH | _SECOND_STAGE)

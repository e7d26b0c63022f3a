"""PP-DocLayoutV3 and V4 with random weights."""

from pathlib import Path
from typing import Any

import torch
import transformers

_TINY: dict[str, Any] = {
    "backbone_config": {
        "model_type": "hgnet_v2",
        "stem_channels": [3, 4, 4],
        "stage_in_channels": [4, 8, 8, 8],
        "stage_mid_channels": [4] * 4,
        "stage_out_channels": [8] * 4,
        "hidden_sizes": [8] * 4,
        "stage_num_blocks": [1] * 4,
        "stage_numb_of_layers": [1] * 4,
    },
    "encoder_in_channels": [8] * 3,
    "decoder_in_channels": [16] * 3,
    "encoder_hidden_dim": 16,
    "d_model": 16,
    "encoder_ffn_dim": 16,
    "decoder_ffn_dim": 16,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 2,
    "decoder_layers": 1,
}


def random_layout_model(full_size: bool, version: int = 3, **settings: Any) -> Any:
    """Return transformers' network, with weights uneven enough that a wrong wire changes the result."""
    torch.manual_seed(0)
    if not full_size:
        stages = {"out_features": ["stage1"] * (version == 3) + ["stage2", "stage3", "stage4"]}
        masks = {"mask_feature_channels": [8, 8], "x4_feat_dim": 8} if version == 3 else {}
        settings = _TINY | {"backbone_config": _TINY["backbone_config"] | stages} | masks | settings
    config = getattr(transformers, f"PPDocLayoutV{version}Config")(**{"num_labels": 25} | settings)
    model = getattr(transformers, f"PPDocLayoutV{version}ForObjectDetection")(config)
    for name, tensor in model.state_dict().items():
        if tensor.ndim > 1:  # as initialised, they fade the picture out and all boxes coincide
            gain = 2 if "backbone" in name else 1  # for what ReLU takes away
            tensor.normal_(std=(gain / tensor[0].numel()) ** 0.5)
        elif name.endswith(("weight", "running_var")):
            tensor.uniform_(0.7, 1.3)
        elif tensor.is_floating_point():
            tensor.add_(torch.randn_like(tensor), alpha=0.05)
    model.model.enc_output[0].bias.data.zero_()  # or the blanked cells at the edge may become every query
    return model.eval()


def write_layout_model(folder: Path, full_size: bool, queries: int = 300, version: int = 3) -> Path:
    """Untrained, it is sure of nothing. So it is made to call each query a piece of text."""
    # With `mask_enhanced`, boxes start from the masks, and a random mask is empty or covers the page.
    settings = {"mask_enhanced": False} if version == 3 else {}
    model = random_layout_model(full_size, version, num_queries=queries, **settings)
    for name, tensor in model.state_dict().items():
        if name.endswith("bias") and ("score_head" in name or "class_embed" in name):
            tensor.fill_(-10.0)[22] = 10.0
    model.save_pretrained(folder)
    return folder

"""PP-DocLayoutV3 with random weights."""

from pathlib import Path
from typing import Any

import torch
from transformers import PPDocLayoutV3Config, PPDocLayoutV3ForObjectDetection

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
        "out_features": ["stage1", "stage2", "stage3", "stage4"],
    },
    "encoder_in_channels": [8] * 3,
    "decoder_in_channels": [16] * 3,
    "mask_feature_channels": [8, 8],
    "x4_feat_dim": 8,
    "encoder_hidden_dim": 16,
    "d_model": 16,
    "encoder_ffn_dim": 16,
    "decoder_ffn_dim": 16,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 2,
    "decoder_layers": 1,
}


def write_layout_model(folder: Path, full_size: bool, queries: int = 300) -> Path:
    """Untrained, it is sure of nothing. So it is made to call each query a piece of text."""
    torch.manual_seed(0)
    # With `mask_enhanced`, boxes start from the masks, and a random mask is empty.
    settings: dict[str, Any] = {"num_labels": 25, "num_queries": queries, "mask_enhanced": False}
    settings |= {} if full_size else _TINY
    model = PPDocLayoutV3ForObjectDetection(PPDocLayoutV3Config(**settings))
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            if name.endswith("score_head.bias"):
                parameter.fill_(-20.0)[22] = 20.0
            elif parameter.ndim > 1:  # as initialised, they fade the picture out and all boxes coincide
                parameter.normal_(std=parameter[0].numel() ** -0.5)
    model.save_pretrained(folder)
    return folder

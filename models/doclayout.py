"""PP-DocLayoutV3 and V4: transformers' layers, joined so that a pass launches little and never waits.

transformers' own pass computes every head at every decoder layer, as training needs. For V3 that is 600 MB of
masks a page. Here the heads run once, and each batch norm is folded into its convolution.
"""

import json
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from ocrcli.core.errors import ModelError
from ocrcli.engine.device import CPU_FLOAT32
from ocrcli.models.pretrained import load_network

_EDGE = 1e-5  # the nearest to 0 or 1 that a coordinate is taken to be, as in training


class Queries(NamedTuple):
    """What the network makes of each of its queries. The first two axes are the page and the query."""

    logits: Tensor  # for each label
    # In shares of the page, a centre's x and y. Then V3 has a width and a height, and V4 has the x and y of
    # four corners, measured from the centre, plus a half.
    boxes: Tensor
    precedes: Tensor  # for each other query, the logit that this one is read earlier
    leads_to: Tensor | None = None  # V4: the same, that the other is read straight after this one
    # V3: a query's mask is these weights times the page's [weight, row, column] features.
    mask_weights: Tensor | None = None
    mask_features: Tensor | None = None


class LayoutNetwork(nn.Module):
    """The part that the two versions share."""

    def __init__(self, parts: Any) -> None:
        super().__init__()
        if getattr(parts.config, "learn_initial_query", False):
            raise ModelError("A layout model with learn_initial_query is not supported.")
        self.parts = parts
        _fold_batch_norms(parts)
        _merge_branches(parts.encoder)
        parts.to(memory_format=torch.channels_last)  # as pixels come, or each call would copy the kernels

    def _first_queries(self, maps: list[Tensor]) -> tuple[Tensor, Tensor, dict[str, Any]]:
        """Return the likeliest cells' states and box logits, and what a decoder layer needs to see all."""
        parts = self.parts
        maps = [project(each) for project, each in zip(parts.decoder_input_proj, maps, strict=True)]
        shapes = tuple(tuple(each.shape[2:]) for each in maps)
        cells = torch.cat([each.flatten(2).mT for each in maps], dim=1)
        anchors, is_inside = parts.generate_anchors(shapes, device=cells.device)  # which it caches
        states = parts.enc_output(cells * is_inside)
        best = parts.enc_score_head(states).amax(dim=2).topk(parts.config.num_queries).indices
        states = states.take_along_dim(best[..., None], dim=1)
        context = {"encoder_hidden_states": cells, "spatial_shapes_list": shapes}
        return states, parts.enc_bbox_head(states) + anchors[0][best], context

    def _projected(self, maps: list[Tensor]) -> list[Tensor]:
        return [project(each) for project, each in zip(self.parts.encoder_input_proj, maps, strict=True)]


class _V3(LayoutNetwork):
    def forward(self, pixels: Tensor) -> Queries:
        parts, decoder = self.parts, self.parts.decoder
        finest, *maps = parts.backbone.model(pixels).feature_maps
        encoded = parts.encoder(self._projected(maps), [finest])
        states, box_logits, context = self._first_queries(encoded.last_hidden_state)
        if parts.mask_enhanced:
            weights = parts.mask_query_head(parts.decoder_norm(states))
            box_logits = _boxes_around(masks_of(weights, encoded.mask_feat) > 0).logit(_EDGE)
        boxes = box_logits.sigmoid()
        for layer in decoder.layers:
            states = layer(states, decoder.query_pos_head(boxes), boxes[:, :, None], **context)
            boxes = (decoder.bbox_embed(states) + boxes.logit(_EDGE)).sigmoid()
        states = parts.decoder_norm(states)
        # Only the part above the diagonal is filled.
        upper = parts.decoder_global_pointer(parts.decoder_order_head[-1](states)).triu(diagonal=1)
        weights = parts.mask_query_head(states)
        return Queries(decoder.class_embed(states), boxes, upper - upper.mT, None, weights, encoded.mask_feat)


class _V4(LayoutNetwork):
    def forward(self, pixels: Tensor) -> Queries:
        encoded = self.parts.encoder(self._projected(self.parts.backbone.model(pixels).feature_maps))
        states, box_logits, context = self._first_queries(encoded.last_hidden_state)
        found = self.parts.decoder(inputs_embeds=states, reference_points=box_logits, **context)
        boxes = found.intermediate_reference_points[:, -1]
        return Queries(found.logits, boxes, found.relative_order_logits, found.successor_order_logits)


_VERSIONS = {
    "pp_doclayout_v3": (_V3, "PPDocLayoutV3ForObjectDetection"),
    "pp_doclayout_v4": (_V4, "PPDocLayoutV4ForObjectDetection"),
}


def load(folder: Path) -> LayoutNetwork:
    """Load either version on the CPU, in float32: 16 bits would move a box by several pixels."""
    kind = json.loads((folder / "config.json").read_bytes()).get("model_type")
    if kind not in _VERSIONS:
        raise ModelError(
            f"The model in {folder} is of the type {kind}. A layout model must be PP-DocLayoutV3 or V4, "
            "from a repository whose name ends in _safetensors."
        )
    network, name = _VERSIONS[kind]
    return network(load_network(getattr(transformers, name), folder, CPU_FLOAT32).model)


def masks_of(weights: Tensor, features: Tensor) -> Tensor:
    """Return the logit of each cell of each query's mask, as [page, query, row, column]."""
    return (weights @ features.flatten(2)).unflatten(2, features.shape[2:])


def _boxes_around(masks: Tensor) -> Tensor:
    """Return the centre and the size of each square mask's cells, as shares. An empty one gets zeros."""
    side = masks.shape[-1]
    is_reached = torch.stack([masks.any(dim=2), masks.any(dim=3)], dim=2)
    counts = torch.arange(1, side + 1, device=masks.device)
    ends = (is_reached * counts).amax(dim=3)
    starts = torch.minimum(side - (is_reached * counts.flip(0)).amax(dim=3), ends)
    return torch.cat([(starts + ends) / 2, ends - starts], dim=2) / side


@torch.no_grad()
def _fold_batch_norms(network: nn.Module) -> None:
    for block in [*network.modules()]:
        children: list[tuple[str, Any]] = [*block.named_children()]
        for (_, conv), (name, norm) in pairwise(children):
            if isinstance(conv, nn.Conv2d) and hasattr(norm, "running_var"):
                epsilon = getattr(norm, "eps", 1e-5)  # the backbone's frozen ones have it in their code
                conv.weight, conv.bias = fuse_conv_bn_weights(
                    conv.weight,
                    conv.bias,
                    norm.running_mean,
                    norm.running_var,
                    epsilon,
                    norm.weight,
                    norm.bias,
                )
                setattr(block, name, nn.Identity())


@torch.no_grad()
def _merge_branches(encoder: Any) -> None:
    """Make one convolution of each sum of a 3 x 3 and a 1 x 1, once their batch norms are folded."""
    for stage in (*encoder.fpn_blocks, *encoder.pan_blocks):
        for place, block in enumerate([*stage.bottlenecks]):
            wide, narrow = block.conv1.conv, block.conv2.conv
            wide.weight[..., 1:2, 1:2] += narrow.weight
            wide.bias += narrow.bias
            stage.bottlenecks[place] = nn.Sequential(wide, block.activation)

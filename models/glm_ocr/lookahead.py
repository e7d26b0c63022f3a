"""GLM-OCR's multi-token prediction (MTP) layer, which guesses the token after the next."""

import torch
from torch import Tensor, nn

from ocrcli.models.decoder import Attention, DecoderConfig, DecoderLayer
from ocrcli.models.norms import RmsNorm
from ocrcli.models.weights import Weights


class MtpLayer(nn.Module):
    def __init__(self, weights: Weights, config: DecoderConfig) -> None:
        super().__init__()
        hidden, eps = config.hidden, config.norm_eps
        # The decoder's own two vocabulary tables serve in place of this layer's, which saves 365 MB.
        weights.ignore(r"(embed_tokens|shared_head\.head)\.weight")
        self.token_norm = RmsNorm(weights / "enorm", hidden, eps)
        self.state_norm = RmsNorm(weights / "hnorm", hidden, eps)
        self.join = weights.linear(2 * hidden, {"eh_proj": hidden})
        self.layer = DecoderLayer(weights, config.layers, config)
        self.norm = RmsNorm(weights / "shared_head.norm", hidden, eps)

    def forward(
        self, following: Tensor, states: Tensor, cos: Tensor, sin: Tensor, attend: Attention
    ) -> Tensor:
        x = self.join(torch.cat([self.token_norm(following), self.state_norm(states)], dim=-1))
        return self.norm(self.layer(x, cos, sin, attend))

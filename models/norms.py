import torch
from torch import Tensor, nn

from ocrcli.engine import cpu
from ocrcli.models.weights import Weights


class LayerNorm(nn.Module):
    def __init__(self, weights: Weights, size: int, eps: float) -> None:
        super().__init__()
        self.weight = weights.parameter("weight", size)
        self.bias = weights.parameter("bias", size)
        self.eps = eps

    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.layer_norm(x, x.shape[-1:], self.weight, self.bias, self.eps)


class RmsNorm(nn.Module):
    def __init__(self, weights: Weights, size: int, eps: float) -> None:
        super().__init__()
        self.weight = weights.parameter("weight", size)
        self.eps = eps

    def forward(self, x: Tensor) -> Tensor:
        if cpu.serves(x):
            return cpu.rms_norm(x, self.weight, self.eps)
        return torch.rms_norm(x, x.shape[-1:], self.weight, self.eps)

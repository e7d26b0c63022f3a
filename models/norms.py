import torch
from torch import Tensor, nn

from ocrcli.engine.device import CPU_FLOAT32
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
        # torch fuses this norm on a GPU only. On a CPU it is a dozen small ops, whose overhead came to
        # a twentieth of a decode step; w * sqrt(n) * x / hypot(|x|, sqrt(n * eps)) is the same in four.
        self.unfused = weights.placement == CPU_FLOAT32
        if self.unfused:
            self.gain = self.weight * size**0.5
            self.floor = torch.tensor((size * eps) ** 0.5)

    def forward(self, x: Tensor) -> Tensor:
        if self.unfused:
            return (x * self.gain).div_(torch.linalg.vector_norm(x, dim=-1, keepdim=True).hypot_(self.floor))
        return torch.rms_norm(x, x.shape[-1:], self.weight, self.eps)

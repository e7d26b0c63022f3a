"""Where a model runs and in which number format, and how tensors get there without stalling the host."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor

from ocrcli.core.errors import DeviceError, ModelError, explain_device_failure
from ocrcli.core.nvidia import gpu_troubles, usable_gpus

_BFLOAT16_CAPABILITY = 8  # CUDA compute capability. An older card only emulates bfloat16


@dataclass(frozen=True)
class Placement:
    device: torch.device
    dtype: torch.dtype
    quant: str = "none"  # of the decoder's weights
    # Matrix products are in integers, on a CPU with units for that. All between them stays in `dtype`.
    integer_products: bool = False

    def __str__(self) -> str:
        weights = "" if self.quant == "none" else f" with {self.quant} weights"
        products = "integers and " if self.integer_products else ""
        return f"{self.device} in {products}{str(self.dtype).removeprefix('torch.')}{weights}"

    @property
    def is_cpu_float32(self) -> bool:
        return self.device.type == "cpu" and self.dtype == torch.float32

    def selected(self) -> AbstractContextManager[object]:
        """Return a context that makes this GPU current. Triton and graphs use that one, not the tensors'."""
        return torch.cuda.device(self.device) if self.device.type == "cuda" else nullcontext()


CPU_FLOAT32 = Placement(torch.device("cpu"), torch.float32)


def choose_placement(device: str = "auto", dtype: str = "auto", quant: str = "none") -> Placement:
    chosen = _choose_device(device)
    with explain_device_failure(chosen):  # asking what a GPU can do is what starts it
        return Placement(chosen, _choose_dtype(dtype, chosen), quant)


def _choose_device(name: str) -> torch.device:
    if name == "auto":
        name = _best_device()
    kind, _, number = name.partition(":")
    if kind == "cuda":
        index, count = int(number or 0), torch.cuda.device_count()
        if trouble := gpu_troubles().get(index):
            raise DeviceError(trouble)
        if index >= count:
            raise DeviceError(
                f"Device {name} is unavailable: torch {torch.__version__} sees {count} CUDA GPU(s). "
                "Run `ocr doctor` to see which devices it can use."
            )
        return torch.device("cuda", index)
    if kind == "mps" and not torch.backends.mps.is_available():
        raise DeviceError("Device mps is unavailable: it needs a Mac with Apple silicon. Use --device auto.")
    return torch.device(kind)


def _best_device() -> str:
    if gpus := usable_gpus():
        return f"cuda:{gpus[0]}"
    if torch.version.hip and torch.cuda.is_available():  # torch calls AMD's GPUs cuda too
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def _choose_dtype(name: str, device: torch.device) -> torch.dtype:
    has_bfloat16 = (
        device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= _BFLOAT16_CAPABILITY
    )
    if name == "auto":
        # Never float16, which these models can overflow. A CPU gets the speed of 16-bit weights
        # in float32 too (see linear.py), and torch cannot tell which Macs have bfloat16 units.
        return torch.bfloat16 if has_bfloat16 else torch.float32
    if name == "bfloat16" and device.type == "cuda" and not has_bfloat16:
        raise ModelError(f"The GPU {device} has no bfloat16 units. Use --dtype float32.")
    return getattr(torch, name)


def pinned(tensor: Tensor, device: torch.device) -> Tensor:
    """Return a page-locked copy for a GPU, which can fetch no other by itself. Any thread may call this."""
    return tensor.pin_memory() if device.type == "cuda" and tensor.is_cpu else tensor


def upload(tensor: Tensor, device: torch.device) -> Tensor:
    return pinned(tensor, device).to(device, non_blocking=device.type == "cuda")


def upload_integers(numbers: object, device: torch.device) -> Tensor:
    return upload(torch.tensor(numbers, dtype=torch.long), device)


def upload_alongside(tensor: Tensor, device: torch.device) -> Tensor:
    """Upload something large, such as pixels, on another stream while the GPU works through its queue."""
    if device.type != "cuda" or not tensor.is_cpu:
        return tensor.to(device)
    working, copying = torch.cuda.current_stream(device), _copying_stream(device)
    with torch.cuda.stream(copying):
        arrived = upload(tensor, device)
    working.wait_stream(copying)
    arrived.record_stream(working)
    return arrived


@cache
def _copying_stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)

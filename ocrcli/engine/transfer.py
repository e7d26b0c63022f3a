"""Moves tensors to the device without making the host wait for work that is queued there."""

from functools import cache

import torch
from torch import Tensor


def pinned(tensor: Tensor, device: torch.device) -> Tensor:
    """A GPU can fetch only page-locked memory by itself. Locking is a copy, which any thread may make."""
    return tensor.pin_memory() if device.type == "cuda" else tensor


def upload(tensor: Tensor, device: torch.device) -> Tensor:
    return pinned(tensor, device).to(device, non_blocking=device.type == "cuda")


def upload_integers(numbers: object, device: torch.device) -> Tensor:
    return upload(torch.tensor(numbers, dtype=torch.long), device)


def upload_alongside(tensor: Tensor, device: torch.device) -> Tensor:
    """For pixels, which are large: the copy runs while the GPU works through its queue."""
    if device.type != "cuda":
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

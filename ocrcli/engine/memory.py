"""How much memory a device has left, and what to say when that is too little."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ocrcli.core.errors import NoMemoryError
from ocrcli.core.heap import trim_heap
from ocrcli.core.machine import free_memory

# Only torch's CUDA allocator has an exception class for running out. All the others raise RuntimeError.
_OUT_OF_MEMORY_SIGNS = (
    "out of memory",
    "not enough memory",
    "bad_alloc",
    os.strerror(errno.ENOMEM).lower(),
    "status_alloc_failed",  # cuBLAS and its kin, which allocate for themselves
    "_allocation_failed",  # cuDNN
    "cublas_status_not_initialized when calling `cublascreate",  # it had no room for its workspace
    "invalid buffer size",  # MPS, for one tensor that is too large
)


def free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        held_for_reuse = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + held_for_reuse
    return free_memory()


def return_freed_memory(device: torch.device) -> None:
    """Give freed memory back to the system. The holes that loading leaves add up to a second model."""
    if device.type == "cuda":
        torch.cuda.empty_cache()
    elif device.type == "mps":
        torch.mps.empty_cache()
    else:
        trim_heap()


def require_memory(device: torch.device, model: str, needed_gb: float) -> None:
    free_gb = free_bytes(device) / 1e9
    if free_gb < needed_gb:
        raise NoMemoryError(
            f"Too little memory on {device}: {model} needs {needed_gb:.1f} GB and {max(free_gb, 0):.1f} GB "
            f"is free. {_remedy(device)} `ocr models list` shows what each model needs."
        )


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(
        sign in str(error).lower() for sign in _OUT_OF_MEMORY_SIGNS
    )


@contextmanager
def explain_out_of_memory(device: torch.device) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if is_out_of_memory(error):
            raise NoMemoryError(f"Ran out of memory on {device}. {_remedy(device)}") from error
        raise


def _remedy(device: torch.device) -> str:
    if device.type == "cpu":
        return "Close other programs, or raise this process's memory limit."
    return "Close other programs that use the GPU, or use --quant 8bit or --device cpu."

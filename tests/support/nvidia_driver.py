"""A stand-in for NVIDIA's driver, and for the build of torch that is installed."""

import ctypes
from functools import cache
from types import SimpleNamespace

import torch

from ocrcli.core import nvidia

CPU_BUILD = nvidia.TorchBuild("2.13.0+cpu", None, False)
CUDA_13_BUILD = nvidia.TorchBuild("2.13.0+cu130", (13, 0), False)
CUDA_12_BUILD = nvidia.TorchBuild("2.13.0+cu126", (12, 6), False)
_KERNELS = {
    CPU_BUILD: "",
    CUDA_13_BUILD: "sm_75 sm_80 sm_86 sm_90 sm_100 sm_120 compute_120",
    CUDA_12_BUILD: "sm_50 sm_60 sm_70 sm_75 sm_80 sm_86 sm_90",
}
CARDS = {"GTX 1080": (6, 1), "V100": (7, 0), "T4": (7, 5), "RTX 3060": (8, 6), "RTX 5090": (12, 0)}


def install_gpus(monkeypatch, *cards, build=CUDA_13_BUILD, driver_cuda=13000, status=0):
    def answers(value_of):
        return lambda answer, *arguments: setattr(answer._obj, "value", value_of(*arguments))

    driver = SimpleNamespace(
        cuInit=lambda flags: status,
        cuDriverGetVersion=answers(lambda: driver_cuda),
        cuDeviceGetCount=answers(lambda: len(cards)),
        cuDeviceGet=answers(lambda index: index),
        cuDeviceGetAttribute=answers(lambda attribute, index: CARDS[cards[index]][attribute - 75]),
        cuDeviceGetName=lambda name, size, index: setattr(name, "value", cards[index].encode()),
    )
    monkeypatch.setattr(nvidia, "ctypes", SimpleNamespace(**vars(ctypes) | {"CDLL": lambda name: driver}))
    monkeypatch.setattr(nvidia, "torch_build", lambda: build)
    monkeypatch.setattr(nvidia, "_examine_gpus", cache(nvidia._examine_gpus.__wrapped__))
    monkeypatch.setattr(torch.cuda, "get_arch_list", _KERNELS[build].split)

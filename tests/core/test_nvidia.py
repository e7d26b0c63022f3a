"""Which NVIDIA GPUs the installed torch can use, and what is said of the others."""

import pytest
import torch
from nvidia_driver import CPU_BUILD, CUDA_12_BUILD, CUDA_13_BUILD, install_gpus

from ocrcli.catalog.checkpoints import find_checkpoint
from ocrcli.core.nvidia import gpu_troubles, torch_build, usable_gpus


def install(tag):
    return f"run: pip install torch==2.13.0+{tag} --index-url https://download.pytorch.org/whl/{tag}"


@pytest.mark.parametrize(
    ("card", "build", "driver_cuda", "cause", "remedy"),
    [
        ("RTX 3060", CPU_BUILD, 13000, "for the CPU alone", f"use it, {install('cu130')}"),
        ("RTX 3060", CPU_BUILD, 12040, "for the CPU alone", f"use it, {install('cu126')}"),
        ("GTX 1080", CPU_BUILD, 13000, "for the CPU alone", f"use it, {install('cu126')}"),
        ("RTX 3060", CUDA_13_BUILD, 12040, "the driver knows only CUDA 12", f"use it, {install('cu126')}"),
        ("RTX 5090", CUDA_13_BUILD, 12080, "the driver knows only CUDA 12", "release 580 or later."),
        ("GTX 1080", CUDA_13_BUILD, 11040, "knows only CUDA 11", f"525 or later, and {install('cu126')}"),
        ("GTX 1080", CUDA_13_BUILD, 13000, "no kernels for compute capability 6.1", install("cu126")),
        ("V100", CUDA_13_BUILD, 13000, "no kernels for compute capability 7.0", install("cu126")),
        ("RTX 5090", CUDA_12_BUILD, 13000, "no kernels for compute capability 12.0", install("cu130")),
    ],
)
def test_a_gpu_that_torch_cannot_use_has_a_cause_and_a_remedy(
    monkeypatch, card, build, driver_cuda, cause, remedy
):
    install_gpus(monkeypatch, card, build=build, driver_cuda=driver_cuda)
    (trouble,) = gpu_troubles().values()
    assert card in trouble and cause in trouble and trouble.endswith(remedy)
    assert find_checkpoint("auto").name == "granite-docling"


def test_an_old_gpu_does_not_hide_a_new_one(monkeypatch):
    install_gpus(monkeypatch, "GTX 1080", "T4", "RTX 5090")
    assert (usable_gpus(), [*gpu_troubles()]) == ([1, 2], [0])
    assert find_checkpoint("auto").name == "paddleocr-vl"


@pytest.mark.parametrize(("card", "kernels"), [("GTX 1080", "sm_60"), ("V100", "compute_61")])
def test_another_makers_build_is_asked_which_kernels_it_has(monkeypatch, card, kernels):
    install_gpus(monkeypatch, card)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_90a", kernels])
    assert usable_gpus() == [0]


@pytest.mark.parametrize(("status", "said"), [(100, []), (803, [True])])
def test_a_broken_driver_is_reported_and_one_with_no_gpu_is_not(monkeypatch, status, said):
    install_gpus(monkeypatch, "T4", status=status)
    assert ["CUDA error 803" in trouble for trouble in gpu_troubles().values()] == said
    assert usable_gpus() == []


def test_the_build_that_is_read_from_the_disk_is_torchs():
    build = torch_build()
    assert build.version == torch.__version__
    assert (build.cuda and "{}.{}".format(*build.cuda)) == torch.version.cuda

"""This machine's NVIDIA GPUs, and whether the installed torch can use them.

The driver is asked directly. torch takes seconds to import, and a build of it for the CPU sees no GPU at all.
"""

import ctypes
import os
import runpy
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

Version = tuple[int, int]

_NO_GPU = (34, 100)  # the driver's statuses CUDA_ERROR_STUB_LIBRARY and CUDA_ERROR_NO_DEVICE
_CAPABILITY_ATTRIBUTES = (75, 76)  # the driver's numbers for a compute capability's two parts
_FIRST_DRIVERS = {12: 525, 13: 580}  # the driver release that each major version of CUDA needs


@dataclass(frozen=True)
class _Wheel:
    """A build of torch that its makers publish."""

    cuda: Version
    oldest: Version  # compute capability that it has kernels for
    newest_major: int

    def covers(self, capability: Version) -> bool:
        return self.oldest <= capability and capability[0] <= self.newest_major


# Every release that we support has both. The newer is first, and stands for all from CUDA 12.8 on.
_WHEELS = (_Wheel((13, 0), (7, 5), 12), _Wheel((12, 6), (5, 0), 9))


@dataclass(frozen=True)
class TorchBuild:
    version: str
    cuda: Version | None
    is_for_amd: bool


@cache
def torch_build() -> TorchBuild:
    """Return what the installed torch was built for, without importing it."""
    spec = find_spec("torch")
    assert spec and spec.origin
    facts = runpy.run_path(str(Path(spec.origin).with_name("version.py")))
    major, minor, *_ = map(int, (facts["cuda"] or "0.0").split("."))
    return TorchBuild(facts["__version__"], (major, minor) if major else None, bool(facts["hip"]))


def usable_gpus() -> list[int]:
    """Return the numbers of the GPUs that torch can use."""
    return [index for index, trouble in enumerate(_examine_gpus()) if not trouble]


def gpu_troubles() -> dict[int, str]:
    """Return, by its number, why torch cannot use each other GPU, and the remedy."""
    return {index: trouble for index, trouble in enumerate(_examine_gpus()) if trouble}


@cache
def _examine_gpus() -> list[str | None]:
    """Return the trouble, if any, of each GPU that this process may see, in torch's order."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return []
    if (status := driver.cuInit(0)) in _NO_GPU or torch_build().is_for_amd:
        return []
    if status:
        remedy = "Restart the machine, and if `nvidia-smi` then fails, reinstall the driver."
        return [f"The NVIDIA driver does not start (CUDA error {status}). {remedy}"]

    def ask(function: str, *arguments: int) -> int:
        getattr(driver, function)(ctypes.byref(answer := ctypes.c_int()), *arguments)
        return answer.value

    driver_cuda, troubles = ask("cuDriverGetVersion") // 1000, []
    for index in range(ask("cuDeviceGetCount")):
        handle, name = ask("cuDeviceGet", index), ctypes.create_string_buffer(256)
        driver.cuDeviceGetName(name, len(name), handle)
        major, minor = (ask("cuDeviceGetAttribute", each, handle) for each in _CAPABILITY_ATTRIBUTES)
        troubles.append(_trouble(name.value.decode(errors="replace"), (major, minor), driver_cuda))
    return troubles


def _trouble(name: str, capability: Version, driver_cuda: int) -> str | None:
    build = torch_build()
    if not build.cuda:
        cause = "is built for the CPU alone"
    elif driver_cuda < build.cuda[0]:
        cause = f"is built for CUDA {build.cuda[0]}, and the driver knows only CUDA {driver_cuda}"
    elif not _has_kernels(build.cuda, capability):
        cause = "has no kernels for compute capability {}.{}".format(*capability)
    else:
        return None
    return f"The {name} cannot be used: torch {build.version} {cause}. {_remedy(capability, driver_cuda)}"


def _has_kernels(cuda: Version, capability: Version) -> bool:
    if _WHEELS[cuda < (12, 8)].covers(capability):
        return True
    import torch  # only now, in case it is someone else's build

    for architecture in torch.cuda.get_arch_list():  # such as sm_86, sm_90a or compute_120
        kind, _, number = architecture.partition("_")
        built_for = divmod(int(number.rstrip("af")), 10)
        # The driver compiles a `compute` one for any later GPU. An `sm` one serves its own generation.
        if built_for <= capability and (kind == "compute" or built_for[0] == capability[0]):
            return True
    return False


def _remedy(capability: Version, driver_cuda: int) -> str:
    if not (wheels := [wheel for wheel in _WHEELS if wheel.covers(capability)]):
        return "We know of no build of torch that can use it."
    wheel = next((wheel for wheel in wheels if wheel.cuda[0] <= driver_cuda), wheels[0])
    build, tag = torch_build(), "cu{}{}".format(*wheel.cuda)
    # With the tag in the version, or pip would be content with the build that is there.
    release = build.version.partition("+")[0]
    command = f"pip install torch=={release}+{tag} --index-url https://download.pytorch.org/whl/{tag}"
    if wheel.cuda[0] <= driver_cuda:
        return f"To use it, run: {command}"
    update = f"To use it, update the NVIDIA driver to release {_FIRST_DRIVERS[wheel.cuda[0]]} or later"
    return f"{update}." if build.cuda and build.cuda[0] == wheel.cuda[0] else f"{update}, and run: {command}"

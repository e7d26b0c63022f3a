"""Builds the CPU kernels. All else is in pyproject.toml, which cannot make a build depend on the platform."""

import platform
import sys
from pathlib import Path

from setuptools import Extension, setup

FOLDER = Path("ocrcli/engine/cpu")
# By torch's name for what the processor can do.
BUILDS = {
    "avx2": ["-DLANES=8", "-mavx2", "-mfma"],
    "avx512": ["-DLANES=16", "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl", "-mfma"],
}


def kernels(name: str, flags: list[str]) -> Extension:
    return Extension(
        f"ocrcli.engine.cpu._{name}",
        sorted(map(str, FOLDER.glob("*.c"))),
        depends=sorted(map(str, FOLDER.glob("*.h"))),
        extra_compile_args=[*flags, "-O3", "-g0", "-fopenmp", "-ffp-contract=fast"],
        extra_link_args=["-fopenmp"],
        libraries=["m"],
        optional=True,  # without a compiler the install goes on, and is slower on a CPU
    )


# Elsewhere torch brings another OpenMP than the compiler's, and the two would fight over the cores.
is_supported = (sys.platform, platform.machine()) == ("linux", "x86_64")
setup(ext_modules=[kernels(*build) for build in BUILDS.items()] if is_supported else [])

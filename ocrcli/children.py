"""Child processes that exchange pickles with their parent over stdin and stdout."""

import os
import subprocess
import sys
from typing import IO, BinaryIO


def start_child(module: str, stderr: IO[bytes] | int | None, **variables: str) -> subprocess.Popen[bytes]:
    # Not multiprocessing, which would run the caller's main script a second time.
    return subprocess.Popen(
        [sys.executable, "-P", "-W", "ignore", "-m", module],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))} | variables,
        start_new_session=True,  # Ctrl-C is for the parent to handle, and must not look like a crash
    )


def pipe_to_parent() -> BinaryIO:
    """Takes stdout over, so that nothing a library prints can get into a pickle."""
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return pipe

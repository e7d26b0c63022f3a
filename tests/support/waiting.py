"""For tests of what other threads and processes do."""

import time
from contextlib import suppress
from pathlib import Path

import psutil


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def open_files(folder):
    """The documents under a folder that this process's children hold open, deleted or not."""
    paths = []
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            paths += [file.path for file in child.open_files()]
        with suppress(OSError):  # psutil leaves out a deleted file
            paths += [str(link.readlink()) for link in Path(f"/proc/{child.pid}/fd").iterdir()]
    return [path for path in paths if path.startswith(str(folder)) and ".pdf" in path]

"""A real Ray cluster on this machine's loopback addresses, which calls no other."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil


class Nodes:
    def __init__(self, home: Path) -> None:
        # Without this file the head asks three clouds' metadata services where it is, statistics or none.
        (home / "ray_bootstrap_config.yaml").write_text("{}")
        self.variables = {
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_TMPDIR": str(home),
            "RAY_AUTH_MODE": "disabled",
        }
        self._home = home
        with socket.create_server(("127.0.0.2", 0)) as free:
            self._port = free.getsockname()[1]
        self.address = f"127.0.0.2:{self._port}"
        self._started: list[subprocess.Popen[bytes]] = []

    def add(self, *flags: str) -> None:
        """The first is the head. Ray would swap 127.0.0.1 for the machine's outward address."""
        role = [f"--address={self.address}"]
        if not self._started:
            role = ["--head", f"--port={self._port}", "--include-dashboard=false", "--disable-usage-stats"]
        command = [
            *(str(Path(sys.executable).with_name("ray")), "start", "--block", *role, *flags),
            f"--node-ip-address=127.0.0.{len(self._started) + 2}",
            *(
                "--num-cpus=1",
                "--object-store-memory=100000000",
                "--min-worker-port=0",
                "--max-worker-port=0",
            ),
        ]
        models = os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface"))
        own = {"HOME": str(self._home), "HF_HOME": models, "PYTHONUNBUFFERED": "1"}
        log = self._home / f"node-{len(self._started)}.log"
        with log.open("wb") as file:
            node = subprocess.Popen(command, stdout=file, stderr=file, env=os.environ | self.variables | own)
        self._started.append(node)
        while "Ray runtime started" not in log.read_text():
            if node.poll() is not None:
                raise RuntimeError(log.read_text())
            time.sleep(0.2)

    def actors(self, node: int) -> list[psutil.Process]:
        found = []
        for process in psutil.Process(self._started[node].pid).children(recursive=True):
            with suppress(psutil.Error):
                found += [process] * " ".join(process.cmdline()).startswith("ray::Actor")
        return found

    def kill(self, node: int = -1) -> None:
        """As a power cut would: every process of it at once."""
        if (started := self._started[node]).poll() is None:
            for process in [
                psutil.Process(started.pid),
                *psutil.Process(started.pid).children(recursive=True),
            ]:
                with suppress(psutil.Error):
                    process.kill()
            started.wait()

    def close(self) -> None:
        for node in range(len(self._started)):
            self.kill(node)


@contextmanager
def two_nodes(*flags: str) -> Iterator[Nodes]:
    # Not deeper, because the paths of Ray's sockets must be short.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        nodes = Nodes(Path(home))
        try:
            nodes.add(*flags)
            nodes.add(*flags)
            yield nodes
        finally:
            nodes.close()

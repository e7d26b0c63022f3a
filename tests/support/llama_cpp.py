"""A real llama-server on a free loopback port, for the length of a `with` block."""

import base64
import io
import json
import shlex
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest

needs_llama_server = pytest.mark.skipif(
    not shutil.which("llama-server"), reason="llama.cpp's llama-server is not on PATH"
)
_START_SECONDS = 180


@dataclass(frozen=True)
class Server:
    url: str  # without /v1

    def ask(self, path, body=None, timeout=600):
        data = None if body is None else json.dumps(body).encode()
        request = Request(self.url + path, data, {"Content-Type": "application/json"})
        try:
            with build_opener(ProxyHandler({})).open(request, timeout=timeout) as response:
                return json.load(response)
        except HTTPError as error:
            error.add_note(error.read().decode(errors="replace"))
            raise

    def chat(self, image, instruction, **fields):
        file = io.BytesIO()
        image.save(file, "PNG")
        url = "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
        content = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": instruction}]
        return self.ask(
            "/v1/chat/completions", {"messages": [{"role": "user", "content": content}], **fields}
        )


@contextmanager
def llama_server(line, *flags):
    """`line` is what `ocr models export` printed."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    server = Server(f"http://127.0.0.1:{port}")
    # Its threads spin while they wait for each other, which is ruinous when other tests share the cores.
    own = ["--host", "127.0.0.1", "--port", str(port), "--threads", "1", "--no-warmup"]
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen([*shlex.split(line), *own, *flags], stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _is_ready(server):
                assert process.poll() is None, "llama-server ended before it was ready"
                assert time.monotonic() < deadline, "llama-server did not become ready"
                time.sleep(0.05)
            yield server
        finally:
            process.kill()
            process.wait()
            log.seek(0)
            print(log.read().decode(errors="replace")[-4000:])  # pytest shows it if the test fails


def _is_ready(server):
    try:
        server.ask("/health", timeout=5)
    except OSError:  # refused until it listens, then 503 until the model is loaded
        return False
    return True

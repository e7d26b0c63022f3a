"""A Hugging Face hub on loopback that serves one folder under every id, or refuses as it is told to."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from huggingface_hub import constants


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        *_, revision, name = self.path.split("/")
        hub = self.server
        path = next((own for part, own in hub.folders.items() if part in self.path), hub.folder) / name
        hub.requests.append((self.path, self.headers))
        body = b""
        if hub.refusal and self.command in hub.refused_methods:
            status, headers = hub.refusal
        elif hub.token and self.headers["Authorization"] != f"Bearer {hub.token}":
            status, headers = 401, {"X-Error-Code": "GatedRepo"}
        elif any(unknown in self.path for unknown in hub.unknown):
            status, headers = 404, {}
        elif not path.is_file():
            status, headers = 404, {"X-Error-Code": "EntryNotFound"}
        else:
            body = path.read_bytes()
            commit = "a" * 40 if revision == "main" else revision
            status, headers = 200, {"X-Repo-Commit": commit, "ETag": hashlib.sha256(body).hexdigest()}
        self.send_response(status)
        for name, value in {**headers, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


class MockHub(ThreadingHTTPServer):
    def __init__(self, folder, token=None, unknown=()):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.folder, self.token = folder, token
        self.folders = {}  # that it serves in place of that one, by a part of their ids
        self.unknown = unknown  # parts of the ids that it does not have
        self.refusal = None  # a status, and its headers
        self.refused_methods = ("HEAD", "GET")
        self.requests = []
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def serve_this_process(self, monkeypatch, tmp_path):
        for name, value in {
            "ENDPOINT": self.url,
            "HUGGINGFACE_CO_URL_TEMPLATE": self.url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "cache"),
            "HF_TOKEN_PATH": str(tmp_path / "token"),
            "HF_HUB_OFFLINE": False,
        }.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setenv("HF_TOKEN", "")

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

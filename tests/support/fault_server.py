"""An OpenAI-compatible server on loopback that reads an image's shade of grey, and fails as it is told to."""

import base64
import io
import json
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image
from stand_ins import element

GRANITE = "ibm-granite/granite-docling-258M"


@dataclass
class Call:
    """One request for a completion, and the ways to answer it."""

    handler: BaseHTTPRequestHandler
    body: dict
    at: float = field(default_factory=time.monotonic)

    def __post_init__(self):
        picture, self.prompt = self.body["messages"][0]["content"]
        png = base64.b64decode(picture["image_url"]["url"].removeprefix("data:image/png;base64,"))
        self.image = Image.open(io.BytesIO(png))
        self.shade = self.image.getpixel((0, 0))[0]

    def refuse(self, status, message="no", **headers):
        self.handler.answer(status, {"error": {"message": message}}, **headers)

    def send(self, data):
        """One event of a stream."""
        if not self.handler.has_begun:
            self.handler.begin(200, "text/event-stream")
        self.handler.wfile.write(f"data: {data if isinstance(data, str) else json.dumps(data)}\n\n".encode())

    def token(self, text, logprob=-0.1, **more):
        choice = {"delta": {"content": text}}
        if self.body.get("logprobs") and self.handler.server.gives_logprobs:
            choice["logprobs"] = {"content": [{"token": text, "logprob": logprob, **more}]}
        if self.body.get("return_token_ids"):
            choice["token_ids"] = [len(text)]
        self.send({"choices": [choice]})

    def finish(self, reason="stop", tokens=None):
        self.send({"choices": [{"delta": {}, "finish_reason": reason}]})
        if tokens and self.body.get("stream_options"):
            self.send({"choices": [], "usage": {"completion_tokens": tokens}})
        self.send("[DONE]")

    def say(self, text):
        tokens = re.findall(r"(?s)<[^<>]*>|\w+|.", text)
        written = tokens[: self.body.get("max_tokens")]
        for token in written:
            self.token(token)
        self.finish("stop" if written == tokens else "length", len(written))

    def read(self):
        self.say(element("text", f"shade {self.shade}"))

    def stall(self):
        """Until the client hangs up."""
        self.handler.connection.settimeout(30)
        self.handler.connection.recv(1)


class _Handler(BaseHTTPRequestHandler):
    has_begun = False

    def begin(self, status, kind, **headers):
        self.has_begun = True
        self.send_response(status)
        for name, value in {"Content-Type": kind, **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def answer(self, status, body, **headers):
        self.begin(status, "application/json", **headers)
        self.wfile.write(json.dumps(body).encode())

    def is_let_in(self, path):
        self.server.headers.append(self.headers)
        given = self.headers.get("Authorization")
        if self.server.authorization not in (None, given):
            self.answer(401, {"error": {"message": f"{given} is wrong"}})
        elif self.path != path:
            self.answer(404, {"detail": "Not Found"})
        return not self.has_begun

    def do_GET(self):
        server = self.server
        if server.is_loading:
            self.answer(503, {"error": {"message": "Loading model"}})
        elif self.is_let_in("/v1/models" if server.models is not None else None):
            self.answer(200, {"data": [{"id": name, "owned_by": server.engine} for name in server.models]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.is_let_in("/v1/chat/completions"):
            self.server.calls.append(call := Call(self, body))
            with suppress(ConnectionError):
                self.server.script(call)

    def log_message(self, *_):
        pass


class FaultServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, models=(GRANITE,), engine="vllm"):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.models, self.engine = models, engine
        self.script = Call.read
        self.authorization = None
        self.gives_logprobs = True
        self.is_loading = False
        self.calls, self.headers = [], []
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()


def _cut(call):
    call.token("<text>")
    call.token("half")


def _cut_mid_body(call):
    call.handler.begin(200, "text/event-stream", Content_Length="99999")
    _cut(call)


def _stall_mid_stream(call):
    _cut(call)
    call.stall()


def _error_in_stream(call):
    _cut(call)
    call.send({"error": {"message": "the engine died", "code": 500}})
    call.send("[DONE]")


def _abort(call):
    _cut(call)
    call.finish("abort")


# Each with what is said of a page that never gets anything else.
FAULTS = {
    "429": (lambda call: call.refuse(429, "slow down"), "answered 429 (slow down)"),
    "500": (lambda call: call.refuse(500, "it broke"), "answered 500 (it broke)"),
    "cut stream": (_cut, "broke off its reply"),
    "cut body": (_cut_mid_body, "gave no answer"),
    "stall": (Call.stall, "was silent for"),
    "stall in a stream": (_stall_mid_stream, "was silent for"),
    "bad JSON": (lambda call: call.send('{"choices": [{"del'), "other than the API's JSON"),
    "wrong JSON": (lambda call: call.send({"choices": "none"}), "other than the API's JSON"),
    "error in a stream": (_error_in_stream, "the engine died"),
    "abort": (_abort, "finish_reason 'abort'"),
}

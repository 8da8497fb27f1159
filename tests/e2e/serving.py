"""A running `foveal serve`, and its clients."""

import base64
import contextlib
import http.client
import io
import json
import socket
import subprocess
import uuid
from pathlib import Path

import numpy as np
import openai
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families
from user import PATIENCE

CHAT = "/v1/chat/completions"


class Server:
    def __init__(self, user, model, *options, launcher=(), env=None):
        """`model` may be a list of any length."""
        models = model if isinstance(model, list) else [model]
        self.model = str(models[0]) if models else None
        self.log = user.home / f"server-{uuid.uuid4()}.log"
        command = [*launcher, user.program, "serve", *models, "--port", 0, *options]
        with self.log.open("w") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": log}
            self.process = subprocess.Popen(list(map(str, command)), env=user.environment | (env or {}), **streams)
        line = self.process.stdout.readline().decode()
        assert line.startswith("Serving at http://127.0.0.1:"), self.logged()
        self.url = line.split()[-1]
        self.port = int(self.url.rpartition(":")[2])
        # Strict, so that every reply and chunk is validated against the client's own types.
        settings = {"base_url": self.url + "/v1", "api_key": "none", "max_retries": 0, "timeout": PATIENCE}
        self.client = openai.OpenAI(**settings, _strict_response_validation=True)
        self.lenient = openai.OpenAI(**settings)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.close()
        self.process.terminate()
        try:
            self.process.communicate(timeout=10)
        finally:
            self.process.kill()

    def logged(self):
        return self.log.read_text()

    def chat(self, *content, **options):
        return self.client.chat.completions.create(**{"model": self.model, "messages": asking(*content)} | options)

    def request(self, method, path, body=None, **headers):
        """The response, with its `text`."""
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)) as connection:
            data = json.dumps(body) if isinstance(body, dict) else body
            connection.request(method, path, data, {key.replace("_", "-"): value for key, value in headers.items()})
            response = connection.getresponse()
            response.text = response.read().decode()
        return response

    def post(self, path, **body):
        response = self.request("POST", path, body)
        assert response.status == 200, response.text
        return json.loads(response.text)

    def refusal(self, status, body, path=CHAT, method="POST", **headers):
        response = self.request(method, path, body, **headers)
        assert response.status == status, response.text
        return openai.types.ErrorObject.model_validate(json.loads(response.text)["error"])

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), PATIENCE)

    def begin(self, body):
        """A socket on which the request has been sent."""
        data = json.dumps(body).encode()
        caller = self.connect()
        caller.sendall(
            f"POST {CHAT} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(data)}\r\n\r\n".encode() + data
        )
        return caller

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.request("GET", "/metrics").text)
        samples = [sample for family in families for sample in family.samples if sample.name == "foveal_" + name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def asking(*content):
    return [{"role": "user", "content": [{"type": "text", "text": p} if isinstance(p, str) else p for p in content]}]


def linked(url, kind="image", **more):
    return {"type": f"{kind}_url", f"{kind}_url": {"url": url, **more}}


def attached(file, kind="image", **more):
    data = file.read_bytes() if isinstance(file, Path) else file
    return linked("data:application/octet-stream;base64," + base64.b64encode(data).decode(), kind, **more)


def noise(seed, width=256, height=256, changed=False):
    """A PNG. `changed` alters one level of its last pixel."""
    pixels = np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)
    pixels[-1, -1, -1] ^= changed
    out = io.BytesIO()
    Image.fromarray(pixels).save(out, "PNG")
    return out.getvalue()


def token_id(model, text):
    added = json.loads((model / "tokenizer.json").read_text())["added_tokens"]
    return next(str(token["id"]) for token in added if token["content"] == text)


def read_until(caller, text):
    received = b""
    while text not in received:
        more = caller.recv(65536)
        assert more, received
        received += more
    return received

"""Starts a server with OpenAI's API, and asks it things."""

import base64
import contextlib
import http.client
import json
import re
import socket
import subprocess
import sys
import time
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from processes import peak_bytes
from work import Work

TEXT_IN_CHUNK = re.compile(rb'"content":"[^"]')


def question(work: Work) -> dict[str, Any]:
    content: list[object] = [{"type": "text", "text": work.text}]
    if work.image:
        url = "data:image/png;base64," + base64.b64encode(work.image.read_bytes()).decode()
        content.insert(0, {"type": "image_url", "image_url": {"url": url}})
    messages = [{"role": "user", "content": content}]
    return {"messages": messages, "temperature": 0, "ignore_eos": True, "max_tokens": work.new_tokens}


class Server:
    def __init__(self, command: Sequence[object], log: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.command, self.log = [*map(str, command), "--port", str(self.port)], log
        self.peak = 0

    def __enter__(self) -> Self:
        began = time.perf_counter()
        with self.log.open("w") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log)
        while not self.is_ready():
            if self.process.poll() is not None:
                sys.exit(f"the server failed; see {self.log}")
            time.sleep(0.01)
        self.start_s = time.perf_counter() - began
        self.warm_up()
        return self

    def warm_up(self) -> None:
        """Its weights are paged in by a first request, which is not counted."""
        self.chat(Work("warming up", words=1, new_tokens=2))

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.peak = peak_bytes(self.process)

    @contextlib.contextmanager
    def request(self, path: str, body: object = None) -> Iterator[http.client.HTTPResponse]:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("POST" if body else "GET", path, json.dumps(body) if body else None)
            with connection.getresponse() as response:
                if body and response.status != 200:
                    sys.exit(f"the server answered {response.read().decode()}")
                yield response

    def is_ready(self) -> bool:
        with contextlib.suppress(ConnectionRefusedError), self.request("/health") as response:
            return response.status == 200
        return False

    def chat(self, work: Work, **fields: object) -> Any:
        with self.request("/v1/chat/completions", question(work) | fields) as response:
            return json.load(response)

    def token_times(self, work: Work) -> Generator[float, None, None]:
        """When each token of a stream arrives. Closing the generator hangs up."""
        with self.request("/v1/chat/completions", question(work) | {"stream": True}) as response:
            yield from (time.perf_counter() for line in response if TEXT_IN_CHUNK.search(line))

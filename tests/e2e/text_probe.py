"""Drives tests/probes/text_probe.cpp."""

import json
import subprocess


class Refusal:
    def __init__(self, message):
        self.message = message

    def __repr__(self):
        return f"Refusal({self.message!r})"


def ask(build, requests, folder=""):
    """Gives each request's result, or its Refusal."""
    lines = "".join(json.dumps(request) + "\n" for request in requests)
    done = subprocess.run(
        [build / "text_probe", folder], input=lines.encode(), stdout=subprocess.PIPE, check=True, timeout=300
    )
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    assert len(answers) == len(requests)
    return [Refusal(answer["error"]) if "error" in answer else answer["result"] for answer in answers]

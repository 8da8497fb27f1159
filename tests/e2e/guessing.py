"""Requests for tests/probes/engine_probe.cpp, whose guesses do not depend on the clock."""

import json
import subprocess

from serving import asking
from user import PATIENCE

SAMPLED = {"temperature": 1, "seed": 3, "presence_penalty": 0.5, "frequency_penalty": 0.3, "repetition_penalty": 1.2}
GREEDY = {"temperature": 0}


def probe(build, model, *rounds, **options):
    script = json.dumps({"options": options, "rounds": rounds})
    command = [build / "engine_probe", model]
    done = subprocess.run(command, input=script, capture_output=True, text=True, timeout=2 * PATIENCE)
    assert (done.returncode, done.stderr) == (0, "")
    return [json.loads(line) for line in done.stdout.splitlines()]


def chat(*content, **fields):
    usual = {"max_tokens": 36, "ignore_eos": True, "logprobs": True, "top_logprobs": 5}
    return {"messages": asking(*content)} | usual | fields


def answer_of(result):
    """All that guesses must leave as it is."""
    left_out = {"timings", "guesses", "cached_tokens", "preemptions"}
    return {key: value for key, value in result.items() if key not in left_out}


def total(results, count):
    return sum(result["timings"][count] for result in results)

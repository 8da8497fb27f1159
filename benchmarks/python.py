"""Times decoding from Python and through vLLM, beside the command, and rewrites docs/performance.md."""

import argparse
import json
import os
import subprocess
from pathlib import Path

from document import replace_section, table
from processes import call, made, say, standin
from speed_report import describe_cpu
from work import FOVEAL, ROOT, THREADS

PYTHON = ROOT / "build/vllm-venv/bin/python"
ROUNDS = 12
TOKENS = 48


class Timer:
    """A loaded engine in a process of its own, which answers once for each line that it is sent."""

    def __init__(self, engine: str, model: Path) -> None:
        command = [PYTHON, ROOT / "benchmarks/engines/time_python.py", engine, model, TOKENS, THREADS]
        self.process = subprocess.Popen(
            list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.tokens_per_s()

    def tokens_per_s(self) -> float:
        assert self.process.stdout
        print(file=self.process.stdin, flush=True)
        return next(float(line.split()[1]) for line in self.process.stdout if line.startswith("tokens/s "))


def command_tokens_per_s(model: Path) -> float:
    options = ["--raw", "-p", "Once", "--temperature", 0, "--max-tokens", TOKENS, "--ignore-eos", "--threads", THREADS]
    answer = subprocess.check_output([FOVEAL, "run", model, *map(str, options), "--draft", "off", "--json", "--quiet"])
    return float(json.loads(answer)["timings"]["decode_tokens_per_s"])


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run python", description=__doc__)
    parser.add_argument("folder", type=Path, help="as for `speed`, whose stand-in it shares")
    folder = parser.parse_args().folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    call(ROOT / "scripts/install-vllm", PYTHON.parents[1])
    model = standin(folder / "standin", "Qwen3-VL-2B-Instruct")
    package = made(folder / "package", lambda out: call(PYTHON, "-m", "pip", "install", "--no-deps", "-t", out, ROOT))
    os.environ |= {"FOVEAL_CACHE": str(folder / "packed"), "PYTHONPATH": str(package), "FOVEAL_VLLM": "1"}
    os.environ |= {"VLLM_NO_USAGE_STATS": "1", "VLLM_HOST_IP": "127.0.0.1", "HF_HUB_OFFLINE": "1"}

    timers = [Timer(engine, model) for engine in ("python", "vllm")]
    rounds = [[command_tokens_per_s(model), *(timer.tokens_per_s() for timer in timers)] for _ in range(ROUNDS)]
    for timer in timers:
        timer.process.communicate()
    say(f"tokens/s: {rounds}")
    command, *others = (max(rates) for rates in zip(*rounds, strict=True))
    rows = [
        [name, f"{rate:.1f}", f"{1 - rate / command:.1%}"]
        for name, rate in zip(["Python", "vLLM"], others, strict=True)
    ]
    heading = [f"Against the command's {command:.1f} tokens/s", "Tokens/s", "Lost"]
    replace_section("python", describe_cpu() + ".", table(heading, rows))


if __name__ == "__main__":
    main()

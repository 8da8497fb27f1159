"""Loads two whole mixtures of experts, which takes 21 GB of memory, and rewrites docs/performance.md."""

import argparse
import json
import subprocess
from pathlib import Path

from document import replace_section, table
from processes import say, standin
from speed_report import describe_cpu
from work import FOVEAL, THREADS

MODELS = ["Qwen3-30B-A3B", "Qwen3.5-35B-A3B"]


def measure(folder: Path, name: str) -> list[str]:
    model = standin(folder / f"whole-{name}", name, "--sparse")
    say(f"loading {name}")
    options = f"--precision int4 --no-cache --threads {THREADS} --rounds 1 --json --quiet"
    report = json.loads(subprocess.check_output([FOVEAL, "bench", str(model), *options.split()]))
    timings = report["timings"]
    figures = [timings["load_ms"] / 1000, report["peak_memory_bytes"] / 1e9, timings["decode_tokens_per_s"]]
    return [name, *(f"{figure:.1f}" for figure in figures)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run large", description=__doc__)
    parser.add_argument("folder", type=Path, help="for the stand-ins")
    folder = parser.parse_args().folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    heading = ["At `int4`", "First start, s", "Peak GB, loading included", "Decode, tokens/s"]
    replace_section("large", describe_cpu() + ".", table(heading, [measure(folder, name) for name in MODELS]))


if __name__ == "__main__":
    main()

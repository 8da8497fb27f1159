"""Predicts larger machines, checks the prediction on this one, and rewrites docs/performance.md."""

import argparse
import json
import os
import subprocess
from pathlib import Path
from typing import Any

from document import replace_section, table
from processes import standin
from speed_report import describe_cpu
from work import FOVEAL, ROOT, THREADS


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run cores", description=__doc__)
    parser.add_argument("folder", type=Path, help="as for `speed`, whose stand-in it shares")
    folder = parser.parse_args().folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    model = standin(folder / "standin", "Qwen3-VL-2B-Instruct")

    def bench(*options: object) -> Any:
        command = [FOVEAL, "bench", model, ROOT / "examples/house.jpg", "--max-tokens", 12, "--json", "-q", *options]
        variables = os.environ | {"FOVEAL_CACHE": str(folder / "packed")}
        return json.loads(subprocess.check_output(list(map(str, command)), env=variables))

    rows = []
    for threads in (THREADS, 4 * THREADS):
        rounds = bench("--threads", threads)["rounds"]
        first_token_ms = min(each["first_token_ms"] for each in rounds)
        token_ms = 1000 / max(each["decode_tokens_per_s"] for each in rounds)
        rows.append([f"Measured, {threads} threads", f"{first_token_ms:,.0f}", "", f"{token_ms:.1f}", ""])
    for cores in sorted({THREADS, 16, 64}):
        predicted = bench("--cores", cores)["predicted"]
        first_token = [f"{predicted['first_token_ms']:,.0f}", f"{predicted['first_token_efficiency']:.0%}"]
        token = [f"{predicted['decode_ms']:.1f}", f"{predicted['decode_efficiency']:.0%}"]
        rows.append([f"Predicted, {cores} cores", *first_token, *token])
    heading = ["At `int8`", "First token, ms", "Its efficiency", "A later token, ms", "Its efficiency"]
    replace_section("cores", describe_cpu() + ".", table(heading, rows))


if __name__ == "__main__":
    main()

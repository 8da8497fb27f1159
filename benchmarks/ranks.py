"""Measures ranks and Orbax on four layers of a Qwen3-30B-A3B stand-in, and rewrites docs/performance.md."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from document import replace_section, table
from processes import call, made, peak_bytes, say, standin
from speed_report import describe_cpu
from work import FOVEAL, ROOT, THREADS

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]


def bench(model: Path, *options: object) -> list[str]:
    fixed = ["--threads", THREADS, "--prompt-tokens", 32, "--max-tokens", 128, "--rounds", 2, "--json", "--quiet"]
    return list(map(str, [FOVEAL, "bench", model, *fixed, *options]))


def report_of(command: list[str]) -> Any:
    return json.loads(subprocess.check_output(command))


def peaks_of_ranks(model: Path, ranks: int) -> list[int]:
    """Each process is started through this script, which prints its peak memory."""
    command = [*MPIRUN, "-n", str(ranks), sys.executable, __file__, "--peak", *bench(model, "--no-cache")]
    return [int(line) for line in subprocess.check_output(command).split()]


def decode_rates(model: Path) -> list[float]:
    """Of one rank, of two threads and of two processes."""
    commands = [bench(model), bench(model, "--tensor-parallel", 2), [*MPIRUN, "-n", "2", *bench(model)]]
    rounds = [[report_of(command)["timings"]["decode_tokens_per_s"] for command in commands] for _ in range(3)]
    say(f"tokens/s: {rounds}")
    return list(map(max, zip(*rounds, strict=True)))


def orbax_row(model: Path, folder: Path) -> list[str]:
    converter: list[str | Path] = [sys.executable, ROOT / "tests/tools/to_orbax.py"]
    checkpoint = made(folder / "orbax", lambda out: call(*converter, model, out, "--scanned"))
    peak = report_of(bench(model, "--no-cache", "--weights", checkpoint))["peak_memory_bytes"]
    return [
        "Peak memory, from a scanned 16-way checkpoint",
        f"{peak / 1e9:.2f} GB",
    ]


def main() -> None:
    if sys.argv[1:2] == ["--peak"]:
        process = subprocess.Popen(sys.argv[2:], stdout=subprocess.DEVNULL, close_fds=False)
        os.write(1, b"%d\n" % peak_bytes(process))  # In one piece, as the ranks share the pipe.
        sys.exit(process.returncode)
    parser = argparse.ArgumentParser(prog="benchmarks/run ranks", description=__doc__)
    parser.add_argument("folder", type=Path, help="as for `experts`, whose stand-in it shares; it takes about 20 GB")
    folder = parser.parse_args().folder.resolve() / "experts"
    folder.mkdir(parents=True, exist_ok=True)
    os.environ["FOVEAL_CACHE"] = str(folder / "packed")
    model = standin(folder / "standin", "Qwen3-30B-A3B", "--layers", "4")

    [alone], largest = peaks_of_ranks(model, 1), max(peaks_of_ranks(model, 4))
    share = largest / alone
    rows = [
        [
            f"The largest of four MPI ranks, against one rank's {alone / 1e9:.2f} GB",
            f"{share:.0%}",
        ]
    ]
    one, *rates = decode_rates(model)
    for kind, rate in zip(["threads", "processes"], rates, strict=True):
        rows.append(
            [
                f"Decode on two ranks as {kind}, against one rank's {one:.1f} tokens/s",
                f"{rate / one:.0%}",
            ]
        )
    rows.append(orbax_row(model, folder))
    replace_section("ranks", describe_cpu() + ".", table(["Four layers at `int8`", "Measured"], rows))


if __name__ == "__main__":
    main()

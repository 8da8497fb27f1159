"""Times decoding against the machine's read bandwidth, and rewrites docs/performance.md."""

import argparse
from pathlib import Path

from document import replace_section, table
from engines.ours import Foveal
from processes import standin
from rounds import alternate
from speed_report import describe_machine
from work import Engine, Sample, Work

PRECISIONS = ["int8", "int4"]


def bytes_per_s(sample: Sample) -> float:
    assert sample.profile
    chosen = [op for op in sample.profile["operations"] if op["rows"] == op["calls"] and op["format"]]
    head = max(chosen, key=lambda op: op["bytes"] / op["calls"])  # It also gives the first token.
    step_bytes = sum(op["bytes"] / (head["calls"] - (op is not head)) for op in chosen)
    return float(step_bytes * sample.tokens_per_s)


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run decode", description=__doc__)
    parser.add_argument("folder", type=Path, help="as for `speed` and `experts`, whose stand-ins it shares")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    (folder / "experts").mkdir(parents=True, exist_ok=True)
    # The prompts are as long as those of the photo and of `experts`.
    models = {
        Work("Qwen3-VL-2B", words=358): standin(folder / "standin", "Qwen3-VL-2B-Instruct"),
        Work("Qwen3-30B-A3B, four layers", words=504, new_tokens=128): standin(
            folder / "experts/standin", "Qwen3-30B-A3B", "--layers", "4"
        ),
    }
    engines: dict[Work, list[Engine]] = {
        work: [Foveal(model.parent, model, precision) for precision in PRECISIONS] for work, model in models.items()
    }
    results = alternate(engines, dict.fromkeys(engines, arguments.rounds), folder / "decode.jsonl", resume=False)
    bandwidth = max(profile["read_bytes_per_s"] for profile in results.profiles())
    rows = []
    for work, engine in results.measured():
        share = max(map(bytes_per_s, results.of(work, engine))) / bandwidth
        speed = results.best(work, engine, "tokens_per_s")
        rows.append([work, engine, f"{speed:.1f}", f"{share:.0%}"])
    heading = ["Model", "Engine", "Tokens/s", "Of the bandwidth"]
    replace_section("decode", describe_machine(results), table(heading, rows))


if __name__ == "__main__":
    main()

"""Times Qwen3.5 beside the other engines that run it, then at length, and rewrites docs/performance.md."""

import argparse
from pathlib import Path

from document import replace_section, table
from engines.ik_llama_cpp import ik_beside
from engines.llama_cpp import LlamaCpp
from engines.ours import Foveal
from engines.python_peers import OpenVino
from experts import PEERS, WORK, comparison
from processes import standin
from rounds import Results, alternate
from speed_report import describe_machine
from work import ROOT, Engine, Sample, Work

DENSE, SPARSE = "Qwen3.5-2B", "Qwen3.5-35B-A3B"
PHOTO = Work("photo", ROOT / "examples/house.jpg")
LENGTHS = [Work(f"{words:,}", words=words, new_tokens=128) for words in (2_000, 20_000)]


def photo_table(results: Results) -> str:
    def best(engine: str) -> tuple[float, float]:
        return results.best(PHOTO.name, engine, "first_token_s"), results.best(PHOTO.name, engine, "tokens_per_s")

    our_s, our_rate = best("foveal int8")
    rows = []
    for engine in (engine for work, engine in results.measured() if work == PHOTO.name):
        seconds, rate = best(engine)
        rows.append([engine, f"{seconds:.1f}", f"{rate:.1f}", f"{seconds / our_s:.2f}x, {our_rate / rate:.2f}x"])
    return table([f"{DENSE}, a photo", "First token, s", "Decode, tokens/s", "foveal's lead in each"], rows)


def delta_net_cell(samples: list[Sample], is_prefill: bool) -> str:
    """Its time for one token in one layer, and its share of the stage, in the round where it was quickest."""
    rounds = []
    for sample in samples:
        assert sample.profile
        operations = sample.profile["operations"]
        [own] = [op for op in operations if op["name"] == "delta net" and (op["rows"] > op["calls"]) == is_prefill]
        stage_ms = sample.prefill_s * 1000 if is_prefill else 1000 * (sample.new_tokens - 1) / sample.tokens_per_s
        rounds.append((1000 * own["ms"] / own["rows"], own["ms"] / stage_ms))
    microseconds, share = min(rounds)
    return f"{microseconds:.0f} µs, {share:.1%}"


def delta_net_table(results: Results) -> str:
    titles = {PHOTO: "2B, the photo", WORK: "35B, four layers, 512 tokens"}
    titles |= {work: f"35B, four layers, {work.name} tokens" for work in LENGTHS}
    rows = []
    for work, title in titles.items():
        samples = results.of(work.name, "foveal int8")
        peak = results.best(work.name, "foveal int8", "peak_bytes")
        rows.append([title, delta_net_cell(samples, True), delta_net_cell(samples, False), f"{peak / 1e9:.2f}"])
    return table(["The delta net, at `int8`", "In prefill", "In decoding", "Peak GB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run hybrid", description=__doc__)
    parser.add_argument("folder", type=Path, help="as for `speed`, whose llama.cpp it shares; it takes about 50 GB")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--resume", action="store_true", help="go on with a run that was interrupted")
    arguments = parser.parse_args()
    tools = arguments.folder.resolve()
    dense, sparse = tools / DENSE, tools / SPARSE
    dense.mkdir(parents=True, exist_ok=True)
    sparse.mkdir(exist_ok=True)

    model = standin(dense / "standin", DENSE)
    llama = LlamaCpp(tools, dense, model, "Q8_0", PHOTO)
    plan: dict[Work, list[Engine]] = {PHOTO: [Foveal(dense, model, "int8"), llama, OpenVino(dense, model, "5.2")]}
    plan[PHOTO] += ik_beside(llama)

    model = standin(sparse / "standin", SPARSE, "--layers", "4")
    plan[WORK] = []
    for precision, quantization in PEERS.items():
        plan[WORK] += [Foveal(sparse, model, precision), LlamaCpp(tools, sparse, model, quantization, WORK)]
    plan |= {work: plan[WORK][:1] for work in LENGTHS}

    rounds = {work: 1 if work in LENGTHS else arguments.rounds for work in plan}
    # llama.cpp turns thinking on where the template leaves it off, which makes its prompt two tokens shorter.
    results = alternate(plan, rounds, dense / "samples.jsonl", arguments.resume, slack=2)
    tables = [photo_table(results), *comparison(results), delta_net_table(results)]
    replace_section("hybrid", describe_machine(results), *tables)


if __name__ == "__main__":
    main()

"""Times a mixture of experts beside llama.cpp, and rewrites docs/performance.md."""

import argparse
from pathlib import Path

from document import replace_section, table
from engines.ik_llama_cpp import ik_beside
from engines.llama_cpp import LlamaCpp
from engines.ours import Foveal
from processes import standin
from rounds import Results, alternate
from speed_report import describe_machine
from work import Engine, Work

MODEL = "Qwen3-30B-A3B"
PEERS = {"int8": "Q8_0", "int4": "Q4_0"}
WORK = Work("experts", words=504, new_tokens=128)  # The template adds 8 tokens.


def comparison(results: Results) -> list[str]:
    def best(engine: str, figure: str) -> float:
        return results.best(WORK.name, engine, figure)

    figures, ratios = [], []
    for precision, quantization in PEERS.items():
        ours = f"foveal {precision}"
        peers = [
            peer for kind in ("llama.cpp", "ik_llama.cpp") if results.of(WORK.name, peer := f"{kind} {quantization}")
        ]
        for engine in (ours, *peers):
            prefill = best(engine, "prompt_tokens") / best(engine, "first_token_s")
            figures.append([engine, f"{prefill:.0f}", f"{best(engine, 'tokens_per_s'):.1f}"])
        for stage, figure in [("Prefill", "first_token_s"), ("Decode", "tokens_per_s")]:
            if lead := results.lead(WORK.name, ours, peers, figure):
                ratios.append([f"{stage}, {precision}", lead[1], f"{lead[0]:.2f}x"])
    return [
        table(["Four layers, 512 tokens", "Prefill, tokens/s", "Decode, tokens/s"], figures),
        table(["foveal", "Against the best peer", "Measured"], ratios),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run experts", description=__doc__)
    parser.add_argument("folder", type=Path, help="as for `speed`, whose llama.cpp it shares; it takes about 25 GB")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--resume", action="store_true", help="go on with a run that was interrupted")
    arguments = parser.parse_args()
    tools = arguments.folder.resolve()
    folder = tools / "experts"
    folder.mkdir(parents=True, exist_ok=True)
    model = standin(folder / "standin", MODEL, "--layers", "4")
    engines: list[Engine] = []
    for precision, quantization in PEERS.items():
        llama = LlamaCpp(tools, folder, model, quantization, WORK)
        engines += [Foveal(folder, model, precision), llama, *ik_beside(llama)]
    results = alternate({WORK: engines}, {WORK: arguments.rounds}, folder / "samples.jsonl", arguments.resume)
    replace_section("experts", describe_machine(results), *comparison(results))


if __name__ == "__main__":
    main()

"""Times foveal, llama.cpp and ik_llama.cpp on the same GGUF files of the 2B stand-in, and rewrites the manual."""

import argparse
from pathlib import Path

from document import replace_section, table
from engines.ik_llama_cpp import ik_beside
from engines.llama_cpp import GgufFiles, LlamaCpp
from engines.ours import Foveal
from processes import standin
from rounds import alternate
from speed_report import describe_machine
from work import Engine, Work

QUANTIZATIONS = ["Q4_K_M", "Q8_0"]
TEXT = Work("text", words=504, new_tokens=64)


def alone(file: Path) -> Path:
    """A link to the file in a folder without an mmproj, since the other engines load no tower for text either."""
    link = file.parent / "without-tower" / file.name
    link.parent.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    link.hardlink_to(file)
    return link


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run quantized", description=__doc__)
    parser.add_argument("folder", type=Path, help="as for `speed`, whose stand-in and llama.cpp it shares")
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    model = standin(folder / "standin", "Qwen3-VL-2B-Instruct")
    files = GgufFiles(folder, folder, model)

    engines: list[Engine] = []
    for quantization in QUANTIZATIONS:
        ours = Foveal(folder, alone(files.decoder(quantization)), "auto")
        ours.name = f"foveal {quantization}"
        llama = LlamaCpp(folder, folder, model, quantization, TEXT)
        engines += [ours, llama, *ik_beside(llama)]
    results = alternate({TEXT: engines}, {TEXT: arguments.rounds}, folder / "quantized.jsonl", resume=False)

    rows = []
    for work, engine in results.measured():
        name, quantization = engine.split()
        tokens, first, decode, peak = (
            results.best(work, engine, figure)
            for figure in ["prompt_tokens", "first_token_s", "tokens_per_s", "peak_bytes"]
        )
        size = files.decoder(quantization).stat().st_size
        rows.append(
            [
                f"{quantization}, {size / 1e9:.2f} GB",
                name,
                f"{tokens / first:.0f}",
                f"{decode:.1f}",
                f"{peak / 1e9:.2f}",
            ]
        )
    heading = ["File", "Engine", "Prefill, tokens/s", "Decode, tokens/s", "Peak GB"]
    replace_section("quantized", describe_machine(results), table(heading, rows))


if __name__ == "__main__":
    main()

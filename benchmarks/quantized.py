"""Times foveal, llama.cpp and ik_llama.cpp on the same GGUF files of the 2B stand-in, and rewrites the manual."""

import argparse
from pathlib import Path

from document import replace_section, table
from engines.ik_llama_cpp import ik_beside
from engines.llama_cpp import LlamaCpp
from engines.ours import Foveal
from processes import standin
from rounds import alternate
from speed_report import describe_machine
from work import ROOT, Engine, Work

QUANTIZATIONS = ["Q4_K_M", "Q8_0"]
TEXT = Work("text", words=504, new_tokens=64)
PHOTO = Work("photo", ROOT / "examples/house.jpg")


class FovealOnGguf(Foveal):
    """It gets a folder that has only the files that the work needs, and finds the tower there as a user's would."""

    def __init__(self, llama: LlamaCpp, has_tower: bool) -> None:
        self.llama, self.has_tower = llama, has_tower
        self.own = llama.folder / f"{llama.quantization}{'-with-tower' * has_tower}"
        super().__init__(llama.folder, self.own / f"decoder-{llama.quantization}.gguf", "auto")
        self.name = f"foveal {llama.quantization}"

    def prepare(self) -> None:
        self.llama.prepare()
        self.own.mkdir(exist_ok=True)
        files = [self.llama.decoder, *[self.llama.files.tower("f16")] * self.has_tower]
        for file in files:
            (self.own / file.name).unlink(missing_ok=True)
            (self.own / file.name).hardlink_to(file)
        self.file_bytes = sum(file.stat().st_size for file in files)
        super().prepare()


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run quantized", description=__doc__)
    parser.add_argument("folder", type=Path, help="as for `speed`, whose stand-in and llama.cpp it shares")
    parser.add_argument("--rounds", type=int, default=3, help="of the text; the photo has one")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    model = standin(folder / "standin", "Qwen3-VL-2B-Instruct")

    ours: dict[tuple[str, str], FovealOnGguf] = {}
    engines: dict[Work, list[Engine]] = {TEXT: [], PHOTO: []}
    for work in engines:
        for quantization in QUANTIZATIONS:
            llama = LlamaCpp(folder, folder, model, quantization, work)
            ours[work.name, quantization] = FovealOnGguf(llama, has_tower=work.image is not None)
            engines[work] += [ours[work.name, quantization], llama, *ik_beside(llama)]
    results = alternate(engines, {TEXT: arguments.rounds, PHOTO: 1}, folder / "quantized.jsonl", resume=False)

    rows = []
    for work_name, engine in results.measured():
        name, quantization = engine.split()
        tokens, first, decode, peak = (
            results.best(work_name, engine, figure)
            for figure in ["prompt_tokens", "first_token_s", "tokens_per_s", "peak_bytes"]
        )
        size = f"{ours[work_name, quantization].file_bytes / 1e9:.2f}"
        figures = [f"{first:.2f}", f"{decode:.1f}", f"{peak / 1e9:.2f}"]
        rows.append([f"{work_name.capitalize()}, {tokens} tokens", f"{quantization}, {size} GB", name, *figures])
    heading = ["Work", "Files", "Engine", "First token, s", "Decode, tokens/s", "Peak GB"]
    replace_section("quantized", describe_machine(results), table(heading, rows))


if __name__ == "__main__":
    main()

"""Times foveal and its peers in alternation on a full-size Qwen3-VL-2B stand-in, and rewrites docs/performance.md."""

import argparse
import json
import platform
from pathlib import Path

from engines.ik_llama_cpp import ik_beside
from engines.llama_cpp import LlamaCpp
from engines.ours import Foveal
from engines.python_peers import OpenVino, Transformers
from pictures import page_of
from processes import made, standin
from rounds import alternate
from speed_report import write_report
from work import ROOT, Engine, Work

PEERS = ["llama.cpp", "ik_llama.cpp", "OpenVINO", "transformers"]
WORKS = ["start", "photo", "page", "long", "memory"]


def shallow_copy(model: Path, out: Path) -> None:
    """The model cut to one tower block. Blocks share their memory, and all 24 would take many minutes."""
    out.mkdir(exist_ok=True)
    for file in model.iterdir():
        if file.name != "config.json" and not (out / file.name).exists():
            (out / file.name).symlink_to(file)
    config = json.loads((model / "config.json").read_text())
    config["vision_config"] |= {"depth": 1, "deepstack_visual_indexes": [0]}
    config["text_config"] |= {"num_hidden_layers": 1}
    (out / "config.json").write_text(json.dumps(config))


def plan(folder: Path, model: Path) -> dict[Work, list[Engine]]:
    photo = Work("photo", ROOT / "examples/house.jpg")
    full, int8, int4 = (Foveal(folder, model, precision) for precision in ["full", "int8", "int4"])
    q8_0, q4_0 = (LlamaCpp(folder, folder, model, quantization, photo) for quantization in ["Q8_0", "Q4_0"])
    openvino = OpenVino(folder, model)
    avx2: list[Engine] = [Foveal(folder, model, "int8", "avx2"), LlamaCpp(folder, folder, model, "Q8_0", photo, "avx2")]
    engines: dict[Work, list[Engine]] = {
        Work("start", words=1, new_tokens=2): [int8, q8_0],
        photo: [
            int8,
            q8_0,
            *ik_beside(q8_0),
            openvino,
            int4,
            q4_0,
            full,
            Transformers(model),
            *avx2 * (platform.machine() == "x86_64"),
        ],
        Work("page", page_of(folder, 1216, 1696)): [int4, q4_0, *ik_beside(q4_0), openvino],
        Work("long", words=8000): [int4, q4_0],
    }
    shallow = Foveal(folder, made(folder / "shallow", lambda out: shallow_copy(model, out)), "int4")
    for rows in [10, 40, 70, 100]:
        engines[Work(f"memory {rows * 100}", page_of(folder, 3200, 32 * rows), new_tokens=2)] = [shallow]
    return engines


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benchmarks/run speed", description=__doc__)
    parser.add_argument("folder", type=Path, help="for the peers and the models, which take about 35 GB")
    parser.add_argument("--model", type=Path, help="a Qwen3-VL folder (default: a stand-in, from $FOVEAL_HUB_METADATA)")
    parser.add_argument("--rounds", type=int, default=3, help="of the start and the photo; the others have one")
    parser.add_argument("--works", nargs="+", choices=WORKS, default=WORKS)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--resume", action="store_true", help="go on with a run that was interrupted")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    folder = arguments.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    model = arguments.model or standin(folder / "standin", "Qwen3-VL-2B-Instruct")
    chosen = {
        work: [engine for engine in engines if engine.name.startswith(("foveal", *arguments.peers))]
        for work, engines in plan(folder, model.resolve()).items()
        if work.name.split()[0] in arguments.works
    }
    rounds = {work: arguments.rounds if work.name in ("start", "photo") else 1 for work in chosen}
    write_report(alternate(chosen, rounds, folder / "samples.jsonl", arguments.resume))


if __name__ == "__main__":
    main()

"""Times `foveal batch` beside as many `run` commands, and its resuming, and rewrites docs/performance.md."""

import argparse
import json
import os
import time
from pathlib import Path

from document import replace_section, table
from pictures import page_of
from PIL import Image
from processes import call, made, standin
from speed_report import describe_cpu
from work import FOVEAL, ROOT, THREADS

IMAGES = 16
FINISHED_ITEMS = 100_000


def seconds_of(*command: object) -> float:
    began = time.perf_counter()
    call(FOVEAL, *map(str, command), "--draft", "off")
    return time.perf_counter() - began


def write_images(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    photo = Image.open(ROOT / "examples/house.jpg").resize((256, 256))
    for number in range(IMAGES):
        photo.rotate(number).save(folder / f"{number}.png")


def seconds_to_resume(folder: Path, model: Path) -> float:
    """One item is answered. The others are copies of its file, and of its line with a page's worth of text."""
    many, output = folder / "many", folder / "many.jsonl"
    many.mkdir(exist_ok=True)
    output.unlink(missing_ok=True)
    picture = page_of(folder, 64, 64)
    job = ["batch", model, "-p", "Read this.", "--max-tokens", 1, "-o", output]
    seconds_of(*job, picture)
    line = json.loads(output.read_text()) | {"text": "A line of the page, much like the others.\n" * 50}
    with output.open("w") as file:
        for number in range(FINISHED_ITEMS):
            copy = many / f"{number}.png"
            copy.write_bytes(picture.read_bytes())
            line["foveal"]["changed"] = f"{copy.stat().st_ctime_ns:x}"
            print(json.dumps(line | {"id": str(copy)}, separators=(",", ":")), file=file)  # As foveal writes it.
    return min(seconds_of(*job, many) for _ in range(2))


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run batch", description=__doc__)
    parser.add_argument("folder", type=Path, help="as for `speed`, whose stand-in it shares")
    folder = parser.parse_args().folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    os.environ["FOVEAL_CACHE"] = str(folder / "packed")
    model = standin(folder / "standin", "Qwen3-VL-2B-Instruct")
    images, output = made(folder / "small-photos", write_images), folder / "small-photos.jsonl"
    output.unlink(missing_ok=True)
    resuming = seconds_to_resume(folder, model)

    options = ["-p", "Describe this.", "--temperature", 0, "--max-tokens", 128, "--ignore-eos", "--threads", THREADS]
    together = seconds_of("batch", model, images, "-o", output, *options)
    apart = sum(seconds_of("run", model, image, *options) for image in images.iterdir())
    ratio = apart / together
    rows = [
        [
            f"16 images of 256x256 with 128 tokens each: {together:.0f} s, against {apart:.0f} s for 16 `run` commands",
            f"{ratio:.2f}x",
        ],
        [
            "Resuming a finished job of 100,000 files, with 2 kB of text each",
            f"{resuming:.1f} s",
        ],
    ]
    replace_section("batch", describe_cpu() + ".", table(["At `int8`", "Measured"], rows))


if __name__ == "__main__":
    main()

"""Converts real PDFs with granite-docling, times five pages beside two peers, and rewrites docs/performance.md."""

import argparse
import json
import os
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean
from typing import Any

import pypdfium2
from document import replace_section, table
from engines.llama_cpp import LlamaCpp
from huggingface_hub import snapshot_download
from processes import environment, say
from real_pages import Page, fetch_pages, join_pages
from servers import Server, question
from speed_report import describe_cpu
from work import FOVEAL, ROOT, THREADS, Work

MODEL = "ibm-granite/granite-docling-258M"
DOCLING = ["docling-slim[convert-core,format-pdf]==2.155.0", "accelerate", "torch==2.13.0", "torchvision==0.28.*"]
BLURRED = ["--max-image-tokens", "330", "--max-tokens", "2500"]
GOOD_F1 = 0.9  # A page is good from here on.
INVENTED = 0.8  # A page is invented if the layer has a smaller share of its words than this.

Timing = tuple[float, list[str]]  # The seconds, and each page's DocTags.


def convert(pdf: Path, *options: str) -> list[dict[str, Any]]:
    command: list[str | Path] = [FOVEAL, "ocr", MODEL, pdf, "--json", "--threads", str(THREADS), *options]
    pages: list[dict[str, Any]] = json.loads(subprocess.check_output([*command, "--draft", "off"]))["pages"]
    return pages


def quality(pages: list[Page], folder: Path, *options: str) -> dict[str, str]:
    folder.mkdir(exist_ok=True)
    results = convert(join_pages(pages, folder / "all.pdf"), "-o", str(folder), *options)
    prose, every, good, bad = [], [], [], []
    for page, result in zip(pages, results, strict=True):
        f1, precision = page.score(result["markdown"])
        say(f"{page.pdf.name} {page.number}: F1 {f1:.3f}, match {result.get('text_layer_match')} {result.get('flag')}")
        every.append(f1)
        prose += [f1] * page.is_prose
        is_bad = precision < INVENTED or result["finish_reason"] != "stop"
        bad += ["flag" in result] * is_bad
        good += ["flag" in result] * (f1 >= GOOD_F1 and not is_bad)
    return {
        "Pages": f"{len(pages)} of {len({page.pdf for page in pages})} PDFs",
        "Mean F1 on the pages of prose": f"{mean(prose):.3f}, on {len(prose)}",
        "Mean F1 on all pages": f"{mean(every):.3f}",
        "Pages that got a second try": str(sum(result["tries"] > 1 for result in results)),
        "Invented, looping or cut-off pages that are flagged": f"{sum(bad)} of {len(bad)}",
        "Good pages that are flagged": f"{sum(good)} of {len(good)}",
    }


def time_foveal(pdf: Path) -> Timing:
    began = time.perf_counter()
    pages = convert(pdf)
    return time.perf_counter() - began, [page["text"] for page in pages]


def time_docling(pdf: Path, programs: Path) -> Timing:
    command = [programs / "python", ROOT / "tests/tools/docling_convert.py", pdf]
    variables = os.environ | {"OMP_NUM_THREADS": str(THREADS), "HF_HUB_DISABLE_TELEMETRY": "1"}
    report = json.loads(subprocess.check_output(command, env=variables).splitlines()[-1])
    return report["seconds"], report["answers"]


def draw_as_docling(pdf: Path) -> list[Path]:
    pictures = []
    for number, page in enumerate(pypdfium2.PdfDocument(pdf)):
        pictures.append(pdf.with_name(f"page-{number}.png"))
        page.render(scale=3).to_pil().resize([round(2 * side) for side in page.get_size()]).save(pictures[-1])
    return pictures


def time_llama(pictures: list[Path], llama: LlamaCpp) -> Timing:
    """It gets all the pages at once, and has a slot for each."""

    def read(picture: Path) -> str:
        messages = question(Work("page", picture))["messages"]
        messages[0]["content"][1]["text"] = "Convert this page to docling."
        reply = server.chat(Work("page", new_tokens=4096), messages=messages, ignore_eos=False)
        return str(reply["choices"][0]["message"]["content"])

    command = llama.command("--special", "-np", len(pictures), "-c", 6144 * len(pictures))
    with Server(command, llama.folder / "llama-server.log") as server, ThreadPoolExecutor(len(pictures)) as pool:
        began = time.perf_counter()
        answers = list(pool.map(read, pictures))
        return time.perf_counter() - began, answers


def speed(pages: list[Page], tools: Path, folder: Path) -> str:
    pdf = join_pages(pages, folder / "five.pdf")
    pictures = draw_as_docling(pdf)
    llama = LlamaCpp(tools, folder, Path(snapshot_download(MODEL)), "Q8_0", Work("page", pictures[0]))
    llama.prepare()
    docling = environment(folder / "docling-venv", *DOCLING, "transformers==5.17.0")
    engines: dict[str, Callable[[], Timing]] = {
        "foveal ocr": lambda: time_foveal(pdf),
        "llama.cpp Q8_0": lambda: time_llama(pictures, llama),
        "docling on transformers": lambda: time_docling(pdf, docling),
    }
    rows, timings = [], {}
    for name, measure in engines.items():
        if not (kept := folder / f"{name}.timing").exists():
            kept.write_text(json.dumps(measure()))
        timings[name], answers = json.loads(kept.read_text())
        f1 = mean(page.score(answer)[0] for page, answer in zip(pages, answers, strict=True))
        rows.append([name, f"{timings[name]:.0f}", f"{timings[name] / timings['foveal ocr']:.2f}x", f"{f1:.3f}"])
    return table(["Five pages", "Seconds", "foveal's lead", "Mean F1"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run documents", description=__doc__)
    parser.add_argument("folder", type=Path, help="as for `speed`, whose llama.cpp it shares; it takes about 10 GB")
    parser.add_argument("--resume", action="store_true", help="go on with a run that was interrupted")
    parser.add_argument("--no-peers", action="store_true", help="only score the pages, and time nothing")
    arguments = parser.parse_args()
    tools = arguments.folder.resolve()
    folder = tools / "documents"
    folder.mkdir(parents=True, exist_ok=True)
    if not arguments.resume:
        for earlier in [*folder.glob("*/ocr.jsonl"), *folder.glob("*.timing")]:
            earlier.unlink(missing_ok=True)
    documents = fetch_pages(folder)
    usual = quality([page for pages in documents for page in pages], folder / "usual")
    blurred = quality([pages[0] for pages in documents], folder / "blurred", *BLURRED)
    read = table(["", "With the defaults", "Blurred"], ([row, usual[row], blurred[row]] for row in usual))
    replace_section("documents", read)
    if not arguments.no_peers:
        timed = speed([pages[0] for pages in documents[:5]], tools, folder)
        replace_section("five pages", describe_cpu() + ".", timed)


if __name__ == "__main__":
    main()

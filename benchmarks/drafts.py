"""Times decoding with and without guesses, and rewrites docs/performance.md."""

import argparse
import json
import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from document import replace_section, table
from processes import say, standin
from real_pages import fetch_pages, join_pages
from servers import Server
from speed_report import describe_cpu
from work import FOVEAL, THREADS, Work

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
GRANITE = "ibm-granite/granite-docling-258M"
STREAMS = 16
PAGES = 5
TOPICS = ["a lighthouse keeper", "a lost dog", "two sisters", "an old robot"]
CODE = Path(__file__).with_name("misspelt_code.txt")


@dataclass
class Decoding:
    answers: list[object]
    tokens_per_s: float
    tokens_per_step: float


Decoder = Callable[[str], Decoding]  # It takes the value of --draft.


def alone(model: str | Path, *question: object) -> Decoder:
    def decode(draft: str) -> Decoding:
        command = [FOVEAL, "run", model, *question, "--draft", draft, "--threads", THREADS, "--json"]
        result = json.loads(subprocess.check_output(list(map(str, command)), stderr=subprocess.DEVNULL))
        tokens, timings = len(result["token_ids"]) - 1, result["timings"]
        return Decoding(result["token_ids"], timings["decode_tokens_per_s"], tokens / timings["decode_steps"])

    return decode


def serve(model: str | Path, draft: str, folder: Path) -> Server:
    return Server([FOVEAL, "serve", model, "--threads", THREADS, "--draft", draft], folder / "foveal.log")


def story(number: int) -> str:
    return f"Write a story about {TOPICS[number % len(TOPICS)]}."


def busy_streams(folder: Path) -> Decoder:
    def decode(draft: str) -> Decoding:
        def write(number: int) -> Any:
            messages = [{"role": "user", "content": story(number)}]
            return server.chat(Work("story", new_tokens=200), messages=messages, temperature=0.8, seed=number)

        with serve(SMOLLM, draft, folder) as server, ThreadPoolExecutor(STREAMS) as pool:
            began = time.perf_counter()
            replies = list(pool.map(write, range(STREAMS)))
            seconds = time.perf_counter() - began
        tokens = sum(reply["usage"]["completion_tokens"] - 1 for reply in replies)
        steps = sum(reply["timings"]["decode_steps"] for reply in replies)
        return Decoding([reply["choices"] for reply in replies], tokens / seconds, tokens / steps)

    return decode


def right_prediction(folder: Path) -> Decoder:
    """Random weights write pieces that no text is tokenised into. So a bias keeps them to whole words."""
    model = standin(folder / "standin", "Qwen3-VL-2B-Instruct")
    vocabulary = json.loads((model / "tokenizer.json").read_text())["model"]["vocab"]
    words = [token for piece, token in vocabulary.items() if re.fullmatch("Ġ[a-z]{3,}", piece)][:300]
    fields: dict[str, object] = {"temperature": 5, "seed": 1, "logit_bias": dict.fromkeys(words, 100)}

    def decode(draft: str) -> Decoding:
        with serve(model, draft, folder) as server:
            reply = server.chat(Work("words", words=340, new_tokens=256), **fields)
        # The first answer is one without guesses.
        fields.setdefault("prediction", {"type": "content", "content": reply["choices"][0]["message"]["content"]})
        tokens, timings = reply["usage"]["completion_tokens"] - 1, reply["timings"]
        return Decoding(reply["choices"], timings["decode_tokens_per_s"], tokens / timings["decode_steps"])

    return decode


def works(folder: Path) -> Iterator[tuple[str, list[Decoder]]]:
    """Those that should gain nothing are timed most often, since noise would hide a small loss."""
    yield "A right prediction, on the 2B stand-in", 3 * [right_prediction(folder)]
    correct = f"Correct the spelling in this code, and write all of it again.\n\n```python\n{CODE.read_text()}```"
    code = alone(SMOLLM, "-p", correct, "--prediction", CODE, "--temperature", 0, "--max-tokens", 700)
    yield "SmolLM2 correcting a page of code, given as the prediction", 5 * [code]
    prose = [pages[0] for pages in fetch_pages(folder) if pages[0].is_prose][:PAGES]
    pdfs = [join_pages([page], folder / f"prose-{number}.pdf") for number, page in enumerate(prose)]
    convert = ["-p", "Convert this page to docling.", "--temperature", 0, "--max-tokens", 3000]
    yield "granite-docling on pages of prose, with their text", [alone(GRANITE, pdf, *convert) for pdf in pdfs]
    sampled = ["--temperature", 0.8, "--max-tokens", 300, "--ignore-eos"]
    yield "SmolLM2 writing a story", [alone(SMOLLM, "-p", story(seed), "--seed", seed, *sampled) for seed in range(15)]
    yield f"SmolLM2 writing {STREAMS} stories at once", 9 * [busy_streams(folder)]


def compare(name: str, decoders: list[Decoder]) -> list[str]:
    pairs = [(decode("off"), decode("auto")) for decode in decoders]
    if any(plain.answers != guessed.answers for plain, guessed in pairs):
        raise SystemExit(f"guesses changed an answer: {name}")
    rates = [f"{median(one.tokens_per_s for one in side):.0f}" for side in zip(*pairs, strict=True)]
    each_step = median(guessed.tokens_per_step for _, guessed in pairs)
    gains = sorted(guessed.tokens_per_s / plain.tokens_per_s for plain, guessed in pairs)
    row = [name, *rates, f"{each_step:.1f}", f"{median(gains):.2f}x", f"{gains[0]:.2f} to {gains[-1]:.2f}"]
    say(", ".join(row))
    return row


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run drafts", description=__doc__)
    parser.add_argument("folder", type=Path, help="as for `speed`, whose stand-in it shares")
    parser.add_argument("--kernels", nargs="+", default=[""], help="values of FOVEAL_ISA (default: the CPU's best)")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    os.environ["FOVEAL_CACHE"] = str(folder / "packed")
    paragraphs = []
    for kernels in arguments.kernels:
        os.environ["FOVEAL_ISA"] = kernels
        rows = [compare(name, decoders) for name, decoders in works(folder)]
        heading = ["At `int8`", "`--draft off`, tokens/s", "`--draft auto`", "Tokens a step", "Gain", "Its range"]
        paragraphs += [describe_cpu() + ".", table(heading, rows)]
    replace_section("drafts", *paragraphs)


if __name__ == "__main__":
    main()

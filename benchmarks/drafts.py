"""Times decoding with and without guesses, and rewrites docs/performance.md."""

import argparse
import json
import os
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
from work import FOVEAL, ROOT, THREADS, Work

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
GRANITE = "ibm-granite/granite-docling-258M"
STREAMS = 16
PAGES = 5
TOPICS = ["a lighthouse keeper", "a lost dog", "two sisters", "an old robot"]
CODE = Path(__file__).with_name("misspelt_code.txt")


@dataclass
class Decoding:
    answers: list[object]
    tokens: int  # After each answer's first.
    seconds: float
    steps: int


def run(model: str | Path, *arguments: object) -> Any:
    command = [FOVEAL, "run", model, *arguments, "--threads", THREADS, "--json", "--quiet"]
    return json.loads(subprocess.check_output(list(map(str, command)), stderr=subprocess.DEVNULL))


def one_by_one(model: str | Path, *questions: list[object]) -> Callable[[str], Decoding]:
    def decode(draft: str) -> Decoding:
        results = [run(model, *question, "--draft", draft) for question in questions]
        tokens = [len(result["token_ids"]) - 1 for result in results]
        rates = [result["timings"]["decode_tokens_per_s"] for result in results]
        seconds = sum(count / rate for count, rate in zip(tokens, rates, strict=True))
        steps = sum(result["timings"]["decode_steps"] for result in results)
        return Decoding([result["token_ids"] for result in results], sum(tokens), seconds, steps)

    return decode


def story(number: int) -> str:
    return f"Write a story about {TOPICS[number % len(TOPICS)]}."


def busy_streams(folder: Path) -> Callable[[str], Decoding]:
    def decode(draft: str) -> Decoding:
        def write(number: int) -> Any:
            messages = [{"role": "user", "content": story(number)}]
            return server.chat(Work("story", new_tokens=200), messages=messages, temperature=0.8, seed=number)

        command = [FOVEAL, "serve", SMOLLM, "--threads", THREADS, "--draft", draft]
        with Server(command, folder / "foveal.log") as server, ThreadPoolExecutor(STREAMS) as pool:
            began = time.perf_counter()
            replies = list(pool.map(write, range(STREAMS)))
            seconds = time.perf_counter() - began
        tokens = sum(reply["usage"]["completion_tokens"] - 1 for reply in replies)
        steps = sum(reply["timings"]["decode_steps"] for reply in replies)
        return Decoding([reply["choices"] for reply in replies], tokens, seconds, steps)

    return decode


def right_prediction(folder: Path) -> Callable[[str], Decoding]:
    """Random weights would write broken characters, which no prediction can hold. A schema keeps them to words."""
    model = standin(folder / "standin", "Qwen3-VL-2B-Instruct")
    words = {"type": "string", "pattern": "^[a-z]{1,12}( [a-z]{1,12})*$", "minLength": 2000}
    (schema := folder / "words.json").write_text(json.dumps(words))
    question: list[object] = [ROOT / "examples/house.jpg", "-p", "Describe this.", "--seed", 1, "--max-tokens", 256]
    (prediction := folder / "prediction.txt").write_text(run(model, *question, "--draft", "off")["text"])
    return one_by_one(model, [*question, "--prediction", prediction])


def works(folder: Path) -> Iterator[tuple[str, Callable[[str], Decoding]]]:
    yield "A right prediction, on the 2B stand-in", right_prediction(folder)
    correct = f"Correct the spelling in this code, and write all of it again.\n\n```python\n{CODE.read_text()}```"
    question: list[object] = ["-p", correct, "--prediction", CODE, "--temperature", 0, "--max-tokens", 700]
    yield "SmolLM2 correcting a page of code, given as the prediction", one_by_one(SMOLLM, question)
    prose = [pages[0] for pages in fetch_pages(folder) if pages[0].is_prose][:PAGES]
    pdfs = [join_pages([page], folder / f"prose-{number}.pdf") for number, page in enumerate(prose)]
    convert = ["-p", "Convert this page to docling.", "--temperature", 0, "--max-tokens", 3000]
    yield f"granite-docling on {len(pdfs)} pages of prose", one_by_one(GRANITE, *([pdf, *convert] for pdf in pdfs))
    sampled = ["--temperature", 0.8, "--max-tokens", 300, "--ignore-eos"]
    stories = [["-p", story(number), "--seed", number, *sampled] for number in range(len(TOPICS))]
    yield "SmolLM2 writing stories", one_by_one(SMOLLM, *stories)
    yield f"The same in {STREAMS} streams at once", busy_streams(folder)


def compare(name: str, decode: Callable[[str], Decoding], rounds: int) -> list[str]:
    pairs = [(decode("off"), decode("auto")) for _ in range(rounds)]
    if any(plain.answers != guessed.answers for plain, guessed in pairs):
        raise SystemExit(f"guesses changed an answer: {name}")
    rates = [median(one.tokens / one.seconds for one in side) for side in zip(*pairs, strict=True)]
    gains = [plain.seconds / guessed.seconds for plain, guessed in pairs]
    say(f"{name}: {', '.join(f'{gain:.2f}' for gain in gains)}")
    each_step = median(guessed.tokens / guessed.steps for _, guessed in pairs)
    return [*(f"{rate:.1f}" for rate in rates), f"{each_step:.1f}", f"{median(gains):.2f}x"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run drafts", description=__doc__)
    parser.add_argument("folder", type=Path, help="as for `speed`, whose stand-in it shares")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--kernels", nargs="+", default=[""], help="values of FOVEAL_ISA (default: the CPU's best)")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    os.environ["FOVEAL_CACHE"] = str(folder / "packed")
    paragraphs = []
    for kernels in arguments.kernels:
        os.environ["FOVEAL_ISA"] = kernels
        rows = [[name, *compare(name, decode, arguments.rounds)] for name, decode in works(folder)]
        heading = ["At `int8`", "`--draft off`, tokens/s", "`--draft auto`", "Tokens a step", "Gain"]
        paragraphs += [describe_cpu() + ".", table(heading, rows)]
    replace_section("drafts", *paragraphs)


if __name__ == "__main__":
    main()

"""Times `foveal serve` beside llama-server under load, and rewrites docs/performance.md."""

import argparse
import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from document import replace_section, table
from engines.llama_cpp import LlamaCpp
from pictures import page_of, photo_of
from processes import say, standin
from servers import Server, question
from speed_report import describe_cpu
from work import FOVEAL, ROOT, THREADS, Work

CLIENTS = 8
TEXT = Work("text", words=8, new_tokens=96)
# Strings with a bound are the dearest to follow, since no two of their steps share a mask.
NOTES = {"type": "array", "minItems": 50, "items": {"type": "string", "minLength": 40, "maxLength": 120}}


def seconds_for_photos(server: Server, folder: Path) -> float:
    works = [Work("photo", photo_of(folder, number)) for number in range(CLIENTS)]
    began = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(server.chat, works))
    return time.perf_counter() - began


def tokens_per_s(server: Server, streams: int) -> float:
    """Of all streams, from when the last has begun until the first ends."""
    with ThreadPoolExecutor(streams) as pool:
        times = list(pool.map(lambda _: list(server.token_times(TEXT)), range(streams)))
    start, end = max(one[0] for one in times), min(one[-1] for one in times)
    return sum(start < moment <= end for one in times for moment in one) / (end - start)


def longest_pause(server: Server, page: Work) -> float:
    stream = server.token_times(Work("endless", new_tokens=4000))
    times = [next(stream)]
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(server.chat, page)
        while not reading.done():
            times.append(next(stream))
    stream.close()
    return max(later - earlier for earlier, later in itertools.pairwise(times))


def seconds_to_free(server: Server, work: Work) -> float:
    """From a hang-up in the middle of a prompt until the engine has no request."""

    def is_running() -> bool:
        with server.request("/metrics") as response:
            return b"\nfoveal_running 0" not in response.read()

    with server.request("/v1/chat/completions", question(work) | {"stream": True}):
        time.sleep(3)
        assert is_running()
    began = time.perf_counter()
    while is_running():
        time.sleep(0.01)
    return time.perf_counter() - began


def cost_of_a_schema(server: Server) -> float:
    form = {"type": "json_schema", "json_schema": {"name": "notes", "schema": NOTES}}
    rates = [
        [server.chat(TEXT, response_format=wanted)["timings"]["decode_tokens_per_s"] for wanted in (None, form)]
        for _ in range(2)
    ]
    free, bound = map(max, zip(*rates, strict=True))
    return float(1 - bound / free)


def under_load(server: Server, folder: Path) -> list[float]:
    one, eight = map(
        max, zip(*([tokens_per_s(server, 1), tokens_per_s(server, CLIENTS)] for _ in range(2)), strict=True)
    )
    figures = [seconds_for_photos(server, folder), one, eight]
    say(f"{server.log.stem}: {figures}")
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run serving", description=__doc__)
    parser.add_argument("folder", type=Path, help="as for `speed`, whose stand-in and llama.cpp it shares")
    folder = parser.parse_args().folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    model = standin(folder / "standin", "Qwen3-VL-2B-Instruct")
    llama = LlamaCpp(folder, folder, model, "Q8_0", Work("photo", ROOT / "examples/house.jpg"))
    llama.prepare()

    with Server(
        ["env", f"FOVEAL_CACHE={folder}/packed", FOVEAL, "serve", model, "--threads", THREADS, "--draft", "off"],
        folder / "foveal.log",
    ) as server:
        ours = under_load(server, folder)
        pause = longest_pause(server, Work("page", page_of(folder, 1024, 2048), new_tokens=1))
        freeing = max(
            seconds_to_free(server, work)
            for work in [Work("page", page_of(folder, 2048, 1024)), Work("long", words=4000)]
        )
        cost = cost_of_a_schema(server)
    with Server(llama.command("-c", 1024 * CLIENTS, "-np", CLIENTS), folder / "llama-server.log") as server:
        theirs = under_load(server, folder)

    heading = ["At 8 bits", "Eight photos, s", "One stream, tokens/s", "Eight streams, tokens/s"]
    figures = [
        [name, *(f"{figure:.1f}" for figure in row)] for name, row in [("foveal", ours), ("llama-server", theirs)]
    ]
    sooner, together = theirs[0] / ours[0], ours[2] / ours[1]
    measures = [
        ["Eight photos, against llama-server", f"{sooner:.2f}x"],
        ["Eight streams, against one", f"{together:.2f}x"],
        ["A stream's longest pause while 2,048 image tokens are read", f"{pause:.2f} s"],
        ["From a hang-up until its work is freed", f"{freeing:.2f} s"],
        ["Decode speed lost to a schema", f"{cost:.1%}"],
    ]
    replace_section("serving", describe_cpu() + ".", table(heading, figures), table(["foveal", "Measured"], measures))


if __name__ == "__main__":
    main()

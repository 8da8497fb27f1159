"""Times embedding beside llama-server, and rewrites docs/performance.md."""

import argparse
import json
import random
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from document import replace_section, table
from engines.llama_cpp import LlamaCpp
from processes import call, made, say, standin
from servers import Server
from speed_report import describe_cpu
from work import FOVEAL, ROOT, THREADS, Work

PASSAGES = 256


class EmbeddingServer(Server):
    def warm_up(self) -> None:
        self.embed(["warming up"])

    def embed(self, passages: list[str]) -> Any:
        with self.request("/v1/embeddings", {"input": passages}) as response:
            return json.load(response)


def passages_of(seed: int) -> list[str]:
    """Of 30 to 90 words from the licence, in random order, so that no cache can help."""
    words, chance = (ROOT / "LICENSE").read_text().split(), random.Random(seed)
    return [" ".join(chance.choices(words, k=chance.randint(30, 90))) for _ in range(PASSAGES)]


def vectors_in(reply: Any) -> Any:
    return np.array([entry["embedding"] for entry in reply["data"]])


def timed(server: EmbeddingServer, passages: list[str]) -> tuple[float, Any]:
    began = time.perf_counter()
    reply = server.embed(passages)
    seconds = time.perf_counter() - began
    say(f"{server.log.stem}: {seconds:.1f} s for {reply['usage']['prompt_tokens']} tokens")
    return seconds, reply


def fastest_command(llama: LlamaCpp, log: Path) -> list[object]:
    """llama-server's speed depends on its attention, and on how many passages it takes at once."""
    seconds = {}
    for attention, slots in [("on", 1), ("on", 8), ("off", 1), ("off", 8)]:
        llama.settings = ["--flash-attn", attention]
        command = llama.command("--embeddings", "--pooling", "last", "-np", slots, "-c", 512 * slots)
        with EmbeddingServer(command, log) as server:
            seconds[tuple(command)] = timed(server, passages_of(-1)[:16])[0]
    return list(min(seconds, key=seconds.__getitem__))


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run embedding", description=__doc__)
    parser.add_argument("folder", type=Path, help="as for `speed`, whose llama.cpp it shares")
    folder = parser.parse_args().folder.resolve()
    own = folder / "embedding"
    own.mkdir(parents=True, exist_ok=True)
    chat_model = standin(own / "standin", "Qwen3-0.6B")
    model = made(
        own / "embedder", lambda out: call(sys.executable, ROOT / "tests/tools/retrievers.py", chat_model, out)
    )
    llama = LlamaCpp(folder, own, model, "Q8_0", Work("text", words=100))
    llama.prepare()

    commands = {
        "foveal": ["env", f"FOVEAL_CACHE={own}/packed", FOVEAL, "serve", model, "--threads", THREADS],
        "llama-server": fastest_command(llama, own / "llama-server.log"),
    }
    seconds, replies, peaks = {}, {}, {}
    for name, command in commands.items():
        with EmbeddingServer(command, own / f"{name}.log") as server:
            seconds[name], replies[name] = timed(server, passages_of(0))
        peaks[name] = server.peak

    checked = 16
    with EmbeddingServer([*commands["foveal"], "--precision", "full"], own / "full.log") as server:
        exact = vectors_in(server.embed(passages_of(0)[:checked]))
    tokens = replies["foveal"]["usage"]["prompt_tokens"]
    rows = []
    for name, taken in seconds.items():
        cosine = (vectors_in(replies[name])[:checked] * exact).sum(1).mean()
        rows.append([name, f"{taken:.1f}", f"{tokens / taken:.0f}", f"{peaks[name] / 1e9:.1f}", f"{cosine:.4f}"])
    replace_section(
        "embedding",
        f"{describe_cpu()}. The {PASSAGES} passages have {tokens:,} tokens.",
        table(["At 8 bits", "Seconds", "Tokens/s", "Peak memory, GB", "Cosine with `full`"], rows),
        f"foveal is {seconds['llama-server'] / seconds['foveal']:.1f} times as fast.",
    )


if __name__ == "__main__":
    main()

"""Times a frame of Qwen3-Omni's speech beside transformers, and rewrites docs/performance.md."""

import argparse
import json
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from document import replace_section, table
from processes import say, standin
from speed_report import describe_cpu
from work import FOVEAL, THREADS

FRAMES, FRAME_SECONDS, TOKENS = 50, 0.08, 16
QUESTION = "Why is the sky blue?"


def time_foveal(model: Path, precision: str) -> float:
    options = f"--max-tokens {TOKENS} --ignore-eos --seed 0 --precision {precision} --threads {THREADS} --json -q"
    command: list[str | Path] = [FOVEAL, "run", model, "-p", QUESTION, "--speak", model.parent / "said.wav"]
    environment = os.environ | {"FOVEAL_CACHE": str(model.parent / "packed")}
    done = subprocess.run([*command, *options.split()], env=environment, capture_output=True, check=True)
    answer = json.loads(done.stdout)
    return float(answer["timings"]["speech_ms"] / 1000 / len(answer["speech"]["codes"]))


def time_transformers(model: Path) -> float:
    """In a process of its own, since both would not fit in memory."""
    return float(subprocess.run([sys.executable, __file__, model, "--peer"], stdout=subprocess.PIPE, check=True).stdout)


def run_transformers(model: Path) -> float:
    import torch
    import transformers
    from hub_models import load_model

    torch.set_num_threads(THREADS)
    torch.manual_seed(0)
    processor, network = transformers.AutoProcessor.from_pretrained(model), load_model(model, torch.bfloat16)
    chat = [{"role": "user", "content": [{"type": "text", "text": QUESTION}]}]
    inputs = processor(
        text=processor.apply_chat_template(chat, tokenize=False, add_generation_prompt=True), return_tensors="pt"
    )
    think, thought = network.thinker.generate, []

    def timed_thinking(**options: object) -> object:
        answer = think(**options)
        thought.append(time.perf_counter())
        return answer

    network.thinker.generate = timed_thinking
    for _ in range(2):  # The first time reads the weights in.
        _, sound = network.generate(**inputs, thinker_max_new_tokens=TOKENS, talker_max_new_tokens=FRAMES + 1)
    return float((time.perf_counter() - thought[-1]) / round(sound.numel() / 1920))


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run voice", description=__doc__)
    parser.add_argument("folder", type=Path, help="for the stand-in")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--peer", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer:
        return print(run_transformers(arguments.folder))
    own = arguments.folder.resolve() / "voice"
    own.mkdir(parents=True, exist_ok=True)
    model = standin(own / "standin", "Qwen3-Omni-30B-A3B-Instruct", "--talker", "--layers", "1")
    (model / "generation_config.json").write_text(json.dumps({"talker_max_new_tokens": FRAMES + 1}))

    engines = {f"foveal `{name}`": partial(time_foveal, model, name) for name in ("int8", "int4")}
    engines["transformers, bfloat16"] = partial(time_transformers, model)
    best = dict.fromkeys(engines, float("inf"))
    for _ in range(arguments.rounds):
        for name, measure in engines.items():
            best[name] = min(best[name], measure())
            say(f"{name}: {1000 * best[name]:.0f} ms")
    rows = [[name, f"{1000 * seconds:.0f}", f"{FRAME_SECONDS / seconds:.2f}"] for name, seconds in best.items()]
    replace_section("voice", f"{describe_cpu()}.", table(["Engine", "Milliseconds a frame", "Times real time"], rows))


if __name__ == "__main__":
    main()

"""Times a minute of sound with Qwen3-ASR's stand-in beside transformers, and rewrites docs/performance.md."""

import argparse
import json
import os
import subprocess
import time
import wave
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from document import replace_section, table
from hub_models import load_model
from processes import say, standin
from speed_report import describe_cpu
from work import FOVEAL, THREADS

SECONDS, TOKENS, RATE = 60, 200, 16000


def time_foveal(model: Path, sound: Path, precision: str) -> float:
    options = f"--max-tokens {TOKENS} --ignore-eos --draft off --precision {precision} --threads {THREADS} --json -q"
    command: list[str | Path] = [FOVEAL, "run", model, sound, "-p", "", *options.split()]
    environment = os.environ | {"FOVEAL_CACHE": str(model.parent / "packed")}
    timings = json.loads(subprocess.run(command, env=environment, capture_output=True, check=True).stdout)["timings"]
    return float(timings["first_token_ms"] / 1000 + (TOKENS - 1) / timings["decode_tokens_per_s"])


def time_transformers(model: Path, samples: Any, dtype: torch.dtype) -> float:
    processor, network = transformers.AutoProcessor.from_pretrained(model), load_model(model, dtype)
    chat = [{"role": "user", "content": [{"type": "audio"}]}]
    prompt = processor.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)

    def transcribe(sound: Any, tokens: int) -> None:
        inputs = processor(text=prompt, audio=sound).to(dtype)
        network.generate(**inputs, do_sample=False, min_new_tokens=tokens, max_new_tokens=tokens)

    transcribe(samples[:RATE], 2)  # This reads the weights in.
    began = time.perf_counter()
    transcribe(samples, TOKENS)
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run speech", description=__doc__)
    parser.add_argument("folder", type=Path, help="for the stand-in")
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()
    own = arguments.folder.resolve() / "speech"
    own.mkdir(parents=True, exist_ok=True)
    model, sound = standin(own / "standin", "Qwen3-ASR-0.6B", "--hf-layout"), own / "minute.wav"
    samples = np.random.default_rng(0).integers(-3000, 3000, SECONDS * RATE, np.int16)
    with wave.open(str(sound), "wb") as file:
        file.setparams((1, 2, RATE, len(samples), "NONE", ""))
        file.writeframes(samples.tobytes())

    torch.set_num_threads(THREADS)
    floats = samples.astype(np.float32) / 32768
    engines = {f"foveal `{name}`": partial(time_foveal, model, sound, name) for name in ("int8", "int4")}
    engines["transformers, bfloat16"] = partial(time_transformers, model, floats, torch.bfloat16)
    engines["transformers, float32"] = partial(time_transformers, model, floats, torch.float32)
    best = dict.fromkeys(engines, float("inf"))
    for _ in range(arguments.rounds):
        for name, measure in engines.items():
            best[name] = min(best[name], measure())
            say(f"{name}: {best[name]:.1f} s")
    rows = [[name, f"{seconds:.1f}", f"{SECONDS / seconds:.1f}"] for name, seconds in best.items()]
    replace_section("speech", f"{describe_cpu()}.", table(["Engine", "Seconds", "Times real time"], rows))


if __name__ == "__main__":
    main()

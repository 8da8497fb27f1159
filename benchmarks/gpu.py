"""Times each operation beside the device's limits, then a random Qwen3-VL-2B in foveal and in transformers."""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers

GRID = [1, 34, 40]  # Of a 640x536 picture.
NEW_TOKENS = 64


def make_model(is_small: bool) -> Any:
    rope = {"rope_type": "default", "rope_theta": 5e6, "mrope_section": [24, 20, 20], "mrope_interleaved": True}
    text: dict[str, Any] = {"hidden_size": 2048, "intermediate_size": 6144, "num_hidden_layers": 28, "head_dim": 128}
    text |= {"num_attention_heads": 16, "num_key_value_heads": 8, "vocab_size": 151936, "rope_parameters": rope}
    vision: dict[str, Any] = {"depth": 24, "hidden_size": 1024, "intermediate_size": 4096, "num_heads": 16}
    vision |= {"out_hidden_size": 2048, "deepstack_visual_indexes": [5, 11, 17]}
    if is_small:
        text |= {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 1, "vocab_size": 999}
        vision |= {
            "depth": 1,
            "hidden_size": 64,
            "num_heads": 1,
            "out_hidden_size": 64,
            "deepstack_visual_indexes": [0],
        }
    config = transformers.Qwen3VLConfig(
        text_config=text, vision_config=vision, tie_word_embeddings=True, image_token_id=9
    )
    return transformers.AutoModelForImageTextToText.from_config(config, dtype=torch.bfloat16).eval()


def best_seconds(work: Callable[[], Any]) -> float:
    """The work gives a tensor, whose reading waits for the device."""
    times = []
    for _ in range(4):
        began = time.perf_counter()
        work().flatten()[0].item()
        times.append(time.perf_counter() - began)
    return min(times)


def time_transformers(model: Any) -> tuple[float, float]:
    ids = torch.tensor([[1] * 4 + [9] * (GRID[1] * GRID[2] // 4) + [1] * 11])
    inputs = {"input_ids": ids, "mm_token_type_ids": (ids == 9).int(), "image_grid_thw": torch.tensor([GRID])}
    inputs["pixel_values"] = torch.rand(GRID[1] * GRID[2], 1536, device="cpu")

    def answer(tokens: int) -> Any:
        moved = {name: value.to(model.device) for name, value in inputs.items()}
        return model.generate(**moved, do_sample=False, max_new_tokens=tokens, min_new_tokens=tokens)

    first = best_seconds(lambda: answer(1))
    return 1000 * first, NEW_TOKENS / (best_seconds(lambda: answer(1 + NEW_TOKENS)) - first)


def print_operations(command: list[Any], bandwidth: float, operations_per_s: float) -> None:
    """An operation's limit is the longer of the times that its bytes and its arithmetic need."""
    print(f"{'operation':26} {'precision':9} {'rows':>5} {'µs':>9} {'of the limit':>13}")
    with subprocess.Popen(command, stdout=subprocess.PIPE) as program:
        assert program.stdout is not None
        for one in map(json.loads, program.stdout):
            share = max(one["bytes"] / bandwidth, one["operations"] / operations_per_s) / one["seconds"]
            print(f"{one['name']:26} {one['precision']:9} {one['rows']:5} {1e6 * one['seconds']:9.1f} {share:13.0%}")
    if program.returncode != 0:
        raise subprocess.CalledProcessError(program.returncode, command)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of device_operations and device_speed")
    parser.add_argument("device", choices=["cuda", "cpu"], help="cpu only rehearses, with a small model")
    options = parser.parse_args()
    is_small = options.device == "cpu"
    torch.set_default_device(options.device)

    values, square = torch.ones(1 << (22 if is_small else 30)), torch.rand([256 if is_small else 8192] * 2).bfloat16()
    bandwidth = values.nbytes / best_seconds(values.sum)
    operations = 2 * len(square) ** 3 / best_seconds(lambda: square @ square)
    name = "A rehearsal on the CPU" if is_small else torch.cuda.get_device_name()
    print(f"{name}: reads {bandwidth / 1e9:.0f} GB/s, and multiplies at {operations / 1e12:.3g} Top/s in bfloat16")
    print_operations([options.build / "device_operations", options.device], bandwidth, operations)

    model = make_model(is_small)
    step_bytes = sum(weight.nbytes for weight in model.model.language_model.parameters())

    def report(engine: str, first_ms: float, rate: float, is_bfloat16: bool) -> None:
        share = f", which is {rate * step_bytes / bandwidth:.0%} of the bandwidth" if is_bfloat16 else ""
        print(f"{engine}: first token {first_ms:.1f} ms, then {rate:.0f} tokens/s{share}")

    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        for precision in ("full", "int8", "int4"):
            command = [options.build / "device_speed", folder, options.device, precision]
            ours = json.loads(subprocess.check_output(command))
            report(f"foveal at {precision}", ours["first_token_ms"], ours["tokens_per_s"], precision == "full")
    report("transformers", *time_transformers(model), is_bfloat16=True)


if __name__ == "__main__":
    main()

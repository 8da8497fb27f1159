#!/usr/bin/env python3
"""Build a stand-in for a released Qwen checkpoint: its real metadata and tokenizer, with random weights.

    standin.py Qwen3-VL-2B-Instruct OUT               the real shapes, for speed and memory
    standin.py Qwen3-30B-A3B OUT --layers 4           the real widths, fewer decoder layers
    standin.py Qwen3-Omni-30B-A3B-Instruct OUT --tiny small but awkward shapes, for comparing numbers
    standin.py Qwen3-0.6B OUT --tiny --outliers       the same function as without the flag, with outlier channels
    standin.py Qwen3-VL-2B-Instruct OUT --tiny --tower-head 72   the 8B's head size in a dense model
    standin.py Qwen3-30B-A3B OUT --sparse             the whole model, as zeros that take no disk

The folder has the hub's file set, tensor names and expert layout, and transformers loads it.
Its answers are noise. It needs tests/requirements.txt, `pip install --no-deps qwen-agent` (Qwen's own package, which
carries the vocabulary), and FOVEAL_HUB_METADATA: a folder with the JSON files of each release in a subfolder.
"""

import argparse
import base64
import gzip
import importlib.metadata
import itertools
import json
import os
import re
import shutil
import zlib
from collections.abc import Iterator
from pathlib import Path

import torch
import transformers
from safetensors.torch import save_file
from transformers.convert_slow_tokenizer import bytes_to_unicode

SHARD_BYTES = 4 << 30
BORROWS_FROM = {"Qwen3-VL-30B-A3B-Instruct": "Qwen3-VL-2B-Instruct"}  # of these we have only the config


def copy_metadata(metadata: Path, name: str, out: Path) -> None:
    if name in BORROWS_FROM:
        copy_metadata(metadata, BORROWS_FROM[name], out)
    for source in (metadata / name).iterdir():
        if "safetensors.index" not in source.name:
            data = source.read_bytes()
            (out / source.name.removesuffix(".gz")).write_bytes(
                gzip.decompress(data) if source.suffix == ".gz" else data
            )


def write_vocabulary(out: Path) -> None:
    table = importlib.metadata.distribution("qwen-agent").locate_file("qwen_agent/utils/qwen.tiktoken")
    ranks = {base64.b64decode(token): int(rank) for token, rank in map(str.split, table.read_text().splitlines())}
    alphabet = bytes_to_unicode()

    def spell(token: bytes) -> str:
        return "".join(alphabet[byte] for byte in token)

    def last_merge(token: bytes) -> list[bytes]:
        parts = [token[i : i + 1] for i in range(len(token))]
        while len(parts) > 2:
            _, i = min((ranks.get(a + b, len(ranks)), i) for i, (a, b) in enumerate(itertools.pairwise(parts)))
            parts[i : i + 2] = [parts[i] + parts[i + 1]]
        return parts

    merges = [" ".join(map(spell, last_merge(token))) for token in ranks if len(token) > 1]
    (out / "vocab.json").write_text(json.dumps({spell(t): r for t, r in ranks.items()}, ensure_ascii=False))
    (out / "merges.txt").write_text("#version: 0.2\n" + "\n".join(merges) + "\n")


def write_tokenizer_json(out: Path) -> None:
    transformers.AutoTokenizer.from_pretrained(out).backend_tokenizer.save(str(out / "tokenizer.json"))


def resize(config: dict, tiny: bool, layers: int | None, tower_head: int | None) -> None:
    body = config.get("thinker_config", config)
    text = body.get("text_config", body)
    if "thinker_config" in config:
        config["enable_audio_output"] = False
    if tiny:
        text.update(
            hidden_size=128, intermediate_size=256, num_hidden_layers=4, num_attention_heads=8, num_key_value_heads=2
        )
        if "num_experts" in text:
            text.update(num_experts=8, num_experts_per_tok=3, moe_intermediate_size=96)
        if vision := body.get("vision_config"):
            head = tower_head or vision["hidden_size"] // vision["num_heads"]
            vision.update(depth=4, num_heads=2, hidden_size=2 * head, intermediate_size=272, out_hidden_size=128)
            vision["deepstack_visual_indexes"] = [0, 1, 2]
        if audio := body.get("audio_config"):
            audio.update(encoder_layers=2, num_hidden_layers=2, d_model=128, encoder_attention_heads=2)
            audio.update(encoder_ffn_dim=256, downsample_hidden_size=16, output_dim=128)
    if layers:
        text["num_hidden_layers"] = layers


def hub_shapes(out: Path) -> Iterator[tuple[str, tuple[int, ...]]]:
    config = transformers.AutoConfig.from_pretrained(out)
    with torch.device("meta"):
        model = getattr(transformers, config.architectures[0])(config)
    for name, parameter in model.named_parameters():
        shape = tuple(parameter.shape)
        fused = re.fullmatch(r"(.*\.experts)\.(gate_up|down)_proj", name)
        if not fused:
            yield name, shape
        elif config.model_type == "qwen3_vl_moe":
            yield name, (shape[0], shape[2], shape[1])
        else:
            parts = fused[2].split("_")
            for expert in range(shape[0]):
                for part in parts:
                    yield f"{fused[1]}.{expert}.{part}_proj.weight", (shape[1] // len(parts), shape[2])


def random_tensor(name: str, shape: tuple[int, ...], seed: int) -> torch.Tensor:
    """Nothing is constant, and activations stay near unit size, so a dropped or swapped tensor shows."""
    noise = torch.randn(shape, generator=torch.Generator().manual_seed(zlib.crc32(name.encode()) + seed))
    if len(shape) == 1:
        centre = 0 if name.endswith("bias") else 1.7 if re.search(r"[qk]_norm", name) else 1  # peaked attention
        return (0.1 * noise + centre).bfloat16()
    fan_in = shape[1] if len(shape) == 3 else noise[0].numel()
    gain = 2 if re.search(r"embed_tokens|lm_head|mlp\.gate\.", name) else 1
    return noise.mul_(gain / fan_in**0.5).bfloat16()


def plant_outliers(name: str, tensor: torch.Tensor) -> None:
    """Scale a few channels up by a power of two and their consumers down, which changes no result."""
    few = slice(5, None, 64)  # includes both halves of a RoPE pair
    if re.search(r"(input_layernorm|k_norm)\.weight|norm1\.", name):
        tensor[few] *= 64
    elif name.endswith("q_norm.weight"):
        tensor[few] /= 64
    elif "audio_tower" not in name and re.search(r"([qkv]_proj|qkv)\.weight", name):
        tensor[:, few] /= 64
    elif name.endswith("up_proj.weight"):
        tensor[few] *= 1024
    elif name.endswith("down_proj.weight"):
        tensor[:, few] /= 1024


def write_zeros(file: Path, shapes: dict[str, tuple[int, ...]]) -> None:
    header, end = {}, 0
    for name, shape in shapes.items():
        start, end = end, end + 2 * torch.Size(shape).numel()
        header[name] = {"dtype": "BF16", "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    file.write_bytes(len(text).to_bytes(8, "little") + text)
    os.truncate(file, 8 + len(text) + end)


def write_weights(out: Path, seed: int, outliers: bool, sparse: bool = False) -> None:
    shards: list[dict[str, tuple[int, ...]]] = [{}]
    total = 0
    for name, shape in hub_shapes(out):
        total += 2 * torch.Size(shape).numel()
        if total > SHARD_BYTES * len(shards):
            shards.append({})
        shards[-1][name] = shape
    weight_map = {}
    for number, shard in enumerate(shards, 1):
        file = f"model-{number:05}-of-{len(shards):05}.safetensors" if len(shards) > 1 else "model.safetensors"
        weight_map |= dict.fromkeys(shard, file)
        if sparse:
            write_zeros(out / file, shard)
            continue
        tensors = {name: random_tensor(name, shape, seed) for name, shape in shard.items()}
        if outliers:
            for name, tensor in tensors.items():
                plant_outliers(name, tensor)
        save_file(tensors, out / file, {"format": "pt"})
    if len(shards) > 1:
        index = {"metadata": {"total_size": total}, "weight_map": weight_map}
        (out / "model.safetensors.index.json").write_text(json.dumps(index, indent=2))


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", help="a subfolder of $FOVEAL_HUB_METADATA")
    parser.add_argument("out", type=Path)
    parser.add_argument("--tiny", action="store_true")
    parser.add_argument("--outliers", action="store_true")
    parser.add_argument("--sparse", action="store_true")
    parser.add_argument("--layers", type=int)
    parser.add_argument("--tower-head", type=int, help="with --tiny")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--vocabulary", type=Path, help="another stand-in, whose vocabulary is copied to save time")
    args = parser.parse_args(arguments)
    if not os.environ.get("FOVEAL_HUB_METADATA"):
        parser.error("set FOVEAL_HUB_METADATA to the folder of released metadata")
    metadata = Path(os.environ["FOVEAL_HUB_METADATA"])
    if not (metadata / BORROWS_FROM.get(args.model, args.model) / "tokenizer_config.json").exists():
        parser.error(f"{metadata} has no tokenizer_config.json for {args.model}")
    args.out.mkdir(parents=True, exist_ok=True)
    copy_metadata(metadata, args.model, args.out)
    config = json.loads((args.out / "config.json").read_text())
    resize(config, args.tiny, args.layers, args.tower_head)
    (args.out / "config.json").write_text(json.dumps(config, indent=2))
    if args.vocabulary:
        for name in ("vocab.json", "merges.txt"):
            shutil.copy(args.vocabulary / name, args.out)
    else:
        write_vocabulary(args.out)
    if "thinker_config" not in config:  # Omni is published without one
        write_tokenizer_json(args.out)
    write_weights(args.out, args.seed, args.outliers, args.sparse)


if __name__ == "__main__":
    main()

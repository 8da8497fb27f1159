#!/usr/bin/env python3
"""Write a Hugging Face checkpoint as MaxText's converter lays it out, with orbax-checkpoint.

to_orbax.py MODEL OUT [--scanned]       makes OUT/0/items
"""

import argparse
import itertools
import json
import re
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp
import torch
from safetensors.torch import load_file

jax.config.update("jax_num_cpu_devices", 16)

Arrays = dict[str, Any]

# Patterns of Hugging Face's modules, and MaxText's names for them.
RENAMES = [
    (r"(thinker\.)?lm_head", "decoder.logits_dense"),
    (r"(thinker\.)?model\.(language_model\.)?(?!visual)", "decoder."),
    (r"model\.visual\.", "vision_encoder.Qwen3VLVisionEncoder_0."),
    (r"thinker\.visual\.", "vision_encoder.Qwen3OmniMoeVisionEncoder_0."),
    (r"thinker\.audio_tower\.", "audio_encoder.Qwen3OmniAudioEncoder_0."),
    (r"Encoder_0\.(?=merger\.|proj\d)", "Projector_0."),
    (r"(layers|blocks)\.(\d+)", r"\1_\2"),
    (r"(deepstack_)?merger_list\.", "merger_"),
    (r"(merger[_\d]*)\.(norm|ln_q)", r"\1.ln_q"),
    (r"(merger[_\d]*)\.(linear_fc1|mlp\.0)", r"\1.mlp_0"),
    (r"(merger[_\d]*)\.(linear_fc2|mlp\.2)", r"\1.mlp_2"),
    (r"(audio_encoder.*)self_attn\.", r"\1self_attention_audio."),
    (r"self_attn\.", "self_attention."),
    (r"\.attn\.", ".attn.attn."),
    (r"(?<=\.)(o_proj|out_proj|(?<=attn\.)proj)$", "out"),
    (r"\.q_(proj|norm)", r".query_\1"),
    (r"\.k_(proj|norm)", r".key_\1"),
    (r"\.v_proj", ".value"),
    (r"(query|key)_proj", r"\1"),
]
ENDINGS = {
    "decoder.embed_tokens": "token_embedder",
    "decoder.norm": "decoder.decoder_norm",
    "input_layernorm": "pre_self_attention_layer_norm",
    "post_attention_layernorm": "post_self_attention_layer_norm",
    "mlp.gate": "moe_block.gate",
    "gate_proj": "wi_0",
    "up_proj": "wi_1",
    "down_proj": "wo",
    "pos_embed": "pos_embed_interpolate",
    "norm1": "ln1",
    "norm2": "ln2",
    "mlp.linear_fc1": "mlp",
    "mlp.linear_fc2": "mlp_out",
    "self_attn_layer_norm": "input_layer_norm",
    "final_layer_norm": "post_attention_layer_norm",
    ".fc1": ".AudioMLP.wi",
    ".fc2": ".AudioMLP.wo",
    "ln_post": "layernorm_post",
}

# What MaxText's models with delta nets call the arrays that the patterns above have named.
HYBRID_RENAMES = [
    ("Qwen3VLVision", "Qwen3_5MoeVision"),
    ("pre_self_attention_layer_norm", "input_layernorm"),
    ("post_self_attention_layer_norm", "post_attention_layernorm"),
    (r"self_attention\.", "attention.attention."),
    (r"linear_attn\.norm", "attention.norm.rms_norm"),
    (r"linear_attn\.out\.", "attention.out_proj."),
    ("linear_attn", "attention"),
    ("moe_block", "mlp.routed_experts"),
]


def rename(module: str) -> str:
    for pattern, replacement in RENAMES:
        module = re.sub(pattern, replacement, module)
    ending = next((ending for ending in ENDINGS if module.endswith(ending)), None)
    return module.removesuffix(ending) + ENDINGS[ending] if ending else module


def convert_one(module: str, leaf: str, values: Any, head_sizes: dict[str, int]) -> tuple[str, Any]:
    head_size = head_sizes.get(module.split(".")[0], 0)
    by_heads = module.endswith(("query", "key", "value"))
    if leaf == "bias":
        return "bias", values.reshape(-1, head_size) if by_heads else values
    if leaf in ("A_log", "dt_bias"):
        return leaf, values
    if values.ndim == 1:
        return "scale", values
    if table := {"token_embedder": "embedding", "pos_embed_interpolate": "pos_embed"}.get(module.split(".")[-1]):
        return table, values
    kernel = np.moveaxis(values, (0, 1), (-1, -2))
    if module.endswith(".out") and "linear_attn" not in module:
        return "kernel", kernel.reshape(-1, head_size, len(values))
    return "kernel", kernel.reshape(len(kernel), -1, head_size) if by_heads else kernel


def join_by_key_head(tensors: Arrays, text: dict[str, Any]) -> None:
    """Gives Qwen3.5's delta nets the two joined projections of Qwen3-Next."""
    heads = text["linear_num_key_heads"]
    key_width = heads * text["linear_key_head_dim"]
    for module in [name.removesuffix("qkv.weight") for name in tensors if name.endswith("in_proj_qkv.weight")]:
        qkv, z, b, a = (tensors.pop(f"{module}{part}.weight") for part in ("qkv", "z", "b", "a"))
        for joined, parts in [("qkvz", [*qkv.split([key_width, key_width, len(z)]), z]), ("ba", [b, a])]:
            grouped = torch.cat([part.unflatten(0, (heads, -1)) for part in parts], 1)
            tensors[f"{module}{joined}.weight"] = grouped.flatten(0, 1)


def convert(model: Path, scanned: bool = False) -> Arrays:
    """The arrays, by their paths below the tree's root."""
    config = json.loads((model / "config.json").read_text())
    config = config.get("thinker_config", config)
    text = config.get("text_config", config)
    is_hybrid = "linear_num_key_heads" in text
    head_sizes = {"decoder": text["head_dim"]}
    if vision := config.get("vision_config"):
        head_sizes["vision_encoder"] = vision["hidden_size"] // vision["num_heads"]
    if audio := config.get("audio_config"):
        head_sizes["audio_encoder"] = audio["d_model"] // audio["encoder_attention_heads"]

    arrays: Arrays = {}
    for file in model.glob("*.safetensors"):
        tensors = {name: tensor for name, tensor in load_file(file).items() if not name.startswith("mtp.")}
        if is_hybrid:
            join_by_key_head(tensors, text)
        for name, tensor in tensors.items():
            is_wide = tensor.dtype == torch.float32
            values = tensor.numpy() if is_wide else tensor.view(torch.int16).numpy().view(jax.numpy.bfloat16)
            if fused := re.fullmatch(r"(.*)mlp\.experts\.(gate_up|down)_proj", name):
                values = values.swapaxes(1, 2) if is_hybrid else values
                leaves = ["wo"] if fused[2] == "down" else ["wi_0", "wi_1"]
                names = [f"{rename(fused[1])}moe_block.{leaf}" for leaf in leaves]
                arrays.update(zip(names, np.split(values, len(leaves), -1), strict=True))
                continue
            module, leaf = name.rsplit(".", 1)
            parts = ["query", "key", "value"] if module.endswith(".qkv") else [""]
            for part, rows in zip(parts, np.split(values, len(parts)), strict=True):
                renamed = rename(module).removesuffix("qkv") + part
                new_leaf, array = convert_one(renamed, leaf, rows, head_sizes)
                arrays[f"{renamed}.{new_leaf}"] = array
    stack(arrays, r"(.*)mlp\.experts\.(\d+)\.(\w+)\.kernel", r"\1moe_block.\3", axis=0)
    for pattern, replacement in HYBRID_RENAMES * is_hybrid:
        arrays = {re.sub(pattern, replacement, name): array for name, array in arrays.items()}
    if scanned and is_hybrid:  # Blocks of four layers are scanned.
        arrays = {re.sub(r"(?<=layers_)\d+", in_block, name): array for name, array in arrays.items()}
    if scanned:
        stack(arrays, r"(decoder\.layers)_(\d+)(.*)", r"\1\3", axis=1)
    return arrays


def in_block(layer: re.Match[str]) -> str:
    return "{}.layer_{}".format(*divmod(int(layer[0]), 4))


def stack(arrays: Arrays, pattern: str, template: str, axis: int) -> None:
    """Joins the arrays whose names differ only in the pattern's second group, a number."""
    found = sorted(
        (match.expand(template), int(match[2]), name) for name in arrays if (match := re.fullmatch(pattern, name))
    )
    for joined, group in itertools.groupby(found, lambda entry: entry[0]):
        arrays[joined] = np.stack([arrays.pop(name) for _, _, name in group], axis)


def shard(array: Any, ways: int) -> Any:
    mesh = jax.sharding.Mesh(np.array(jax.devices()[:ways]), "x")
    axes = next(([None] * axis + ["x"] for axis, size in enumerate(array.shape[:2]) if size % ways == 0), [])
    return jax.device_put(array, jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec(*axes)))


def save(
    arrays: Arrays, folder: Path, root: str = "params.params.{}", ways: int = 16, ocdbt: bool = True, zarr3: bool = True
) -> Path:
    tree: Arrays = {"step": 0, "opt_state": {}}
    for name, array in arrays.items():
        *path, leaf = root.format(name).split(".")
        branch = tree
        for key in path:
            branch = branch.setdefault(key, {})
        branch[leaf] = shard(array, ways)
    ocp.Checkpointer(ocp.PyTreeCheckpointHandler(use_ocdbt=ocdbt, use_zarr3=zarr3)).save(folder.resolve(), tree)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--scanned", action="store_true")
    arguments = parser.parse_args()
    save(convert(arguments.model, arguments.scanned), arguments.out / "0/items")


if __name__ == "__main__":
    main()

"""Small quantised checkpoints, each beside a plain one of the same weights. compressed-tensors packs their words."""

import json
import re
import shutil
from dataclasses import dataclass
from types import SimpleNamespace

import torch
from compressed_tensors.compressors.pack_quantized.helpers import pack_to_int32
from safetensors.torch import load_file, save_file

WEIGHTS = "model.safetensors"
PROJECTIONS = r".*layers\.\d+\..*(_proj|in_proj_\w+)"
AWQ_ORDER = [0, 2, 4, 6, 1, 3, 5, 7]


@dataclass(frozen=True)
class Scheme:
    bits: int = 4
    group: int = 32  # Or -1 for whole rows.
    symmetric: bool = True
    shuffled: bool = False


def rounded(name, weight, scheme):
    """Signed codes and zero points, as compressed-tensors has them. The zero points take every value that they can."""
    rows, columns = weight.shape
    size = columns if scheme.group == -1 else scheme.group
    # Modules with the same input get the same order, as they do from GPTQ.
    random = torch.Generator().manual_seed(sum(re.sub("(gate|up|[qkv])_proj", "", name).encode()))
    groups = (torch.randperm(columns, generator=random) if scheme.shuffled else torch.arange(columns)) // size
    count, middle = int(groups.max()) + 1, 1 << (scheme.bits - 1)
    largest = torch.stack([weight[:, groups == group].abs().amax(1) for group in range(count)], 1)
    scales = (largest / middle).half()
    zeros = torch.randint(-middle, middle, (rows, count), generator=random) * (not scheme.symmetric)
    codes = ((weight / scales[:, groups]).round() + zeros[:, groups]).clamp(-middle, middle - 1)
    values = (codes - zeros[:, groups]) * scales[:, groups].float()
    return SimpleNamespace(codes=codes.char(), zeros=zeros.char(), scales=scales, groups=groups.int(), values=values)


def as_gptq_v2(matrix, scheme):
    return {
        "qweight": pack_to_int32(matrix.codes, scheme.bits).T,
        "qzeros": pack_to_int32(matrix.zeros.T, scheme.bits),
        "scales": matrix.scales.T,
        "g_idx": matrix.groups,
    }


def as_gptq(matrix, scheme):
    tensors = as_gptq_v2(matrix, scheme)
    return tensors | {"qzeros": tensors["qzeros"] - {4: 0x11111111, 8: 0x01010101}[scheme.bits]}


def as_awq(matrix, scheme):
    def pack(values):
        return pack_to_int32(values.T.unflatten(1, (-1, 8))[..., AWQ_ORDER].flatten(1), scheme.bits)

    return {"qweight": pack(matrix.codes), "qzeros": pack(matrix.zeros), "scales": matrix.scales.T}


def as_bytes(matrix, scheme):
    tensors = {"weight": matrix.codes, "weight_scale": matrix.scales}
    tensors |= {"weight_g_idx": matrix.groups} if scheme.shuffled else {}
    return tensors | ({} if scheme.symmetric else {"weight_zero_point": matrix.zeros})


def as_words(matrix, scheme):
    tensors = as_bytes(matrix, scheme) | {"weight_shape": torch.tensor(matrix.codes.shape)}
    tensors["weight_packed"] = pack_to_int32(tensors.pop("weight"), scheme.bits)
    if not scheme.symmetric:
        tensors["weight_zero_point"] = pack_to_int32(matrix.zeros, scheme.bits, packed_dim=0)
    return tensors


LAYOUTS = {"awq": as_awq, "gptq": as_gptq, "gptq_v2": as_gptq_v2, "int-quantized": as_bytes, "pack-quantized": as_words}


def config_of(layout, scheme=Scheme()):  # noqa: B008
    if layout == "awq":
        return {"quant_method": "awq", "version": "gemm", "zero_point": True, "bits": 4, "group_size": scheme.group}
    if layout.startswith("gptq"):
        fields = {"bits": scheme.bits, "group_size": scheme.group, "sym": scheme.symmetric, "desc_act": scheme.shuffled}
        return {"quant_method": "gptq", "checkpoint_format": layout, **fields}
    weights = {"type": "int", "num_bits": scheme.bits, "symmetric": scheme.symmetric}
    weights |= {"strategy": "channel"} if scheme.group == -1 else {"strategy": "group", "group_size": scheme.group}
    weights |= {"actorder": "group" if scheme.shuffled else None}
    groups = {"group_0": {"targets": ["Linear"], "weights": weights}}
    return {"quant_method": "compressed-tensors", "format": layout, "ignore": ["lm_head"], "config_groups": groups}


def write(model, folder, layout, scheme, others=None, **fields):
    """Writes folder/quantized and folder/plain. `others` has the scheme, or None, of the modules that a pattern
    matches. `fields` are added to the config."""
    rules = {**(others or {}), PROJECTIONS: scheme}
    quantized, plain = {}, {}
    for name, tensor in load_file(model / WEIGHTS).items():
        module = name.removesuffix(".weight")
        own = next((rules[pattern] for pattern in rules if re.fullmatch(pattern, module)), None)
        if own is None or tensor.ndim != 2:
            quantized[name] = plain[name] = tensor
            continue
        matrix = rounded(module, tensor.float(), own)
        plain[name] = matrix.values
        quantized |= {f"{module}.{leaf}": part.contiguous() for leaf, part in LAYOUTS[layout](matrix, own).items()}
    for name, tensors in {"quantized": quantized, "plain": plain}.items():
        shutil.copytree(model, folder / name, ignore=shutil.ignore_patterns(WEIGHTS))
        save_file(tensors, folder / name / WEIGHTS, {"format": "pt"})
    set_quantization(folder / "quantized", config_of(layout, scheme) | fields)
    return folder / "quantized", folder / "plain"


def set_quantization(model, quantization):
    config = json.loads((model / "config.json").read_text())
    (model / "config.json").write_text(json.dumps(config | {"quantization_config": quantization}))

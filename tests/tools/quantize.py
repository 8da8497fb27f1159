#!/usr/bin/env python3
"""Quantise models with the tools that people use, and undo that with the same tools' own code.

    quantize.py RECIPE MODEL OUT [RECIPE MODEL OUT]...

OUT/quantized is the folder that the tool saves. OUT/plain has the same weights as float32. The calibration text is a
few sentences, so these models serve only to test a reader. It needs tests/quantizer-requirements.txt.
"""

import argparse
import json
import os
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import load_file, save_file

Tensors = dict[str, torch.Tensor]

TEXTS = [
    "The sky is blue because air scatters short waves of light more than long ones. At sunset the light crosses far "
    "more air, so that little of the blue is left, and the clouds turn red and orange. Sailors once read the weather "
    "from those colours, and they were right more often than not.",
    "To bake bread, mix 500 grams of flour with water, salt and yeast. Let the dough rise for two hours, fold it "
    "twice, and bake it at 230 degrees. What is the capital of France? It is Paris, which lies on the Seine and has "
    "two million people. def mean(values): return sum(values) / len(values)",
]
SOME_DIFFER = {r"-:.*\.1\.self_attn\.k_proj": {}, r"+:.*\.o_proj": {"group_size": 64}}
USUALLY_IGNORED = ["lm_head", r"re:.*\.gate$", "re:.*shared_expert_gate$", "re:.*(visual|vision|connector|audio).*"]


def calibration_ids(model: Path) -> list[list[int]]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    return [tokenizer(text)["input_ids"] for text in TEXTS]


def read_tensors(folder: Path) -> Tensors:
    return {name: tensor for file in folder.glob("*.safetensors") for name, tensor in load_file(file).items()}


def take_module(tensors: Tensors, module: str, leaves: list[str]) -> Tensors:
    return {leaf: tensors.pop(f"{module}.{leaf}") for leaf in leaves if f"{module}.{leaf}" in tensors}


def modules_with(tensors: Tensors, leaf: str) -> list[str]:
    return [name.removesuffix(f".{leaf}") for name in tensors if name.endswith(f".{leaf}")]


def with_gptqmodel(model: Path, out: Path, **settings: Any) -> Tensors:
    os.environ.setdefault("GPTQMODEL_CPU_WORKERS", "2")  # Its own choice is too few to start with on two cores.
    from gptqmodel import GPTQModel, QuantizeConfig
    from gptqmodel.quantization.awq.utils.packing_utils import dequantize_gemm
    from gptqmodel.utils.model_dequant import convert_gptq_file

    config = QuantizeConfig(device="cpu", offload_to_disk=False, **settings)
    loaded = GPTQModel.load(str(model), config)
    loaded.quantize([{"input_ids": ids, "attention_mask": [1] * len(ids)} for ids in calibration_ids(model)])
    loaded.save(str(out))

    saved = json.loads((out / "quantize_config.json").read_text())
    if saved["quant_method"] == "gptq":
        files = [convert_gptq_file(file, torch.float32, saved, "cpu") for file in out.glob("*.safetensors")]
        return {name: tensor for file in files for name, tensor in file.items()}
    tensors = read_tensors(out)
    for module in modules_with(tensors, "qweight"):
        codes, zeros, scales = take_module(tensors, module, ["qweight", "qzeros", "scales"]).values()
        tensors[f"{module}.weight"] = dequantize_gemm(
            codes, zeros, scales.float(), saved["bits"], saved["group_size"]
        ).T
    return tensors


def with_llm_compressor(model: Path, out: Path, method: str, ignore: list[str], **weights: Any) -> Tensors:
    from compressed_tensors.compressors import BaseCompressor
    from compressed_tensors.quantization import QuantizationScheme
    from datasets import Dataset
    from llmcompressor import oneshot
    from llmcompressor.modeling.moe.linearize import load_quantizable_moe
    from llmcompressor.modifiers.gptq import GPTQModifier
    from llmcompressor.modifiers.quantization import QuantizationModifier

    scheme = QuantizationScheme(targets=["Linear"], weights=weights, input_activations=weights.pop("inputs", None))
    modifier = {"gptq": GPTQModifier, "round": QuantizationModifier}[method]
    architecture = getattr(transformers, transformers.AutoConfig.from_pretrained(model).architectures[0])
    with load_quantizable_moe(architecture):
        loaded = architecture.from_pretrained(model)
    ids = calibration_ids(model)
    data = Dataset.from_dict({"input_ids": ids, "attention_mask": [[1] * len(row) for row in ids]})
    oneshot(
        model=loaded,
        processor=transformers.AutoTokenizer.from_pretrained(model),
        recipe=modifier(config_groups={"group_0": scheme}, ignore=ignore),
        **({"dataset": data, "num_calibration_samples": len(ids)} if method == "gptq" else {}),
    )
    loaded.save_pretrained(out, save_compressed=True)

    saved = json.loads((out / "config.json").read_text())["quantization_config"]
    compressor = BaseCompressor.get_value_from_registry(saved["format"])
    tensors = read_tensors(out)
    for module in modules_with(tensors, "weight_scale"):
        parts = take_module(tensors, module, list(compressor.compression_param_names(scheme)))
        parts["weight_scale"] = parts["weight_scale"].float()
        tensors[f"{module}.weight"] = compressor.decompress(parts, scheme)["weight"]
    return tensors


def with_auto_round(model: Path, out: Path, **settings: Any) -> Tensors:
    from auto_round import AutoRound

    loaded = transformers.AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    tool = AutoRound(loaded, tokenizer, iters=0, disable_opt_rtn=True, amp=False, device_map="cpu", **settings)
    rounded, _ = tool.quantize()
    tensors = {name: tensor.detach().clone() for name, tensor in rounded.named_parameters()}
    tool.save_quantized(str(out), format="auto_round")
    return tensors


compress = partial(with_llm_compressor, ignore=USUALLY_IGNORED)
RECIPES: dict[str, Callable[[Path, Path], Tensors]] = {
    "auto-round": partial(with_auto_round, group_size=64, layer_config={"down_proj": {"bits": 8}}),
    "awq": partial(with_gptqmodel, method="awq", format="gemm", bits=4, group_size=64, sym=False),
    "awq-int8": partial(with_gptqmodel, method="awq", format="gemm", bits=8, group_size=32, sym=False),
    "gptq": partial(with_gptqmodel, bits=4, group_size=64, desc_act=True, act_group_aware=False),
    "gptq-asymmetric": partial(with_gptqmodel, bits=4, group_size=32, sym=False, dynamic=SOME_DIFFER),
    "gptq-v2-int8": partial(with_gptqmodel, format="gptq_v2", bits=8, group_size=128, sym=False),
    "w4a16": partial(compress, method="round", num_bits=4, group_size=32),
    "w4a16-gptq": partial(compress, method="gptq", num_bits=4, group_size=32, actorder="weight"),
    "w4a16-asymmetric": partial(compress, method="round", num_bits=4, group_size=32, symmetric=False),
    "w8a16-with-tower": partial(compress, method="round", num_bits=8, strategy="channel", ignore=["lm_head"]),
    "w8a8": partial(
        compress, method="round", num_bits=8, strategy="channel", inputs={"strategy": "token", "dynamic": True}
    ),
}


def copy_small_files(source: Path, target: Path) -> None:
    """Adds those that the target lacks, as whoever uploads a model does with the processor's."""
    for file in source.iterdir():
        if file.is_file() and "safetensors" not in file.name and not (target / file.name).exists():
            shutil.copyfile(file, target / file.name)


def stack_experts(tensors: Tensors, inputs_first: bool) -> None:
    """The tools give each expert its own modules, which transformers does not load for every family."""
    for experts in modules_with(tensors, "0.down_proj.weight"):
        count = sum(name.startswith(f"{experts}.") for name in tensors) // 3
        for stacked, parts in {"gate_up_proj": ["gate_proj", "up_proj"], "down_proj": ["down_proj"]}.items():
            matrices = [
                torch.cat([tensors.pop(f"{experts}.{i}.{part}.weight") for part in parts]) for i in range(count)
            ]
            tensors[f"{experts}.{stacked}"] = torch.stack(matrices).mT if inputs_first else torch.stack(matrices)


def quantize(recipe: str, model: Path, out: Path) -> None:
    tensors = RECIPES[recipe](model, out / "quantized")
    model_type = json.loads((model / "config.json").read_text())["model_type"]
    if model_type in ("qwen3_vl_moe", "qwen3_5_moe"):
        stack_experts(tensors, inputs_first=model_type == "qwen3_vl_moe")
    (out / "plain").mkdir()
    for folder in ("quantized", "plain"):
        copy_small_files(model, out / folder)
    floats = {name: tensor.float().contiguous() for name, tensor in tensors.items()}
    save_file(floats, out / "plain/model.safetensors", {"format": "pt"})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", nargs="+", help=f"the recipes are {', '.join(RECIPES)}")
    jobs = parser.parse_args().jobs
    for recipe, model, out in zip(jobs[::3], jobs[1::3], jobs[2::3], strict=True):
        quantize(recipe, Path(model), Path(out))


if __name__ == "__main__":
    main()

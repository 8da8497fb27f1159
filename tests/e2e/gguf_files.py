"""Small GGUF files, written with the `gguf` package from the tiny models."""

import json

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from safetensors.torch import load_file

QUANTIZED_TYPES = ["Q8_0", "Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K", "IQ4_NL", "IQ4_XS"]


def write_gguf(path, architecture, metadata, tensors, alignment=None, **options):
    """A tensor is an array of float32, or the bytes of its rows and their type. A key that is None is left out."""
    path.parent.mkdir(exist_ok=True)
    writer = gguf.GGUFWriter(path, architecture, **options)
    if alignment:
        writer.add_custom_alignment(alignment)
    for key, value in metadata.items():
        if value is not None:
            writer.add_key_value(key, value, gguf.GGUFValueType.get_type(value))
    for name, tensor in tensors.items():
        if tensor is not None:
            data, kind = tensor if isinstance(tensor, tuple) else (tensor, None)
            writer.add_tensor(name, data, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def read_json(path):
    return json.loads(path.read_text())


def tokenizer_metadata(model, vocabulary):
    saved = read_json(model / "tokenizer.json")
    tokens = [
        (token, gguf.TokenType.NORMAL) for token, _ in sorted(saved["model"]["vocab"].items(), key=lambda e: e[1])
    ]
    for added in saved["added_tokens"]:
        tokens.append((added["content"], gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED))
    tokens += [(f"[PAD{number}]", gguf.TokenType.UNUSED) for number in range(len(tokens), vocabulary)]
    texts = [text for text, _ in tokens]
    return {
        "tokenizer.ggml.model": "gpt2",
        "tokenizer.ggml.pre": "qwen2",
        "tokenizer.ggml.tokens": texts,
        "tokenizer.ggml.token_type": [int(kind) for _, kind in tokens],
        "tokenizer.ggml.merges": [" ".join(pair) for pair in saved["model"]["merges"]],
        "tokenizer.ggml.eos_token_id": texts.index("<|im_end|>"),
        "tokenizer.chat_template": read_json(model / "tokenizer_config.json")["chat_template"],
    }


def weights_of(model):
    return {name: tensor.float().numpy() for name, tensor in load_file(model / "model.safetensors").items()}


def write_model(model, path, kind="F32", metadata=None, tensors=None, architecture=None, **options):
    """A tiny Qwen3, or the decoder of a tiny Qwen3-VL. `metadata` and `tensors` replace its own."""
    config = read_json(model / "config.json")
    text, own = config.get("text_config", config), "qwen3vl" if "text_config" in config else "qwen3"
    sizes = {
        "block_count": text["num_hidden_layers"],
        "context_length": text["max_position_embeddings"],
        "embedding_length": text["hidden_size"],
        "feed_forward_length": text["intermediate_size"],
        "attention.head_count": text["num_attention_heads"],
        "attention.head_count_kv": text["num_key_value_heads"],
        "attention.key_length": text["head_dim"],
        "attention.layer_norm_rms_epsilon": text["rms_norm_eps"],
        "rope.freq_base": float(text["rope_theta"]),
    }
    if own == "qwen3vl":
        sizes |= {"n_deepstack_layers": 3, "rope.dimension_sections": [*text["rope_scaling"]["mrope_section"], 0]}
    keys = {"general.name": "Tiny"} | {f"{own}.{key}": value for key, value in sizes.items()}
    keys |= tokenizer_metadata(model, text["vocab_size"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.QWEN3, text["num_hidden_layers"])
    stored = {
        names.get_name(name.replace("language_model.", ""), [".weight"]): (
            (gguf.quantize(values, Type[kind]), Type[kind]) if values.ndim == 2 else values
        )
        for name, values in weights_of(model).items()
        if "visual." not in name
    }
    return write_gguf(path, architecture or own, keys | (metadata or {}), stored | (tensors or {}), **options)


def write_mmproj(model, path, metadata=None, gain=1):
    """The tower of a tiny Qwen3-VL. Another `gain` makes it another tower."""
    vision = read_json(model / "config.json")["vision_config"]
    keys = {
        "general.name": "Tiny",
        "clip.has_vision_encoder": True,
        "clip.projector_type": "qwen3vl_merger",
        "clip.vision.projection_dim": vision["out_hidden_size"],
        "clip.vision.patch_size": vision["patch_size"],
        "clip.vision.embedding_length": vision["hidden_size"],
        "clip.vision.feed_forward_length": vision["intermediate_size"],
        "clip.vision.block_count": vision["depth"],
        "clip.vision.attention.head_count": vision["num_heads"],
        "clip.vision.is_deepstack_layers": [i in vision["deepstack_visual_indexes"] for i in range(vision["depth"])],
        "clip.vision.image_mean": [0.5] * 3,
        "clip.vision.image_std": [0.5] * 3,
    }
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, vision["depth"])
    renamed = {"merger.norm": "v.post_ln", "merger.linear_fc1": "mm.0", "merger.linear_fc2": "mm.2"}
    for index, block in enumerate(vision["deepstack_visual_indexes"]):
        for part in "norm", "linear_fc1", "linear_fc2":
            renamed[f"deepstack_merger_list.{index}.{part}"] = f"v.deepstack.{block}.{part.removeprefix('linear_')}"
    stored = {}
    for name, values in weights_of(model).items():
        module, _, leaf = name.removeprefix("model.visual.").rpartition(".")
        if "visual." in name:
            stored[f"{renamed.get(module) or names.get_name('visual.' + module)}.{leaf}"] = values
    stored["mm.2.weight"] = stored["mm.2.weight"] * gain
    frames = stored["v.patch_embd.weight"]
    stored["v.patch_embd.weight"], stored["v.patch_embd.weight.1"] = map(
        np.ascontiguousarray, np.unstack(frames, axis=2)
    )
    return write_gguf(path, "clip", keys | (metadata or {}), stored)


def write_as_ollama(model, path):
    """A tiny Qwen3-VL as Ollama's converter spells it, with the tower in the same file."""
    config = read_json(model / "config.json")
    vision = config["vision_config"]
    keys = {
        "rope.dimension_sections": None,
        "n_deepstack_layers": None,
        "rope.mrope_section": config["text_config"]["rope_scaling"]["mrope_section"],
        "attention.head_count_kv": [config["text_config"]["num_key_value_heads"]] * 4,
        "vision.block_count": vision["depth"],
        "vision.embedding_length": vision["hidden_size"],
        "vision.attention.head_count": vision["num_heads"],
        "vision.patch_size": vision["patch_size"],
        "vision.deepstack_visual_indexes": vision["deepstack_visual_indexes"],
        "vision.shortest_edge": 0,
        "vision.image_mean": [0.5] * 3,
        "vision.image_std": [0.5] * 3,
    }
    renames = {"model.visual": "v", "patch_embed.proj": "patch_embed", "blocks": "blk", "attn.proj": "attn_out"}
    tensors = {}
    for name, values in weights_of(model).items():
        for old, new in renames.items():
            name = name.replace(old, new).replace("merger_list", "merger")
        if "attn.qkv" in name:
            tensors |= {
                name.replace(".qkv", f"_{part}"): rows for part, rows in zip("qkv", np.split(values, 3), strict=True)
            }
        elif name.startswith("v."):
            tensors[name] = values.reshape(-1, *values.shape[2:]) if values.ndim == 5 else values
    metadata = {f"qwen3vl.{key}": value for key, value in keys.items()} | {"tokenizer.ggml.pre": "default"}
    return write_model(model, path, metadata=metadata, tensors=tensors)

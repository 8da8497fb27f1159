"""A model that cannot run gets one line with the cause and the remedy, a non-zero status, and no text."""

import json
import re
import shutil

import pytest
import torch
from chats import SCENE
from safetensors.torch import load_file, save_file

WEIGHTS = "model.safetensors"
DOWN = "model.layers.2.mlp.down_proj.weight"
AGAIN = "download it again"


@pytest.fixture
def model(tiny_qwen3, tmp_path):
    return shutil.copytree(tiny_qwen3, tmp_path / "model")


@pytest.fixture
def vl_model(tiny_vl, tmp_path):
    return shutil.copytree(tiny_vl, tmp_path / "model")


@pytest.fixture
def refused(user, tmp_path):
    """Runs the test's model. `cause` and `remedy` are patterns, for the two sides of the line's semicolon."""

    def check(cause, remedy, *arguments, status=2, prompt="Hello"):
        line = user.error(status, "run", tmp_path / "model", *arguments, "-p", prompt, "--max-tokens", 4)
        assert re.search(f"(?:{cause}).*; .*(?:{remedy})", line.replace(str(tmp_path), "")), line

    return check


def change_config(model, section=None, **fields):
    config = json.loads((model / "config.json").read_text())
    (config[section] if section else config).update(fields)
    (model / "config.json").write_text(json.dumps(config))


def read_tensors(model):
    return {name: tensor.clone() for name, tensor in load_file(model / WEIGHTS).items()}


DAMAGE = {
    "only 0 bytes": lambda data: b"",
    "cut off inside its header": lambda data: data[:100],
    "cut off, .* short": lambda data: data[:-1],
    "does not start with a safetensors header": lambda data: b"<!DOCTYPE html><title>Sign in</title>",
    "header is not JSON": lambda data: data[:50] + bytes(500) + data[550:],
    "do not match its shape": lambda data: data.replace(b"[128,256]", b"[128,255]", 1),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_file(model, refused, cause):
    (model / WEIGHTS).write_bytes(DAMAGE[cause]((model / WEIGHTS).read_bytes()))
    refused(f"{WEIGHTS} is damaged.*{cause}", AGAIN)


def test_a_clone_without_git_lfs(model, refused):
    (model / WEIGHTS).write_text(
        f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 1503300328\n"
    )
    refused("Git LFS pointer", "git lfs pull")


@pytest.mark.parametrize("name", [WEIGHTS, "config.json"])
def test_a_missing_file(model, refused, name):
    (model / name).unlink()
    refused(name, "download|folder")


def test_a_cut_off_config(model, refused):
    (model / "config.json").write_text((model / "config.json").read_text()[:200])
    refused("config.json is not valid JSON", "")


def test_a_missing_shard(model, refused):
    tensors = read_tensors(model)
    shards = dict.fromkeys(tensors, "first.safetensors") | {DOWN: "second.safetensors"}
    del tensors[DOWN]
    save_file(tensors, model / "first.safetensors")
    (model / WEIGHTS).unlink()
    (model / f"{WEIGHTS}.index.json").write_text(json.dumps({"weight_map": shards}))
    refused("second.safetensors is missing", AGAIN)


@pytest.mark.parametrize(
    "name", ["model.language_model.layers.3.self_attn.k_norm.weight", "model.visual.deepstack_merger_list.2.norm.bias"]
)
def test_a_missing_tensor(vl_model, refused, name):
    tensors = read_tensors(vl_model)
    del tensors[name]
    save_file(tensors, vl_model / WEIGHTS)
    refused(f"no tensor {name}", "one whole model", SCENE)


def test_an_untied_model_without_its_head(model, refused):
    change_config(model, tie_word_embeddings=False)
    refused("no tensor lm_head.weight", "one whole model")


def test_a_transposed_tensor(model, refused):
    tensors = read_tensors(model)
    save_file(tensors | {DOWN: tensors[DOWN].T.contiguous()}, model / WEIGHTS)
    refused(rf"{DOWN} has the shape \[256, 128\].*\[128, 256\]", "use the config")


@pytest.mark.parametrize("field, value", [("intermediate_size", 512), ("num_key_value_heads", 4), ("vocab_size", 999)])
def test_another_models_config(model, refused, field, value):
    change_config(model, **{field: value})
    refused("has the shape", "use the config")


def test_a_tensor_of_another_type(model, refused):
    tensors = read_tensors(model)
    save_file(tensors | {DOWN: tensors[DOWN].to(torch.float8_e5m2)}, model / WEIGHTS)
    refused(f"{DOWN} as F8_E5M2", "BF16")


def test_fp8_without_its_scales(model, refused):
    tensors = read_tensors(model)
    save_file(tensors | {DOWN: tensors[DOWN].to(torch.float8_e4m3fn)}, model / WEIGHTS)
    refused(f"{DOWN} in FP8, but no {DOWN}_scale_inv", "FP8 or BF16")


def test_an_unknown_architecture(model, refused):
    change_config(model, architectures=["MambaForCausalLM"], model_type="mamba")
    refused("[Mm]amba", "Qwen3")


@pytest.mark.parametrize("key", ["rope_type", "type"])
@pytest.mark.parametrize("field", ["rope_scaling", "rope_parameters"])
def test_an_unknown_rope_type(model, refused, field, key):
    change_config(model, **{field: {key: "longrope", "factor": 4.0, "rope_theta": 1e6}})
    refused("longrope", "yarn")


def test_an_unknown_rope_type_in_a_vision_model(vl_model, refused):
    change_config(vl_model, "text_config", rope_scaling={"rope_type": "longrope", "mrope_section": [24, 20, 20]})
    refused("longrope", "yarn")


QUANTISED = {
    "bitsandbytes": {"quantization_config": {"quant_method": "bitsandbytes", "load_in_4bit": True}},
    "fp8": {"quantization_config": {"quant_method": "fp8", "weight_block_size": [1, 32]}},
    "mlx": dict.fromkeys(["quantization", "quantization_config"], {"bits": 4, "group_size": 64}),
}


@pytest.mark.parametrize("method", QUANTISED)
def test_a_quantised_release_is_refused_from_its_config_alone(model, refused, method):
    change_config(model, **QUANTISED[method])
    (model / WEIGHTS).write_bytes(b"")
    refused(f"(?i:{method})", "use ")


ARITHMETIC = [("--precision", "full"), ("--precision", "int8"), ("--device", "reference")]


@pytest.mark.parametrize("options", ARITHMETIC, ids=lambda options: options[1])
@pytest.mark.parametrize(
    "name, value",
    [
        ("model.language_model.embed_tokens.weight", "nan"),
        ("model.language_model.layers.0.self_attn.k_proj.weight", "nan"),
        ("model.language_model.layers.1.self_attn.q_norm.weight", "nan"),
        ("model.language_model.layers.2.mlp.gate_proj.weight", "inf"),
        ("model.language_model.layers.3.self_attn.v_proj.weight", "nan"),
        ("model.visual.blocks.1.attn.qkv.bias", "nan"),
        ("model.visual.blocks.3.mlp.linear_fc1.weight", "nan"),
    ],
)
def test_one_weight_that_is_no_number(vl_model, refused, name, value, options):
    """Rounding to integers could turn it into an ordinary value."""
    tensors = read_tensors(vl_model)
    tensors[name].view(-1)[37] = float(value)
    save_file(tensors, vl_model / WEIGHTS)
    refused("NaN", "download", SCENE, *options, status=1)


def test_a_prompt_longer_than_the_models_context(model, refused):
    change_config(model, max_position_embeddings=64)
    refused(r"the prompt has \d{3} tokens.*context of 64", "shorten", prompt="1 2 3 " * 50)


def test_an_image_larger_than_the_chosen_context(vl_model, refused):
    refused("77 of them for images.*context of 80", "--max-image-tokens", SCENE, "--context", 80)


def test_a_context_longer_than_the_models(model, refused):
    refused("40000.*32768", "", "--context", 40000)


def test_weights_larger_than_the_memory(model, refused):
    change_config(model, hidden_size=16384, intermediate_size=65536, num_hidden_layers=1000)
    refused("memory", "smaller", status=1)

"""AWQ, GPTQ and compressed-tensors give the answers of their dequantised weights. test_quantizers.py has files from the
tools themselves."""

import json
import re
import shutil

import numpy as np
import pytest
import torch
from chats import ask, question
from hub_models import column
from quantized_models import WEIGHTS, Scheme, config_of, set_quantization, write
from safetensors.torch import load_file, save_file

CHAT = question("Why is the sky blue?")
DOWN = "model.layers.2.mlp.down_proj"
SHUFFLED = Scheme(symmetric=False, shuffled=True)
FORMS = {
    "awq": ("awq", Scheme(group=128, symmetric=False)),
    "gptq": ("gptq", Scheme(group=64)),
    "gptq_shuffled": ("gptq", SHUFFLED),
    "gptq_8_bits": ("gptq", Scheme(bits=8, group=-1, symmetric=False)),
    "gptq_v2_groups_of_16": ("gptq_v2", Scheme(group=16, symmetric=False)),
    "gptq_v2_short_last_group": ("gptq_v2", Scheme(group=96, shuffled=True)),
    "words": ("pack-quantized", Scheme()),
    "words_shuffled": ("pack-quantized", SHUFFLED),
    "words_8_bits_groups_of_16": ("pack-quantized", Scheme(bits=8, group=16, symmetric=False)),
    "bytes_whole_rows": ("int-quantized", Scheme(bits=8, group=-1)),
    "bytes_with_zero_points": ("int-quantized", Scheme(bits=8, symmetric=False)),
}


def exact_answer(user, model, *options):
    return ask(user, model, CHAT, "--device", "reference", *options, tokens=2)["logprobs"]


def first_step(user, model, *options, precision):
    answer = ask(user, model, CHAT, *options, precision=precision, tokens=1)
    return column(answer, "logprob")[0]


def packed_bytes(user):
    return sum(file.stat().st_size for file in (user.home / ".cache/foveal").rglob("*") if file.is_file())


def change_tensors(model, change):
    tensors = {name: tensor.clone() for name, tensor in load_file(model / WEIGHTS).items()}
    change(tensors)
    save_file(tensors, model / WEIGHTS)


@pytest.fixture(scope="module")
def written(tiny, tmp_path_factory):
    """written(form, family) is a quantised model and its plain twin."""
    made = {}

    def get(form, family="qwen3"):
        if (form, family) not in made:
            made[form, family] = write(tiny(family), tmp_path_factory.mktemp(form), *FORMS[form])
        return made[form, family]

    return get


@pytest.fixture
def copy_of(written, tmp_path):
    return lambda form: shutil.copytree(written(form)[0], tmp_path / "model")


@pytest.mark.parametrize("form", FORMS)
def test_every_weight_has_exactly_its_value(user, written, form):
    quantized, plain = written(form)
    assert exact_answer(user, quantized) == exact_answer(user, plain)


@pytest.mark.parametrize(
    "form, family",
    [("awq", "qwen3"), ("gptq_shuffled", "moe"), ("words_shuffled", "qwen3"), ("gptq_v2_short_last_group", "next")],
)
def test_ranks_read_their_slices(user, written, form, family):
    quantized, plain = written(form, family)
    assert exact_answer(user, quantized, "--tensor-parallel", 2) == exact_answer(user, plain, "--tensor-parallel", 2)


def test_modules_with_schemes_of_their_own(user, tiny, tmp_path):
    others = {".*down_proj": Scheme(bits=8, group=64), r".*\.1\..*": None, ".*k_proj": Scheme(group=128)}
    dynamic = {"+:.*down_proj": {"bits": 8, "group_size": 64}, r"-:.*\.1\..*": {}, ".*k_proj": {"group_size": 128}}
    others["lm_head"] = Scheme()
    quantized, plain = write(
        tiny("qwen3", tied=False), tmp_path, "gptq", Scheme(), others, dynamic=dynamic, lm_head=True
    )
    assert exact_answer(user, quantized) == exact_answer(user, plain)


def test_a_quantised_router_and_embedding_table(user, tiny, tmp_path):
    others = {r".*\.gate|.*embed_tokens": Scheme()}
    quantized, plain = write(tiny("moe"), tmp_path, "pack-quantized", Scheme(), others)
    assert exact_answer(user, quantized) == exact_answer(user, plain)
    np.testing.assert_array_equal(*(first_step(user, model, precision="full") for model in (quantized, plain)))


def test_a_folder_as_autogptq_left_it(user, written, copy_of):
    """Its config is in a file of its own, its weights have another name, and every module has a bias of zeros."""
    model, plain = copy_of("gptq"), written("gptq")[1]
    shutil.copy(plain / "config.json", model)
    (model / "quantize_config.json").write_text(json.dumps({"bits": 4, "group_size": 64, "desc_act": False}))
    change_tensors(model, lambda tensors: tensors.update({f"{DOWN}.bias": torch.zeros(128).half()}))
    (model / WEIGHTS).rename(model / "gptq_model-4bit-64g.safetensors")
    assert exact_answer(user, model) == exact_answer(user, plain)
    assert "note:" not in user.run("run", model, "-p", "Hi", "--max-tokens", 1).stderr


def test_zero_points_of_the_other_version_are_noticed(user, written, copy_of):
    model = copy_of("gptq")
    set_quantization(model, config_of("gptq_v2", FORMS["gptq"][1]))
    assert exact_answer(user, model) == exact_answer(user, written("gptq")[1])
    assert "zero points of GPTQ v1" in user.run("run", model, "-p", "Hi", "--max-tokens", 1).stderr


def test_weights_that_are_wrongly_called_symmetric(user, written, copy_of):
    model = copy_of("gptq_shuffled")
    set_quantization(model, config_of("gptq", Scheme(shuffled=True)))
    assert exact_answer(user, model) == exact_answer(user, written("gptq_shuffled")[1])


def test_the_packed_cache_follows_the_config(user, copy_of):
    model = copy_of("gptq_v2_groups_of_16")
    right = first_step(user, model, precision="auto")
    assert packed_bytes(user) > 0
    np.testing.assert_array_equal(first_step(user, model, precision="auto"), right)
    set_quantization(model, config_of("gptq", FORMS["gptq_v2_groups_of_16"][1]))
    assert (first_step(user, model, precision="auto") != right).any()


def test_quantised_activations_and_caches_are_noticed(user, written, copy_of):
    model, config = copy_of("bytes_whole_rows"), config_of(*FORMS["bytes_whole_rows"])
    config["config_groups"]["group_0"]["input_activations"] = {"num_bits": 8, "strategy": "tensor"}
    set_quantization(model, config | {"kv_cache_scheme": {"num_bits": 8, "type": "float"}})
    scales = {f"{DOWN}.input_scale": torch.ones(1), "model.layers.0.self_attn.k_scale": torch.ones(1)}
    change_tensors(model, lambda tensors: tensors.update(scales))
    notes = re.findall("note: .*", user.run("run", model, "-p", "Hi", "--max-tokens", 1).stderr)
    assert len(notes) == 2 and "the KV cache" in notes[0] and "activations" in notes[1]


def with_weights(format, **weights):
    config = config_of("pack-quantized") | {"format": format}
    config["config_groups"]["group_0"]["weights"] |= weights
    return config


REFUSED = {
    "gemv": config_of("awq") | {"version": "GEMV"},
    "8-bit AWQ": config_of("awq") | {"bits": 8},
    "marlin": config_of("gptq") | {"checkpoint_format": "marlin"},
    "3 bits": config_of("gptq") | {"bits": 3},
    "2 bits": config_of("gptq") | {"dynamic": {".*": {"bits": 2}}},
    "a rotation": config_of("gptq") | {"rotation": "hadamard"},
    "int16": config_of("gptq") | {"pack_dtype": "int16"},
    "group_size": config_of("gptq") | {"group_size": 0},
    "no regular expression": config_of("gptq") | {"dynamic": {"-:(": {}}},
    "FP8": with_weights("float-quantized", type="float", num_bits=8),
    "nvfp4": with_weights("nvfp4-pack-quantized", type="float"),
    "marlin-24": with_weights("marlin-24"),
    "block": with_weights("pack-quantized", strategy="block"),
    "transform_config": config_of("pack-quantized") | {"transform_config": {"config_groups": {"u": {}}}},
    "sparse-24-bitmask": config_of("pack-quantized") | {"sparsity_config": {"format": "sparse-24-bitmask"}},
    "NVFP4": {"quant_method": "modelopt", "quant_algo": "NVFP4"},
}


@pytest.mark.parametrize("name", REFUSED)
def test_other_forms_are_refused_by_name_from_the_config_alone(user, tiny_qwen3, name):
    shutil.copy(tiny_qwen3 / "config.json", user.home)
    set_quantization(user.home, REFUSED[name])
    assert name in user.error(2, "info", user.home).replace(str(user.home), "")


def without(leaf):
    return lambda tensors: tensors.pop(f"{DOWN}.{leaf}")


def changing(leaf, change):
    return lambda tensors: tensors.update({f"{DOWN}.{leaf}": change(tensors[f"{DOWN}.{leaf}"]).contiguous()})


DAMAGE = [
    ("awq", without("scales"), f"no {DOWN}.scales"),
    ("awq", without("qweight"), f"{DOWN}.weight"),
    ("awq", changing("qzeros", lambda zeros: zeros[:, 1:]), r"qzeros I32 \[2, 15\]"),
    ("awq", changing("qweight", lambda codes: codes.float()), "qweight F32"),
    ("awq", changing("scales", lambda scales: scales.short()), f"{DOWN}.scales.*I16"),
    ("gptq_shuffled", without("g_idx"), f"no {DOWN}.g_idx"),
    ("gptq_shuffled", changing("g_idx", lambda groups: groups + 1), "names group 8"),
    ("gptq_shuffled", changing("g_idx", lambda groups: groups - 1), "names group -1"),
    ("gptq_shuffled", changing("g_idx", lambda groups: groups[:0]), r"g_idx I32 \[0\]"),
    ("words_shuffled", without("weight_zero_point"), f"no {DOWN}.weight_zero_point"),
    ("words", changing("weight_shape", lambda shape: shape << 33), "4 bits in groups of 32"),
]


@pytest.mark.parametrize("form, damage, message", DAMAGE, ids=[message for *_, message in DAMAGE])
def test_a_damaged_module_is_named(user, copy_of, form, damage, message):
    model = copy_of(form)
    change_tensors(model, damage)
    line = user.error(2, "run", model, "-p", "Hi")
    assert re.search(message, line) and DOWN in line, line


@pytest.mark.parametrize(
    "config, message",
    [
        (config_of("gptq", Scheme(group=32)), "means 4 bits in groups of 32"),
        (config_of("gptq", Scheme(bits=8, group=64)), "means 8 bits"),
        (config_of("awq", Scheme(group=64)), "use the config that came with the weights"),
        (config_of("pack-quantized"), "weight_scale"),
        (None, "no quantization_config"),
    ],
)
def test_a_config_that_does_not_fit_the_weights(user, copy_of, config, message):
    model = copy_of("gptq")
    set_quantization(model, config)
    assert message in user.error(2, "run", model, "-p", "Hi")


def test_a_cut_file(user, copy_of):
    model = copy_of("awq")
    (model / WEIGHTS).write_bytes((model / WEIGHTS).read_bytes()[:-1000])
    assert "cut off" in user.error(2, "run", model, "-p", "Hi")


def test_stacked_experts_are_refused(user, copy_of):
    model, name = copy_of("words"), "model.layers.0.mlp.experts.down_proj.weight_packed"
    change_tensors(model, lambda tensors: tensors.update({name: torch.zeros(8, 128, 12, dtype=torch.int32)}))
    assert "stacked" in user.error(2, "run", model, "-p", "Hi")

"""The forms in which experts and FP8 are published, and what a model of 30 billion weights needs."""

import json
import re
import resource

import pytest
import torch
from chats import SCENE, ask, question
from hub_models import column
from safetensors.torch import load_file, save_file
from standin import write_weights
from user import variant_of

WEIGHTS = "model.safetensors"
FP8 = {"quant_method": "fp8", "fmt": "e4m3", "activation_scheme": "dynamic", "weight_block_size": [128, 128]}
CHAT = question(SCENE, "What is in the picture? " * 3)


def with_tensors(model, folder, tensors, **fields):
    variant_of(model, folder, **fields)
    (folder / WEIGHTS).unlink()
    save_file({name: tensor.contiguous() for name, tensor in tensors.items()}, folder / WEIGHTS)
    return folder


def resized(model, folder, **text_fields):
    """The model with new weights of other shapes."""
    config = json.loads((model / "config.json").read_text())
    text = config["text_config"] | text_fields
    vision = config["vision_config"] | {"out_hidden_size": text["hidden_size"]}
    variant_of(model, folder, text_config=text, vision_config=vision)
    (folder / WEIGHTS).unlink()
    write_weights(folder, seed=1, outliers=False)
    return folder


def outputs_first(tensors):
    return {name: tensor.mT if ".experts." in name else tensor for name, tensor in tensors.items()}


def one_by_one(tensors):
    split = {name: tensor for name, tensor in tensors.items() if ".experts." not in name}
    for name, stack in outputs_first(tensors).items():
        if match := re.fullmatch(r"(.*\.experts)\.(gate_up|down)_proj", name):
            parts = match[2].split("_")
            for expert, matrix in enumerate(stack):
                for part, rows in zip(parts, matrix.chunk(len(parts)), strict=True):
                    split[f"{match[1]}.{expert}.{part}_proj.weight"] = rows.clone()
    return split


def in_fp8(tensors):
    """The decoder's projections in FP8, with a float32 scale for each block, and the values that those stand for."""
    stored, meant = dict(tensors), dict(tensors)
    for name, tensor in tensors.items():
        if "language_model" not in name or "_proj" not in name:
            continue
        rows, columns = tensor.shape[-2:]
        peaks = torch.nn.functional.max_pool2d(tensor.float().abs().reshape(-1, rows, columns), 128, ceil_mode=True)
        scales = peaks.reshape(*tensor.shape[:-2], *peaks.shape[-2:]) / 448
        spread = scales.repeat_interleave(128, -1).repeat_interleave(128, -2)[..., :rows, :columns]
        stored[name] = (tensor / spread).clamp(-448, 448).to(torch.float8_e4m3fn)
        stored[f"{name}_scale_inv"] = scales
        meant[name] = stored[name].float() * spread
    return stored, meant


@pytest.mark.parametrize("expert_width", [96, 64, 128], ids=["oblong", "square_gate_up", "square_down"])
def test_the_three_layouts_give_the_same_bits(user, tiny, tmp_path, expert_width):
    published = resized(tiny("vl_moe"), tmp_path / "published", moe_intermediate_size=expert_width)
    tensors = load_file(published / WEIGHTS)
    others = [with_tensors(published, tmp_path / form.__name__, form(tensors)) for form in (outputs_first, one_by_one)]
    for precision in ("full", "int8", "int4"):
        first, *rest = (ask(user, model, CHAT, precision=precision)["logprobs"] for model in (published, *others))
        assert rest == [first, first]


@pytest.mark.parametrize("layout", [dict, outputs_first, one_by_one])
def test_fp8_gives_the_bits_of_its_dequantised_twin(user, tiny, tmp_path, layout):
    """Each matrix has several blocks, the last of them cut, and the gate ends inside one."""
    model = resized(tiny("vl_moe"), tmp_path / "bf16", hidden_size=272, moe_intermediate_size=160)
    stored, meant = in_fp8(layout(load_file(model / WEIGHTS)))
    fp8 = with_tensors(model, tmp_path / "fp8", stored, quantization_config=FP8)
    twin = with_tensors(model, tmp_path / "twin", meant)
    for precision in ("full", "int4"):
        assert (
            ask(user, fp8, CHAT, precision=precision)["logprobs"]
            == ask(user, twin, CHAT, precision=precision)["logprobs"]
        )


def test_each_precision_lies_further_from_the_reference_device(user, tiny):
    """One step, over every token, so that no two answers part ways. test_parity.py bounds the error of int4."""
    model = tiny("moe")
    vocabulary = json.loads((model / "config.json").read_text())["vocab_size"]

    def logprobs(*options, precision="full"):
        answer = ask(user, model, question("Why?"), *options, precision=precision, tokens=1, logprobs=vocabulary)
        return column(answer, "logprob")[0][column(answer, "id")[0].argsort()]

    exact = logprobs("--device", "reference")
    full, int8, int4 = ((logprobs(precision=name) - exact).std() for name in ("full", "int8", "int4"))
    assert 10 * full < int8 < int4


def test_packed_experts_give_the_same_bits(user, tiny):
    packing, mapped = (ask(user, tiny("vl_moe"), CHAT, precision="int4")["logprobs"] for _ in range(2))
    assert len(list((user.home / ".cache/foveal").glob("*.packed"))) == 1
    assert packing == mapped


def test_omnis_talker_is_not_read(user, tiny, tmp_path):
    tensors = load_file(tiny("omni") / WEIGHTS) | {"talker.codec_head.weight": torch.zeros(3, dtype=torch.int8)}
    model = with_tensors(tiny("omni"), tmp_path / "model", tensors, enable_audio_output=True)
    answer = ask(user, model, CHAT)
    assert (answer["logprobs"], answer["notices"]) == (ask(user, tiny("omni"), CHAT)["logprobs"], [])


def test_omni_stops_at_the_end_of_its_turn(user, tiny, tmp_path):
    second = ask(user, tiny("omni"), CHAT)["token_ids"][1]
    answer = ask(user, variant_of(tiny("omni"), tmp_path / "model", im_end_token_id=second), CHAT)
    assert (answer["finish_reason"], answer["token_ids"][-1]) == ("stop", second)


def test_more_chosen_experts_than_there_are(user, tiny, tmp_path):
    model = variant_of(tiny("moe"), tmp_path / "model", num_experts_per_tok=9)
    assert "num_experts_per_tok" in user.error(2, "run", model, "-p", "Hi")


@pytest.mark.parametrize("family", ["moe", "vl_moe", "omni"])
def test_info_counts_every_weight(user, tiny, family):
    found = user.json("info", tiny(family))["model"]
    assert found["parameters"] == sum(tensor.numel() for tensor in load_file(tiny(family) / WEIGHTS).values())
    assert (found["experts"], found["experts_per_token"], bool(found["audio_encoder"])) == (8, 3, family == "omni")


@pytest.mark.parametrize("name", ["Qwen3-30B-A3B", "Qwen3-30B-A3B-FP8", "Qwen3-VL-30B-A3B-Thinking-FP8"])
def test_with_24_gb_int8_is_refused_for_int4(user, released_metadata, name):
    if user.json("info")["machine"]["available_memory_bytes"] < 20e9:
        pytest.skip("int4 would not fit either")
    limit = lambda: resource.setrlimit(resource.RLIMIT_AS, (24 << 30, 24 << 30))  # noqa: E731
    assert "use --precision int4" in user.error(1, "run", released_metadata / name, "-p", "Hi", preexec_fn=limit)

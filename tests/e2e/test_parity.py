"""The command's log-probabilities against transformers' in float32, on tiny random models."""

import json
import shutil

import pytest
import torch
from chats import HOUSE, PAGE, PIXEL, SCENE, STRIP, ask, question, turn
from hub_models import load_model
from reference import TOLERANCE, errors_beside, reference_of
from safetensors.torch import load_file, save_file
from transformers import AutoProcessor
from user import variant_of

TEXT_CHATS = {
    "question": question("Why is the sky blue?"),
    "turns": [
        turn("system", "Be brief."),
        turn("user", "Grüße aus Köln! 為什麼?"),
        turn("assistant", "Hello."),
        turn("user", "What is 9:41 + 0:19?"),
    ],
    "longer_than_a_chunk": question(" ".join(str(number**3) for number in range(120))),
}
IMAGE_CHATS = {
    "photo": question(HOUSE, "What does the sign say?"),
    "two_of_one_size": question(SCENE, PAGE, "What is the difference?"),
    "305x30": question(STRIP, "Read this."),
    "1x1": question(PIXEL, "Which colour?"),
    "turns": [
        turn("system", "Be brief."),
        turn("user", "Look: ", SCENE, "What is it?"),
        turn("assistant", "A house."),
        turn("user", STRIP, "And this?"),
    ],
    "no_image": TEXT_CHATS["question"],
}
TURNS = {"qwen3": TEXT_CHATS["turns"], "vl": IMAGE_CHATS["turns"]}
each_family = pytest.mark.parametrize("family", TURNS)


def check(user, model, chat, *options, like=None, tolerance=TOLERANCE, env=None):
    answer = ask(user, model, chat, "--ignore-eos", *options, env=env)
    assert [len(step) for step in answer["logprobs"]] == [20] * 9
    reference = reference_of(like or model)
    reference.check(reference.inputs(chat), answer, tolerance)


@pytest.mark.parametrize("case", TEXT_CHATS)
def test_qwen3(user, model_of, case):
    check(user, model_of("qwen3"), TEXT_CHATS[case])


@pytest.mark.parametrize("case", IMAGE_CHATS)
def test_qwen3_vl(user, model_of, case):
    check(user, model_of("vl"), IMAGE_CHATS[case])


@pytest.mark.parametrize(
    "family, case", [("moe", "turns"), ("moe", "longer_than_a_chunk"), ("vl_moe", "turns"), ("omni", "turns")]
)
def test_text_with_experts(user, model_of, family, case):
    check(user, model_of(family), TEXT_CHATS[case])


@pytest.mark.parametrize("family", ["vl_moe", "omni"])
def test_images_with_experts(user, model_of, family):
    check(user, model_of(family), IMAGE_CHATS["turns"])


def test_experts_whose_weights_are_not_rescaled(user, tiny, tmp_path):
    check(user, variant_of(tiny("moe"), tmp_path / "model", norm_topk_prob=False), TEXT_CHATS["question"])


def test_outlier_channels_in_experts(user, tiny):
    check(user, tiny("moe", outliers=True), TEXT_CHATS["turns"], like=tiny("moe"))


@pytest.mark.parametrize("family", ["moe", "vl_moe", "omni"])
def test_experts_as_transformers_saves_them(user, tiny, tmp_path, family):
    saved = tmp_path / "saved"
    load_model(tiny(family), torch.bfloat16).save_pretrained(saved)
    AutoProcessor.from_pretrained(tiny(family)).save_pretrained(saved)
    check(user, saved, TURNS["qwen3" if family == "moe" else "vl"], like=tiny(family))


def test_a_tower_with_heads_of_72(user, model_of):
    check(user, model_of("vl", tower_head=72), TURNS["vl"])


@each_family
def test_outlier_channels_leave_the_answer_as_it_is(user, model_of, family):
    check(user, model_of(family, outliers=True), TURNS[family], like=model_of(family))


@each_family
def test_a_head_that_is_not_tied(user, tiny, family):
    check(user, tiny(family, tied=False), TURNS[family])


def test_a_tied_head_may_also_be_stored(user, tiny_qwen3, tmp_path):
    model = shutil.copytree(tiny_qwen3, tmp_path / "model")
    tensors = load_file(tiny_qwen3 / "model.safetensors")
    save_file(tensors | {"lm_head.weight": tensors["model.embed_tokens.weight"].clone()}, model / "model.safetensors")
    check(user, model, TURNS["qwen3"], like=tiny_qwen3)


@each_family
@pytest.mark.parametrize("dtype, tied", [("bfloat16", False), ("float16", True), ("float32", True)])
def test_shards_and_settings_as_transformers_saves_them(user, tiny, tmp_path, family, dtype, tied):
    published, saved = tiny(family, tied=tied), tmp_path / "saved"
    load_model(published, getattr(torch, dtype)).save_pretrained(saved, max_shard_size="1MB")
    AutoProcessor.from_pretrained(published).save_pretrained(saved)
    assert len(list(saved.glob("*.safetensors"))) > 2
    assert "rope_parameters" in (saved / "config.json").read_text()
    assert "rope_parameters" not in (published / "config.json").read_text()
    assert json.loads((saved / "config.json").read_text())["dtype"] == dtype
    check(user, saved, TURNS[family])


@pytest.mark.parametrize("family, options", [("qwen3", {}), ("vl", {}), ("vl", {"tower_head": 72}), ("moe", {})])
def test_the_reference_device_differs_only_by_float32s_rounding(user, tiny, family, options):
    """Tight enough to tell the two forms of GELU apart."""
    check(user, tiny(family, **options), TURNS.get(family, TURNS["qwen3"]), "--device", "reference", tolerance=1e-4)


@pytest.mark.parametrize("tower_head", [64, 72])
def test_every_instruction_set_of_this_machine(user, tiny, tower_head):
    names = user.json("info")["machine"]["supported_kernels"]
    assert "portable" in names
    for name in names:
        env = {"FOVEAL_ISA": name}
        assert user.json("info", env=env)["machine"]["kernels"] == name
        check(user, tiny("vl", tower_head=tower_head, outliers=True), TURNS["vl"], env=env)


@each_family
@pytest.mark.parametrize("outliers", [False, True])
def test_int8_errs_about_as_q8_0_does_without_outliers(user, tiny, family, outliers):
    """Q8_0 is at its best on normal values. Of those, the largest of 128 is 1.2 times the largest of 32, so our wider
    groups have steps that much longer. The rest of the factor allows for a sample of this size."""
    model, chats = tiny(family, outliers=outliers), [TURNS[family], TEXT_CHATS["question"]]
    answers = [ask(user, model, chat, "--ignore-eos", precision="int8", tokens=24) for chat in chats]
    ours, q8_0 = errors_beside("Q8_0", tiny(family), chats, answers)
    assert ours < 1.5 * q8_0


@pytest.mark.parametrize("family", [*TURNS, "moe"])
@pytest.mark.parametrize("outliers", [False, True])
def test_int4_errs_no_more_than_q4_0_does_without_outliers(user, tiny, family, outliers):
    model, chats = tiny(family, outliers=outliers), [TURNS.get(family, TEXT_CHATS["turns"]), TEXT_CHATS["question"]]
    answers = [ask(user, model, chat, "--ignore-eos", precision="int4", tokens=24) for chat in chats]
    ours, q4_0 = errors_beside("Q4_0", tiny(family), chats, answers)
    assert ours < q4_0

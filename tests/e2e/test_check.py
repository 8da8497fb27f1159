"""`foveal check`, whose reference is the transformers of these tests."""

import json
import shutil
import sys

import foveal
import pytest
from adapters import Adapted
from chats import ROOT
from clips import Clip
from safetensors.torch import load_file, save_file
from user import PHOTO, variant_of

PYTHON = ["--python", sys.executable]


def with_changed_weight(model, folder, name, factor):
    shutil.copytree(model, folder)
    tensors = load_file(folder / "model.safetensors")
    save_file(tensors | {name: tensors[name] * factor}, folder / "model.safetensors", {"format": "pt"})
    return folder


@pytest.mark.slow
def test_smolvlm_passes_and_a_changed_copy_fails(user, smolvlm, tmp_path):
    verdict = foveal.check(smolvlm)
    assert verdict["passed"] and [question["name"] for question in verdict["questions"]] == ["text", "picture"]
    name = "model.text_model.layers.20.mlp.down_proj.weight"
    changed = with_changed_weight(smolvlm, tmp_path / "changed", name, 1.1)
    failed = user.attempt("check", changed, "--reference", smolvlm, "-p", "Why is the sky blue?", *PYTHON)
    assert failed.returncode == 1 and failed.stdout.startswith("FAILED")


@pytest.mark.slow
def test_granite_docling_passes(granite):
    assert foveal.check(granite, [PHOTO])["passed"]


@pytest.mark.slow
def test_an_adapter_on_a_tied_head_leaves_the_embeddings_alone(user, tiny_qwen3, tmp_path):
    adapted = Adapted(tiny_qwen3, tmp_path / "adapter", merge=False, target_modules=["q_proj", "lm_head"])
    assert user.run("check", tiny_qwen3, "--lora", adapted.folder, *PYTHON).stdout.startswith("PASSED")


def test_a_changed_tower_fails_only_the_picture(user, tiny_vl, tmp_path):
    changed = with_changed_weight(tiny_vl, tmp_path / "changed", "model.visual.blocks.1.mlp.linear_fc2.weight", 2)
    done = user.attempt("check", tiny_vl, "--reference", changed, *PYTHON)
    verdict, versions, text, picture = done.stdout.splitlines()
    assert done.returncode == 1 and verdict == f"FAILED: {tiny_vl} is not within 0.03 of transformers on {changed}."
    assert " at full, " in versions and "transformers 5.17" in versions
    assert text.split()[:2] == ["ok", "text"] and picture.split()[:2] == ["FAILED", "picture"]


def test_given_files_are_checked_from_python(tiny, tmp_path):
    sound = Clip.sound(tmp_path / "a.wav", 2).path
    verdict = foveal.check(tiny("speaker"), [PHOTO, sound], prompt="What is this?", tolerance=0.5)
    assert verdict["passed"] and [question["name"] for question in verdict["questions"]] == [str(PHOTO), str(sound)]
    assert all(0 < question["mean_difference"] < 0.01 for question in verdict["questions"])


@pytest.mark.slow
def test_a_prompt_that_differs_is_named_by_its_first_token(user, tiny_qwen3, tmp_path):
    other = variant_of(tiny_qwen3, tmp_path / "other", "tokenizer_config.json", chat_template="<|im_start|>Hello")
    done = user.attempt("check", tiny_qwen3, "--reference", other, "--json", *PYTHON)
    [question] = json.loads(done.stdout)["questions"]
    assert done.returncode == 1 and question["prompt_difference"].startswith("prompt token 1 is ")


def test_without_transformers_it_says_what_to_install(user, tiny_qwen3):
    assert "--python" in user.error(2, "check", tiny_qwen3, "--python", "/nowhere/python")
    (user.home / "torch.py").write_text("raise ImportError('no torch here')")
    message = user.error(2, "check", tiny_qwen3, *PYTHON, env={"PYTHONPATH": str(user.home)})
    assert "no torch here" in message and "pip install transformers" in message


@pytest.mark.slow
def test_what_transformers_cannot_read_is_no_verdict(user, tiny_vl):
    assert "reads no documents" in user.error(2, "check", tiny_vl, ROOT / "examples/survey.pdf", *PYTHON)

"""Checkpoints that MaxText, orbax-checkpoint and tensorstore wrote, against their Hugging Face form."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tensorstore as ts
import to_orbax
from chats import SCENE, ask, question
from clips import Clip, chat_of
from safetensors.torch import load_file
from tensorstore_trees import write_tree
from user import variant_of

FIXTURES = Path(__file__).resolve().parents[1] / "data/orbax"
CHAT = question("Why is the sky blue?")
DOWN = "decoder.layers_1.mlp.wo.kernel"


@pytest.fixture
def assert_same(build, tmp_path):
    """Compares every tensor bit for bit, and gives how many chunks were opened."""

    def check(items, tensors):
        done = subprocess.run([build / "checkpoint_probe", items, tmp_path, *tensors], capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        report = json.loads(done.stdout)
        for number, (name, tensor) in enumerate(tensors.items()):
            found = np.fromfile(tmp_path / str(number), np.uint32).reshape(report["shapes"][number])
            np.testing.assert_array_equal(found, tensor.float().numpy().view(np.uint32), name, strict=True)
        return report["chunks_opened"]

    return check


def tensors_of(model):
    return load_file(model / "model.safetensors")


def stored_names(items):
    tree = json.loads((items / "_METADATA").read_text())["tree_metadata"]
    return {".".join(key["key"] for key in leaf["key_metadata"]) for leaf in tree.values()} - {"step", "opt_state"}


@pytest.mark.parametrize("name", ["dense", "dense-scanned", "moe", "vl-zarr2", "omni"])
def test_what_maxtext_converted(assert_same, name):
    model, items = FIXTURES / name / "hf", FIXTURES / name / "orbax/0/items"
    assert_same(items, tensors_of(model))
    # So the other tests' converter is held to MaxText's.
    assert {f"params.params.{array}" for array in to_orbax.convert(model, "scanned" in name)} == stored_names(items)


@pytest.mark.parametrize(
    "name, expected",
    [
        ("dense", [135, 285, 182, 257, 257, 257, 130, 153, 153]),
        ("dense-scanned", [241, 30, 241, 193, 228, 228, 266, 241, 45]),
        ("moe", [204, 167, 204, 110, 231, 77, 86, 185, 101]),
    ],
)
def test_maxtexts_own_continuations(user, tiny_qwen3, tmp_path, name, expected):
    """A vocabulary of bytes alone spells this prompt with the ids that MaxText was given."""
    model = tmp_path / "model"
    model.mkdir()
    shutil.copy(FIXTURES / name / "hf/config.json", model)
    vocabulary = json.loads((tiny_qwen3 / "vocab.json").read_text())
    (model / "vocab.json").write_text(json.dumps({token: i for token, i in vocabulary.items() if i < 256}))
    (model / "merges.txt").write_text("")
    (model / "tokenizer_config.json").write_text('{"tokenizer_class": "Qwen2Tokenizer"}')
    answer = ask(user, model, question("I love to"), "--raw", "--ignore-eos", "--weights", FIXTURES / name / "orbax")
    assert answer["prompt_token_ids"] == [40, 220, 75, 78, 85, 68, 220, 83, 78]
    assert answer["token_ids"] == expected


@pytest.mark.parametrize("family, scanned", [("qwen3", True), ("moe", True), ("vl_moe", False), ("omni", False)])
def test_a_model_gives_the_same_bits_from_either_form(user, tiny, orbax_of, tmp_path, family, scanned):
    model = tiny(family)
    files = {"vl_moe": [SCENE], "omni": [SCENE, Clip.sound(tmp_path / "a.wav", 1.5)]}.get(family)
    chat = chat_of(*files, "What?") if files else CHAT
    expected = ask(user, model, chat, precision="int8")["logprobs"]
    for start in ("packing", "cached"):
        answer = ask(user, model, chat, "--weights", orbax_of(model, scanned), precision="int8")
        assert (answer["logprobs"], answer["notices"]) == (expected, []), start


def test_each_chunk_of_a_scanned_checkpoint_is_opened_once(assert_same, tiny, tmp_path):
    items = to_orbax.save(to_orbax.convert(tiny("moe"), scanned=True), tmp_path / "items", ways=4, ocdbt=False)
    chunks = [file for file in items.glob("params*/c/**/*") if file.is_file()]
    assert assert_same(items, tensors_of(tiny("moe"))) == len(chunks) > 40


@pytest.mark.parametrize(
    "options",
    [
        {"root": "{}.value", "ocdbt": False},
        {"root": "base.{}.value", "zarr3": False},
        {"root": "params.{}", "ways": 1, "ocdbt": False, "zarr3": False},
    ],
    ids=["nnx", "nnx_base", "bare"],
)
def test_every_root_and_storage(assert_same, tiny_qwen3, tmp_path, options):
    arrays = {name.replace("layers_", "layers."): array for name, array in to_orbax.convert(tiny_qwen3).items()}
    assert_same(to_orbax.save(arrays, tmp_path / "items", **{"ways": 2} | options), tensors_of(tiny_qwen3))


def test_gate_and_up_joined_and_other_types(assert_same, tiny, tmp_path):
    arrays = {name: array.astype(np.float32) for name, array in to_orbax.convert(tiny("moe"), scanned=True).items()}
    halves = [arrays.pop(f"decoder.layers.moe_block.wi_{half}") for half in (0, 1)]
    arrays["decoder.layers.moe_block.wi"] = np.concatenate(halves, -1)
    arrays["decoder.decoder_norm.scale"] = arrays["decoder.decoder_norm.scale"].astype(np.float16)
    assert_same(to_orbax.save(arrays, tmp_path / "items", ways=2), tensors_of(tiny("moe")))


@pytest.mark.parametrize("form, compression", [("shards", {"id": "zstd"}), ("raw", None), ("zarr2", None)])
def test_deep_trees_of_many_versions_and_ragged_grids(assert_same, tmp_path, form, compression):
    model = FIXTURES / "dense-scanned/hf"
    arrays, tensors = to_orbax.convert(model, scanned=True), tensors_of(model)
    arrays["token_embedder.embedding"][:250] = tensors["model.embed_tokens.weight"][:250] = 0  # These are not stored.
    config = {"max_decoded_node_bytes": 300, "max_inline_value_bytes": 60, "version_tree_arity_log2": 1}
    write_tree(tmp_path / "items", arrays, form, config | {"compression": compression})
    manifest = ts.ocdbt.dump(ts.KvStore.open(f"file://{tmp_path}/items/").result()).result()
    assert manifest["versions"][-1]["root_height"] >= 2 and len(manifest["version_tree_nodes"]) >= 2
    assert_same(tmp_path / "items", tensors)


@pytest.fixture
def refusal(user, tiny_qwen3):
    return lambda items, model=tiny_qwen3: user.error(
        2, "run", model, "--weights", items, "-p", "Hi", "--max-tokens", 1
    )


def test_the_step_or_its_parent_will_do(user, refusal, tiny_qwen3, orbax_of, tmp_path):
    for folder in ("9/items", "10/model_params", "11.orbax-checkpoint-tmp/items"):
        shutil.copytree(orbax_of(tiny_qwen3), tmp_path / "run/checkpoints" / folder)
    for given, found in [
        ("run", "10/model_params"),
        ("run/checkpoints", "10/model_params"),
        ("run/checkpoints/9", "9/items"),
    ]:
        assert ask(user, tiny_qwen3, CHAT, "--weights", given)["notices"] == [
            f"the weights are those in run/checkpoints/{found}"
        ]
    assert "holds no Orbax checkpoint" in refusal(tiny_qwen3)
    assert "there is no folder" in refusal("nowhere")


def test_a_checkpoint_of_another_model(refusal, tiny, tiny_qwen3, orbax_of, tmp_path):
    def with_config(items, **fields):
        return refusal(items, variant_of(tiny_qwen3, tmp_path / str(len(list(tmp_path.iterdir()))), **fields))

    plain, scanned = orbax_of(tiny_qwen3), orbax_of(tiny_qwen3, True)
    assert re.search(
        r"layers_0.mlp.wi_0.kernel of \[128, 256\].*\[256, 128\].*\[200, 128\]",
        with_config(plain, intermediate_size=200),
    )
    assert re.search(r"decoder.layers.pre_self.* of \[128, 4\].*no place", with_config(scanned, num_hidden_layers=3))
    assert re.search("no tensor model.layers.4", with_config(scanned, num_hidden_layers=5))
    assert re.search("no tensor .*decoder.logits_dense.kernel", with_config(plain, tie_word_embeddings=False))
    assert re.search("logits_dense.*no place", refusal(orbax_of(tiny("qwen3", tied=False), True)))
    assert re.search("no tensor model.layers.0.mlp.gate_proj", refusal(orbax_of(tiny("moe"), True)))


def test_arrays_of_another_family_are_reported(user, tiny_qwen3, tiny_vl, orbax_of):
    (notice,) = ask(user, tiny_qwen3, CHAT, "--weights", orbax_of(tiny_vl))["notices"]
    assert re.search("no part of this model, such as .*vision_encoder", notice)


def test_adapters_are_refused(refusal, tiny_qwen3, tmp_path):
    arrays = to_orbax.convert(tiny_qwen3) | {f"{DOWN}_lora_a": np.ones((4, 4), np.float32)}
    assert f"adapter arrays such as params.params.{DOWN}_lora_a" in refusal(
        to_orbax.save(arrays, tmp_path / "items", ways=1)
    )


def test_damage_to_plain_files_names_the_array(refusal, tiny_qwen3, tmp_path):
    items = to_orbax.save(to_orbax.convert(tiny_qwen3), tmp_path / "items", ways=2, ocdbt=False)
    for name, damage, cause in [
        ("c/1/0", lambda data: data[:-1], "checksum"),
        ("c/1/0", lambda data: bytes(20) + data[20:], "zstd"),
        ("c/1/0", None, r"chunk \[1, 0\] is missing"),
        ("zarr.json", lambda data: data[:50], "zarr.json"),
        ("zarr.json", lambda data: data.replace(b"bfloat16", b"int8"), "int8"),
        ("zarr.json", None, "metadata is missing"),
    ]:
        file = items / f"params.params.{DOWN}" / name
        whole = file.read_bytes()
        file.write_bytes(damage(whole)) if damage else file.unlink()
        assert re.search(f"{DOWN} cannot be read: .*{cause}", refusal(items))
        file.write_bytes(whole)


def flipped(data):
    """These files have random bytes, so any fixed one might be there already."""
    return data[:30] + bytes([data[30] ^ 1]) + data[31:]


def test_damage_to_ocdbt(refusal, tiny_qwen3, orbax_of, tmp_path):
    items = shutil.copytree(orbax_of(tiny_qwen3), tmp_path / "items")
    largest = max(items.glob("ocdbt.process_0/d/*"), key=lambda file: file.stat().st_size)
    for file, damage, cause in [
        (largest, lambda data: data[:100], f"params.params.* cannot be read: .*{largest.name} is cut off"),
        (largest, None, f"params.params.* cannot be read: .*{largest.name} is missing"),
        (items / "manifest.ocdbt", flipped, "checksum"),
        (next(items.glob("d/*")), flipped, "checksum"),
        (items / "manifest.ocdbt", None, "manifest.ocdbt is missing"),
        (items / "_METADATA", lambda data: b"[]", "_METADATA cannot be read"),
    ]:
        whole = file.read_bytes()
        file.write_bytes(damage(whole)) if damage else file.unlink()
        assert re.search(cause, refusal(items))
        file.write_bytes(whole)

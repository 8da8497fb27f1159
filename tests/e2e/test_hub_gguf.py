"""GGUF files by their id: which are fetched from a mock hub, and how the commands and the server know them."""

import shutil
from pathlib import Path

import foveal
import numpy as np
import pytest
from apis import ollama_client
from gguf import GGMLQuantizationType as Type
from gguf_files import write_mmproj, write_model
from huggingface_hub import hf_hub_download, scan_cache_dir
from mock_hub import Hub, Storage, sha256
from serving import Server
from test_batch import pictures
from test_hub import contents, states
from user import PHOTO

REPO = "acme/Tiny-GGUF"
ASK = ("-p", "Why?", "--max-tokens", 4, "--temperature", 0)
LOOK = (PHOTO, *ASK, "--max-image-tokens", 4)
OFFLINE = {"HF_HUB_OFFLINE": "1"}
Q8, MMPROJ = "Tiny-Q8_0.gguf", "mmproj-Tiny-F16.gguf"


@pytest.fixture(scope="module")
def published(tiny_vl, tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    write_model(tiny_vl, folder / Q8, "Q8_0")
    write_model(tiny_vl, folder / "Q4_0/Tiny-Q4_0.gguf", "Q4_0", split_max_tensors=30)
    write_mmproj(tiny_vl, folder / MMPROJ)
    write_mmproj(tiny_vl, folder / "mmproj-Tiny-Q8_0.gguf", gain=2)
    for name in ["README.md", "Tiny-IQ2_M.gguf", "mtp-Tiny-Q8_0.gguf", "imatrix.gguf", "mmproj-Other-BF16.gguf"]:
        (folder / name).write_text(name)
    return folder


@pytest.fixture(scope="module")
def seen(module_user, published):
    return module_user.json("run", published / Q8, "--mmproj", published / MMPROJ, *LOOK, "--logprobs", 2)["logprobs"]


@pytest.fixture
def hub(user, published, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
    with Storage() as storage, Hub(storage) as hub:
        user.use_hub(hub)
        hub.publish(REPO, contents(published))
        yield hub


def look(user, *model, **options):
    return user.json("run", *model, *LOOK, "--logprobs", 2, **options)["logprobs"]


def cached(user):
    return {name.split("/", 3)[3] for name in contents(user.cache) if "/snapshots/" in name}


def test_a_tag_fetches_only_its_files_and_then_needs_no_hub(user, hub, seen):
    assert look(user, f"{REPO}:q8_0") == seen
    assert cached(user) == {Q8, MMPROJ}
    assert not scan_cache_dir(user.cache).warnings
    hub.seen.clear()
    for name in [f"hf.co/{REPO}:Q8_0", f"{REPO}:{Q8}@main", "tiny:q8_0", "tiny"]:
        assert look(user, name) == seen
    info = user.json("info", "tiny")["model"]
    assert (info["quantization"], info["precision"]) == ("Q8_0", "auto") and info["tower"]
    assert hub.seen == []


def test_the_choices_are_listed_with_their_sizes(user, hub):
    sizes = {"m-Q4_K_M-00001-of-00002.gguf": 10**6, "m-Q4_K_M-00002-of-00002.gguf": 2 * 10**6, "m-F16.gguf": 9 * 10**6}
    others = ["m-IQ2_M.gguf", "mmproj-F16.gguf"]
    hub.publish(REPO, {name: bytes(size) for name, size in (sizes | dict.fromkeys(others, 1)).items()})
    advice = f"choose one of F16 (9 MB), Q4_K_M (3 MB), as in {REPO}:Q4_K_M"
    for tag, cause in [("", "several"), (":latest", "several"), (":Q4", "no GGUF file for Q4"), (":iq2_m", "as IQ2_M")]:
        error = user.error(2, "pull", REPO + tag)
        assert cause in error and error.endswith(advice)
    hub.publish(REPO, {"m-Q4_K_M-00001-of-00002.gguf": b"first"})
    assert "lacks the part m-Q4_K_M-00002-of-00002.gguf" in user.error(2, "pull", REPO)
    assert hub.storage.seen == [] and states(user) == {}


def test_each_quantisation_is_listed_and_removed_by_itself(user, hub, published):
    parts = {f"Q4_0/{file.name}" for file in (published / "Q4_0").iterdir()}
    assert look(user, f"{REPO}:Q4_0") != look(user, f"{REPO}:Q8_0")
    assert len(parts) > 1 and cached(user) == parts | {Q8, MMPROJ}
    rows = {row["id"]: row for row in user.json("list")}
    assert states(user) == {f"{REPO}:Q4_0": "ready", f"{REPO}:Q8_0": "ready"} and len(rows) == 2
    assert rows[f"{REPO}:Q8_0"]["bytes"] == (published / Q8).stat().st_size
    assert all(row["packed_bytes"] for row in rows.values())
    assert "Q4_0 (" in user.error(2, "run", "tiny", *ASK, env=OFFLINE)

    user.run("rm", "tiny-gguf:q4_0", "--yes")
    assert cached(user) == {Q8, MMPROJ} and len(list(user.cache.glob("*/blobs/*"))) == 2
    assert [row["id"] for row in user.json("list")] == [f"{REPO}:Q8_0"]
    user.run("rm", f"{REPO}:Q8_0", "--yes")
    assert user.json("list") == []


def test_a_file_stays_usable_when_another_moves_main_on(user, hub, published, seen):
    user.run("pull", f"{REPO}:Q8_0")
    hub.publish(REPO, contents(published) | {"README.md": b"new"})
    user.run("pull", f"{REPO}:Q4_0")
    assert look(user, f"{REPO}:Q8_0", env=OFFLINE) == seen
    with Server(user, []) as server:
        assert {model.id for model in server.client.models.list()} == {f"{REPO}:Q4_0", f"{REPO}:Q8_0"}


def test_a_file_that_another_program_cached_gets_its_mmproj(user, hub, published, seen):
    hf_hub_download(REPO, Q8, cache_dir=user.cache, endpoint=hub.url)
    assert "without any mmproj" in user.run("run", f"{REPO}:Q8_0", *ASK, env=OFFLINE).stderr
    hub.storage.seen.clear()
    assert look(user, f"{REPO}:Q8_0") == seen
    assert [request.target for request in hub.storage.seen] == ["/" + sha256((published / MMPROJ).read_bytes())]


def test_a_cached_mmproj_of_another_type_is_used(user, hub, seen):
    hf_hub_download(REPO, "mmproj-Tiny-Q8_0.gguf", cache_dir=user.cache, endpoint=hub.url)
    assert look(user, f"{REPO}:Q8_0") != seen
    assert cached(user) == {Q8, "mmproj-Tiny-Q8_0.gguf"}


def test_a_large_file_is_judged_by_its_header(user, hub, tiny_qwen3, tmp_path):
    filler = {"filler.weight": np.zeros((9000, 1024), np.float32)}
    odd = {"blk.0.ffn_up.weight": (np.zeros((1, 66), np.uint8), Type.IQ2_XXS)}
    good = write_model(tiny_qwen3, tmp_path / "good.gguf", "Q8_0", {"general.file_type": 7}, tensors=filler)
    bad = write_model(tiny_qwen3, tmp_path / "bad.gguf", "Q8_0", tensors=filler | odd)
    hub.publish(REPO, {file.name: file.read_bytes() for file in [good, bad]})
    error = user.error(2, "pull", f"{REPO}:bad")
    assert f"{REPO}/bad.gguf" in error and "IQ2_XXS" in error
    assert user.json("info", f"{REPO}:good")["model"]["quantization"] == "Q8_0"
    assert states(user) == {}


def test_a_draft_needs_no_mmproj_and_maxtext_takes_no_gguf(user, hub, tiny_vl):
    answer = user.json("run", tiny_vl, *ASK, "--draft", f"{REPO}:Q8_0")
    assert answer["token_ids"] == user.json("run", tiny_vl, *ASK)["token_ids"]
    assert cached(user) == {Q8}
    assert "is a GGUF model" in user.error(2, "decode", "model_name=qwen3-0.6b", f"tokenizer_path={REPO}:Q8_0")


def test_the_server_names_each_file(user, hub, published):
    user.run("pull", f"{REPO}:Q8_0")
    with Server(user, []) as server:
        client = ollama_client(server)
        [model] = client.list().models
        assert (model.model, model.details.format, model.details.quantization_level) == (f"{REPO}:Q8_0", "gguf", "Q8_0")
        assert "vision" in client.show(f"hf.co/{REPO}:q8_0").capabilities
        assert server.chat("Why?", model="tiny", max_tokens=1).model == f"{REPO}:Q8_0"
        user.run("pull", f"{REPO}:Q4_0")
        assert server.chat("Why?", model="tiny:q4_0", max_tokens=1).model == f"{REPO}:Q4_0"
        server.refusal(404, {"model": "tiny", "messages": [{"role": "user", "content": "Why?"}]})
    with Server(user, [published / Q8, published / "Q4_0"], "--precision", "int8") as server:
        assert ollama_client(server).show("tiny-q8_0").details.quantization_level == "int8"


def test_a_job_tells_files_and_their_mmprojs_apart(user, hub, published, tmp_path):
    job = [pictures(tmp_path / "in", 1), *LOOK[1:], "-o"]
    user.run("batch", f"{REPO}:Q8_0", *job, "hub.jsonl")
    assert "0 are left" in user.run("batch", "tiny:q8_0", *job, "hub.jsonl").stderr
    assert "another model" in user.error(2, "batch", f"{REPO}:Q4_0", *job, "hub.jsonl")
    assert "another model" in user.error(2, "batch", f"{REPO}:Q8_0", *job, "hub.jsonl", "--precision", "int8")

    file = Path(shutil.copy(published / Q8, tmp_path))
    shutil.copy(published / MMPROJ, tmp_path)
    user.run("batch", file, *job, "own.jsonl")
    assert "0 are left" in user.run("batch", file.rename(tmp_path / "moved.gguf"), *job, "own.jsonl").stderr
    shutil.copy(published / "mmproj-Tiny-Q8_0.gguf", tmp_path / MMPROJ)
    assert "another model" in user.error(2, "batch", "moved.gguf", *job, "own.jsonl")


def test_python_takes_a_file_and_its_mmproj(user, published):
    mmproj = published / "mmproj-Tiny-Q8_0.gguf"
    with foveal.Model(published / Q8, mmproj=mmproj) as model:
        result = model.generate("Why?", media=[PHOTO], max_tokens=4, temperature=0, max_image_tokens=4)
    assert result.token_ids == user.json("run", published / Q8, "--mmproj", mmproj, *LOOK)["token_ids"]

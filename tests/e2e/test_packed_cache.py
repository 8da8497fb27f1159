"""Packed weights on disk: kept, checked, rebuilt, listed and removed."""

import json
import os
import resource
import shutil
import signal

import pytest
from chats import SCENE
from mock_hub import Hub, Storage
from safetensors.torch import load_file, save_file
from serving import Server
from user import PATIENCE

ASK = (SCENE, "-p", "hi", "--max-tokens", 3, "--temperature", 0, "--logprobs", 5)


@pytest.fixture
def model(tiny_vl, tmp_path):
    return shutil.copytree(tiny_vl, tmp_path / "model")


@pytest.fixture
def answer(user, model):
    return lambda *options, **more: user.json("run", model, *ASK, *options, **more)["logprobs"]


def packed_files(user):
    return sorted(file for file in (user.home / ".cache/foveal").glob("*") if file.name != "used")


def identity(file):
    return file.stat().st_ino, file.stat().st_ctime_ns


@pytest.mark.parametrize("precision", ["full", "int8", "int4"])
def test_a_second_start_maps_the_file_and_gives_the_same_bits(user, answer, precision):
    expected = answer("--precision", precision, "--no-cache")
    assert packed_files(user) == []
    assert answer("--precision", precision, "--threads", 1) == expected
    [file] = packed_files(user)
    written = identity(file)
    assert answer("--precision", precision, "--threads", 3) == expected
    assert identity(file) == written


def test_precisions_and_instruction_sets_have_files_of_their_own(user, answer):
    names = user.json("info")["machine"]["supported_kernels"]
    for name in names:
        assert answer(env={"FOVEAL_ISA": name}) == answer("--no-cache", env={"FOVEAL_ISA": name})
    answer("--precision", "int4")
    assert len(packed_files(user)) == len(names) + 1


def flip(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


DAMAGE = {
    "emptied": lambda data: b"",
    "cut in half": lambda data: data[: len(data) // 2],
    "one byte short": lambda data: data[:-1],
    "zeroed": lambda data: bytes(len(data)),
    "a bit in the middle": lambda data: flip(data, len(data) // 2),
    "the last bit": lambda data: flip(data, len(data) - 1),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_rebuilt(user, answer, damage):
    expected = answer()
    [file] = packed_files(user)
    whole = file.read_bytes()
    file.write_bytes(DAMAGE[damage](whole))
    assert answer() == expected
    assert file.read_bytes() == whole


def test_new_weights_of_the_same_size_and_date_are_noticed(user, model, answer):
    before, weights = answer(), model / "model.safetensors"
    status = weights.stat()
    tensors = {name: tensor.clone() for name, tensor in load_file(weights).items()}
    tensors["model.language_model.layers.0.mlp.down_proj.weight"] *= -1
    save_file(tensors, weights, {"format": "pt"})
    os.utime(weights, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert weights.stat().st_size == status.st_size
    assert answer() == answer("--no-cache") != before
    assert len(packed_files(user)) == 1


def test_several_processes_may_fill_it_at_once(user, model, answer):
    processes = [user.start("run", model, *ASK, "--json") for _ in range(6)]
    results = [json.loads(process.communicate(timeout=PATIENCE)[0]) for process in processes]
    [file] = packed_files(user)
    written = identity(file)
    assert [(result["logprobs"], result["notices"]) for result in results] == [(answer(), [])] * 6
    assert identity(file) == written


def test_foveal_cache_moves_it(user, answer):
    answer(env={"FOVEAL_CACHE": "elsewhere"})
    answer(env={"XDG_CACHE_HOME": str(user.home / "caches")})
    assert sorted(file.parent.name for file in user.home.rglob("*.packed")) == ["elsewhere", "foveal"]
    assert packed_files(user) == []


def test_a_cache_that_cannot_be_written_gets_a_notice(user, model, answer):
    result = user.json("run", model, *ASK, env={"FOVEAL_CACHE": str(model / "config.json")})
    assert result["logprobs"] == answer("--no-cache")
    [notice] = result["notices"]
    assert "Not a directory" in notice and "FOVEAL_CACHE" in notice


def test_a_write_that_is_cut_short_leaves_no_file(user, model):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    [notice] = user.json("run", model, *ASK, preexec_fn=limit_files)["notices"]
    assert "File too large" in notice
    assert packed_files(user) == []


@pytest.mark.parametrize("folder_is_gone", [False, True])
def test_list_and_rm_for_a_folder(user, model, answer, folder_is_gone):
    answer()
    answer("--precision", "int4")
    if folder_is_gone:
        shutil.rmtree(model)
    [entry] = user.json("list")
    size = sum(file.stat().st_size for file in packed_files(user))
    assert (entry["id"], entry["state"], entry["packed_bytes"]) == (str(model), "folder", size)
    assert "`foveal list`" in user.error(2, "rm", user.home)
    user.run("rm", "model/")
    assert packed_files(user) == [] and user.json("list") == []
    assert (model / "model.safetensors").exists() != folder_is_gone


def test_a_file_without_its_header_can_still_be_removed(user, answer):
    answer()
    [file] = packed_files(user)
    file.write_bytes(b"")
    [entry] = user.json("list")
    user.run("rm", entry["id"])
    assert packed_files(user) == []


def test_list_and_rm_for_a_downloaded_model(user, model):
    files = {file.name: file.read_bytes() for file in model.iterdir()}
    with Storage() as storage, Hub(storage) as hub:
        user.use_hub(hub)
        for name in ["acme/tiny", "acme/tiny-2"]:
            hub.publish(name, files)
            user.run("run", name, *ASK, "--json")
    size = packed_files(user)[0].stat().st_size
    assert [(entry["id"], entry["packed_bytes"]) for entry in user.json("list")] == [
        ("acme/tiny", size),
        ("acme/tiny-2", size),
    ]
    user.run("rm", "acme/tiny", "--yes")
    assert [(entry["id"], entry["packed_bytes"]) for entry in user.json("list")] == [("acme/tiny-2", size)]


def test_past_its_budget_the_cache_drops_the_file_that_was_used_longest_ago_and_is_not_open(user, model, tmp_path):
    def start(name):
        if not (tmp_path / name).exists():
            shutil.copytree(model, tmp_path / name)
        user.run("run", tmp_path / name, "-p", "hi", "--max-tokens", 1)
        return sorted(os.path.basename(each["id"]) for each in user.json("list"))

    start("a")
    user.environment["FOVEAL_CACHE_GB"] = str(2.5 * packed_files(user)[0].stat().st_size / 1e9)
    assert [start(name) for name in "bac"] == [["a", "b"], ["a", "b"], ["a", "c"]]
    with Server(user, tmp_path / "a"):
        start("c")
        assert start("b") == ["a", "b"]
    assert "FOVEAL_CACHE_GB" in user.error(2, "run", model, "-p", "hi", env={"FOVEAL_CACHE_GB": "20 GB"})

"""Downloads from a mock hub, with huggingface_hub as the other user of the cache."""

import json
import random
import resource
import shutil
import signal
import socket
import ssl
import subprocess
import threading
import time
from pathlib import Path

import pytest
from huggingface_hub import _CACHED_NO_EXIST, hf_hub_download, scan_cache_dir, snapshot_download, try_to_load_from_cache
from huggingface_hub.utils import WeakFileLock
from mock_hub import Hub, Storage, git_hash, sha256
from user import PATIENCE, User, wait_for

MODEL = "acme/tiny"
WEIGHTS = random.Random(0).randbytes(300_000)
HALF = len(WEIGHTS) // 2
ASK = ("-p", "hi", "--max-tokens", 2, "--temperature", 0)
TOKEN = "hf_not_a_real_token"


@pytest.fixture
def real_files(tiny_qwen3):
    return {file.name: file.read_bytes() for file in tiny_qwen3.iterdir() if file.is_file()}


@pytest.fixture
def metadata(real_files):
    return {name: real_files[name] for name in ["config.json", "tokenizer.json", "tokenizer_config.json"]}


@pytest.fixture
def files(metadata):
    return metadata | {"model.safetensors": WEIGHTS}


@pytest.fixture
def storage():
    with Storage() as server:
        yield server


@pytest.fixture
def hub(storage, files):
    with Hub(storage) as server:
        server.publish(MODEL, files)
        yield server


@pytest.fixture
def user(build, tmp_path, hub, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
    user = User(build, tmp_path)
    user.use_hub(hub)
    return user


@pytest.fixture
def stall(storage):
    """Makes the next download of weights stop half way, until the event is set."""
    go_on = threading.Event()

    def fault(request):
        request.reply(200, WEIGHTS, cut_at=HALF)
        go_on.wait(PATIENCE)
        request.wfile.write(WEIGHTS[HALF:])

    storage.faults.append(fault)
    yield go_on
    go_on.set()


def pull(user, model=MODEL, **options):
    return Path(user.run("pull", model, **options).stdout.strip())


def contents(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def blob(user, suffix=""):
    return user.cache / "models--acme--tiny/blobs" / (sha256(WEIGHTS) + suffix)


def wait_for_half(user):
    partial = blob(user, ".incomplete")
    wait_for(lambda: partial.exists() and partial.stat().st_size == HALF)


def states(user):
    return {model["id"]: model["state"] for model in user.json("list") if model["state"] != "folder"}


def index_of(*shards):
    return json.dumps({"weight_map": {f"tensor.{i}": shard for i, shard in enumerate(shards)}}).encode()


def status(code, error=None):
    return lambda request: request.reply(code, b"no", {"X-Error-Code": error} if error else {})


# What is downloaded


def test_only_the_needed_files_are_downloaded(user, hub, files):
    spare = ["README.md", "onnx/model.onnx", "pytorch_model.bin", "m.gguf", "vocab.json", "model-1.safetensors"]
    hub.publish(MODEL, files | dict.fromkeys(spare, b"spare") | {"model.safetensors.index.json": index_of(spare[-1])})
    assert contents(pull(user)) == files


def test_a_quantize_config_is_downloaded_but_never_missed(user, hub, files):
    hub.publish(MODEL, wanted := files | {"quantize_config.json": b"{}"})
    snapshot = pull(user)
    assert contents(snapshot) == wanted
    (snapshot / "quantize_config.json").unlink()
    assert states(user) == {MODEL: "ready"}


def test_the_index_names_the_shards(user, hub, metadata):
    shards = {"a 1.safetensors": WEIGHTS[:HALF], "parts/b.safetensors": WEIGHTS[HALF:]}
    needed = metadata | shards | {"model.safetensors.index.json": index_of(*shards, *shards)}
    hub.publish(MODEL, needed | {"consolidated.safetensors": WEIGHTS})
    assert contents(pull(user)) == needed


def test_info_fetches_only_the_config_and_run_completes_the_model(user, hub, real_files, tiny_qwen3):
    hub.publish(MODEL, real_files)
    assert user.json("info", MODEL)["model"] == user.json("info", tiny_qwen3)["model"]
    assert [file.name for file in user.cache.glob("*/blobs/*")] == [git_hash(real_files["config.json"])]
    assert states(user) == {MODEL: "incomplete"}
    assert user.run("run", MODEL, *ASK).stdout == user.run("run", tiny_qwen3, *ASK).stdout
    assert states(user) == {MODEL: "ready"}


def test_a_cached_model_starts_without_the_hub_and_pull_updates_it(user, hub, storage, real_files):
    hub.publish(MODEL, real_files)
    old = pull(user)
    new = hub.publish(MODEL, real_files | {"README.md": b"new"})
    hub.seen.clear()
    storage.seen.clear()
    assert old.name in user.run("run", MODEL, *ASK, "--verbose").stderr
    assert hub.seen == []
    assert pull(user).name == new
    assert storage.seen == []
    assert new in user.run("run", MODEL, *ASK, "--verbose").stderr


@pytest.mark.parametrize("revision", ["v1.0", "refs/pr/7", "commit"])
def test_a_revision(user, hub, files, revision):
    other = files | {"model.safetensors": b"other"}
    commit = hub.publish(MODEL, other, revision)
    revision = commit if revision == "commit" else revision
    assert contents(pull(user, f"{MODEL}@{revision}")) == other
    cached = try_to_load_from_cache(MODEL, "model.safetensors", user.cache, revision)
    assert Path(cached).read_bytes() == b"other"


# Sharing the cache


def test_huggingface_hub_uses_what_foveal_downloaded(user, hub):
    folder = pull(user)
    hub.seen.clear()
    assert snapshot_download(MODEL, cache_dir=user.cache, endpoint=hub.url, token=False) == str(folder)
    assert [seen for seen in hub.seen if seen.method == "GET" and "/resolve/" in seen.target] == []
    assert try_to_load_from_cache(MODEL, "chat_template.json", user.cache) is _CACHED_NO_EXIST
    scan = scan_cache_dir(user.cache)
    assert scan.warnings == []
    assert [(repo.repo_id, set(repo.refs)) for repo in scan.repos] == [(MODEL, {"main"})]
    assert user.json("list")[0]["bytes"] == pytest.approx(scan.size_on_disk, abs=2000)  # Refs and the file list.


def test_foveal_uses_a_snapshot_of_huggingface_hub(user, hub, real_files):
    hub.publish(MODEL, real_files)
    snapshot_download(MODEL, cache_dir=user.cache, endpoint=hub.url, token=False)
    hub.seen.clear()
    assert "note" not in user.run("run", MODEL, *ASK).stderr
    assert hub.seen == []


def test_single_files_from_huggingface_hub_are_topped_up_once(user, hub, storage, real_files):
    commit = hub.publish(MODEL, real_files)
    for name in real_files.keys() - {"generation_config.json"}:
        hf_hub_download(MODEL, name, cache_dir=user.cache, endpoint=hub.url, token=False)
    hub.publish(MODEL, real_files | {"model.safetensors": b"a newer commit must not be fetched"})
    storage.seen.clear()
    offline = user.run("run", MODEL, *ASK, env={"HF_HUB_OFFLINE": "1"})
    assert "running without any generation_config.json" in offline.stderr
    user.run("run", MODEL, *ASK)
    assert (user.cache / f"models--acme--tiny/snapshots/{commit}/generation_config.json").exists()
    hub.seen.clear()
    user.run("run", MODEL, *ASK)
    assert hub.seen == storage.seen == []


def test_foveal_waits_for_the_lock_of_huggingface_hub(user, storage):
    lock = user.cache / f".locks/models--acme--tiny/{sha256(WEIGHTS)}.lock"
    lock.parent.mkdir(parents=True)
    with WeakFileLock(lock):
        process = user.start("pull", MODEL)
        assert b"waiting for another program" in process.stderr.readline()
        blob(user).write_bytes(WEIGHTS)
    process.communicate(timeout=PATIENCE)
    assert (process.returncode, storage.seen) == (0, [])


def test_two_pulls_at_once_download_once(user, storage, stall):
    first = user.start("pull", MODEL)
    wait_for_half(user)
    second = user.start("pull", MODEL)
    assert b"waiting for another program" in second.stderr.readline()
    stall.set()
    assert first.communicate(timeout=PATIENCE)[0] == second.communicate(timeout=PATIENCE)[0]
    assert (first.returncode, second.returncode, len(storage.seen)) == (0, 0, 1)
    assert blob(user).read_bytes() == WEIGHTS


@pytest.mark.parametrize(
    ("env", "cache"),
    [
        ({"XDG_CACHE_HOME": "~/x"}, "x/huggingface/hub"),
        ({"XDG_CACHE_HOME": "~/x", "HF_HOME": "~/h"}, "h/hub"),
        ({"HF_HOME": "~/h", "HF_HUB_CACHE": "c"}, "c"),
    ],
)
def test_variables_move_the_cache(user, env, cache):
    assert pull(user, env=env).parents[2] == user.home / cache


# Interruptions and damage


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_killed_download_looks_incomplete_and_resumes(user, storage, files, stall, how):
    with user.start("pull", MODEL) as process:
        wait_for_half(user)
        process.send_signal(how)
        assert process.wait(PATIENCE) == -how
    assert not blob(user).exists()
    assert try_to_load_from_cache(MODEL, "model.safetensors", user.cache) is None
    assert states(user) == {MODEL: "incomplete"}
    assert contents(pull(user)) == files
    assert [seen.range for seen in storage.seen] == [None, f"bytes={HALF}-"]


def test_an_interrupted_update_keeps_the_old_model(user, hub, storage, files):
    old = pull(user)
    hub.publish(MODEL, files | {"model.safetensors": b"new"})
    storage.faults += [lambda request: request.reply(200, b"bad")] * 2
    assert "checksum" in user.error(1, "pull", MODEL)
    assert try_to_load_from_cache(MODEL, "model.safetensors", user.cache) == str(old / "model.safetensors")
    assert sorted(file.name for file in blob(user).parent.iterdir()) == sorted(
        file.resolve().name for file in old.iterdir()
    )


@pytest.mark.parametrize(
    ("faults", "ranges"),
    [
        ([lambda request: request.reply(200, WEIGHTS, cut_at=HALF)], [None, f"bytes={HALF}-"]),
        ([lambda request: request.reply(200, WEIGHTS[:HALF])], [None, f"bytes={HALF}-"]),
        ([status(503)], [None, None]),
        ([lambda request: request.reply(200, WEIGHTS[::-1])], [None, None]),
        (
            [lambda request: request.reply(200, WEIGHTS, cut_at=HALF), lambda request: request.reply(200, WEIGHTS)],
            [None, f"bytes={HALF}-"],
        ),
    ],
    ids=["dropped", "short", "busy", "damaged", "range ignored"],
)
def test_a_bad_transfer_is_retried(user, storage, files, faults, ranges):
    storage.faults += faults
    assert contents(pull(user)) == files
    assert [seen.range for seen in storage.seen] == ranges


def test_a_stalled_transfer_is_retried(user, stall):
    assert "sent nothing for 1 s; retrying" in user.run("pull", MODEL, env={"HF_HUB_DOWNLOAD_TIMEOUT": "1"}).stderr
    assert blob(user).read_bytes() == WEIGHTS


@pytest.mark.parametrize("left", [b"x" * HALF, WEIGHTS + b"x", WEIGHTS], ids=["damaged", "too long", "whole"])
def test_a_leftover_partial_file(user, files, left):
    blob(user).parent.mkdir(parents=True)
    blob(user, ".incomplete").write_bytes(left)
    assert contents(pull(user)) == files
    assert not blob(user, ".incomplete").exists()


@pytest.mark.parametrize("name", ["config.json", "model.safetensors"])
def test_pull_repairs_a_damaged_file(user, files, name):
    folder = pull(user)
    (folder / name).write_bytes(files[name][::-1])
    assert f"the cached {name} is damaged" in user.run("pull", MODEL).stderr
    assert contents(folder) == files


def test_too_little_disk_is_found_before_the_download(user, hub, storage):
    hub.file_headers["model.safetensors"] = {"X-Linked-Size": 10**15}
    assert "needs 1000000.0 GB of disk space" in user.error(1, "pull", MODEL)
    assert storage.seen == []


def test_a_disk_that_fills_up(user, hub, files):
    limit = 2 * max(map(len, files.values()))
    hub.publish(MODEL, files | {"model.safetensors": bytes(2 * limit)})
    error = user.error(1, "pull", MODEL, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert "free some disk space" in error
    assert states(user) == {MODEL: "incomplete"}


def test_a_cache_that_cannot_be_made(user):
    (user.home / "file").touch()
    assert "set HF_HUB_CACHE" in user.error(1, "pull", MODEL, env={"HF_HUB_CACHE": "file/hub"})


def test_a_terminal_shows_a_bar(user, storage):
    seen_bar = threading.Event()

    def trickle(request):
        request.reply(200, WEIGHTS, cut_at=HALF)
        sent = HALF
        while not seen_bar.wait(0.05):
            sent += request.wfile.write(WEIGHTS[sent : sent + 1])
        request.wfile.write(WEIGHTS[sent:])

    storage.faults.append(trickle)
    with user.at_terminal("pull", MODEL) as terminal:
        terminal.expect("\rDownloading [############            ]  50%  150 kB of 300 kB")
        seen_bar.set()
        assert terminal.finish()[0] == 0


# The network


@pytest.mark.parametrize("source", ["variable", "file"])
def test_the_token_goes_only_to_the_hub(user, hub, storage, source):
    if source == "file":
        user.cache.parent.mkdir(parents=True)
        (user.cache.parent / "token").write_text(f"\ufeff{TOKEN}\r\n")
    pull(user, env={"HF_TOKEN": TOKEN} if source == "variable" else {})
    assert {seen.authorization for seen in hub.seen} == {f"Bearer {TOKEN}"}
    assert {seen.authorization for seen in storage.seen} == {None}


@pytest.mark.parametrize(
    ("faults", "token", "code", "words"),
    [
        ([status(401)], "", 2, "private or does not exist (HTTP 401)"),
        ([status(401)] * 2, TOKEN, 2, "did not accept the token"),
        ([status(403)], TOKEN, 2, "(HTTP 403); set HF_TOKEN"),
        ([status(403, "GatedRepo")], TOKEN, 2, "accept its terms"),
        ([status(404)], "", 2, "neither a folder here nor a model"),
        ([status(404, "RevisionNotFound")], "", 2, "no revision main"),
        ([status(429)] * 3, "", 1, "limiting requests"),
        ([status(500)] * 3, "", 1, "(HTTP 500); try again later"),
        ([lambda request: request.reply(200, b"<html>Log in</html>")], "", 1, "did not answer as a Hugging Face hub"),
        ([lambda request: request.reply(302, headers={"Location": "/"})] * 11, "", 1, "redirects more than"),
        ([lambda request: request.reply(302, headers={"Location": "file:///nothing"})], "", 1, "not HTTP"),
    ],
)
def test_an_error_from_the_hub(user, hub, faults, token, code, words):
    hub.faults += faults
    error = user.error(code, "pull", MODEL, env={"HF_TOKEN": token})
    assert words in error and TOKEN not in error
    assert hub.faults == [] and states(user) == {}


def test_no_network(user):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert "cannot reach 127.0.0.1" in user.error(1, "run", MODEL, *ASK, env={"HF_ENDPOINT": endpoint})


@pytest.mark.parametrize("value", ["1", "True", "YES"])
def test_offline_and_not_cached(user, hub, value):
    assert "unset HF_HUB_OFFLINE" in user.error(1, "run", MODEL, *ASK, env={"HF_HUB_OFFLINE": value})
    assert hub.seen == []


def test_a_proxy(user, hub, storage, files):
    with Hub(storage) as proxy:
        proxy.repos = hub.repos
        user.run("info", MODEL, env={"http_proxy": proxy.url})
    assert hub.seen == [] and proxy.seen[0].target.startswith(hub.url)


def test_certificates_are_checked(user, storage, files):
    key, certificate = user.home / "key.pem", user.home / "certificate.pem"
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=mock -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with Hub(storage, tls) as hub:
        hub.publish(MODEL, files)
        user.use_hub(hub)
        assert "set SSL_CERT_FILE" in user.error(1, "pull", MODEL)
        for variable in ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"]:
            assert contents(pull(user, env={variable: str(certificate)})) == files


# What is refused


@pytest.mark.parametrize(
    ("names", "info", "words"),
    [
        (["adapter_config.json", "adapter_model.bin"], {}, "only a PyTorch pickle"),
        (["config.json", "onnx/model.onnx"], {"cardData": {"base_model": ["acme/base"]}}, "use acme/base"),
        (["config.json", "m.onnx"], {"cardData": None}, "use the model that it was made from"),
        (["config.json", "pytorch_model.bin"], {}, "save it as safetensors"),
        (["config.json", "model.safetensors"], {"library_name": "mlx"}, "MLX"),
        (["config.json", "model.safetensors"], {"tags": ["safetensors", "mlx"]}, "MLX"),
        (["config.json"], {}, "has no model.safetensors"),
        (["model.safetensors"], {}, "has no config.json"),
        (["config.json", "model.safetensors"], {}, "has no tokenizer.json"),
    ],
)
def test_another_format_is_refused_from_the_file_list(user, hub, names, info, words):
    hub.publish(MODEL, dict.fromkeys(names, b"{}"), **info)
    assert words in user.error(2, "run", MODEL, *ASK)
    assert len(hub.seen) == 1


@pytest.mark.parametrize("command", [("pull", MODEL), ("run", MODEL, *ASK)])
@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"quantization_config": {"quant_method": "bitsandbytes"}}, "made from acme/base"),
        ({"architectures": ["BertModel"], "model_type": "bert"}, "bert"),
    ],
)
def test_a_config_is_refused_before_the_weights(user, hub, storage, files, command, change, words):
    config = json.dumps(json.loads(files["config.json"]) | change).encode()
    hub.publish(MODEL, files | {"config.json": config}, cardData={"base_model": "acme/base"})
    assert words in user.error(2, *command).lower()
    assert storage.seen == []
    assert states(user) == {MODEL: "unsupported"}


def test_a_model_too_large_for_memory_is_not_downloaded_to_run(user, hub, storage, files):
    huge = {"hidden_size": 16384, "intermediate_size": 131072, "num_hidden_layers": 1000, "layer_types": None}
    hub.publish(MODEL, files | {"config.json": json.dumps(json.loads(files["config.json"]) | huge).encode()})
    result = user.attempt("run", MODEL, *ASK)
    assert result.returncode != 0 and "memory" in result.stderr and storage.seen == []
    assert pull(user).is_dir()


@pytest.mark.parametrize("shard", ["../../../../out.safetensors", "{home}/out.safetensors"])
def test_a_shard_cannot_leave_the_cache(user, hub, storage, metadata, shard):
    shard = shard.format(home=user.home)
    hub.publish(MODEL, metadata | {shard: WEIGHTS, "model.safetensors.index.json": index_of(shard)})
    assert "outside the model's folder" in user.error(2, "pull", MODEL)
    assert storage.seen == []


def test_a_hash_or_commit_cannot_leave_the_cache(user, hub, files):
    hub.file_headers["model.safetensors"] = {"X-Linked-Etag": '"../../../out"'}
    assert "no hash and size" in user.error(1, "pull", MODEL)
    hub.publish(MODEL, files, sha="../../../out")
    assert "did not answer as" in user.error(1, "pull", MODEL)
    assert list(user.home.rglob("out*")) == []


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("./models/qwen", "there is no folder ./models/qwen"),
        ("/no/such", "there is no folder"),
        ("../qwen", "there is no folder"),
        ("models/Qwen/Qwen3", "there is no folder"),
        ("qwen3", "an id is owner/name"),
        ("acme/tiny@../../out", "malformed revision"),
        ("acme/tiny@", "malformed revision"),
        ("acme/tiny:", "malformed quantisation"),
        ("./absent.gguf", "there is no file"),
        ("{hub}/acme/tiny", "is a URL"),
        ("gguf", "holds several GGUF models; name one of its files: sub/model.gguf, other.gguf"),
        ("photo.jpg", "is a file; MODEL comes first"),
    ],
)
def test_a_name_that_is_no_model(user, hub, model, words):
    (user.home / "gguf/sub").mkdir(parents=True)
    for name in ["gguf/other.gguf", "gguf/mmproj.gguf", "gguf/sub/model.gguf", "photo.jpg"]:
        (user.home / name).touch()
    assert words in user.error(2, "run", model.format(hub=hub.url), *ASK)
    assert hub.seen == []


# list and rm


def test_list_and_rm(user, hub, files):
    assert user.run("list").stdout == ""
    hub.publish("acme/other", files, "v2")
    pull(user)
    pull(user, "acme/other@v2")
    (user.cache / "datasets--acme--data").mkdir()
    rows = [line.split() for line in user.run("list").stdout.splitlines()[1:]]
    assert [(row[0], *row[-2:]) for row in rows] == [("acme/other", "ready", "v2"), (MODEL, "ready", "main")]

    assert "add --yes" in user.error(2, "rm", MODEL, input="y\n")
    assert "without the @" in user.error(2, "rm", f"{MODEL}@main", "--yes")
    assert "`foveal list`" in user.error(2, "rm", user.cache, "--yes")
    user.run("rm", MODEL, "--yes")
    assert states(user) == {"acme/other": "ready"}


@pytest.mark.parametrize(("answer", "code", "left"), [("\n", 1, [MODEL]), ("no\n", 1, [MODEL]), ("Y\n", 0, [])])
def test_rm_asks_at_a_terminal(user, answer, code, left):
    pull(user)
    with user.at_terminal("rm", MODEL) as terminal:
        terminal.expect("[y/N] ")
        terminal.type(answer)
        assert terminal.finish()[0] == code
    assert list(states(user)) == left


def test_rm_frees_a_shared_blob_with_its_last_user(user, hub, files):
    store = pytest.importorskip("huggingface_hub.utils._shared_blobs")
    hub.publish("acme/other", files)
    key = {"xet_hash": "ab" * 32, "cache_dir": user.cache}
    for model in [MODEL, "acme/other"]:
        path = (pull(user, model) / "model.safetensors").resolve()
        assert store.publish_blob_to_shared_store(blob_path=str(path), expected_size=len(WEIGHTS), **key)
    user.run("rm", MODEL, "--yes")
    assert states(user) == {"acme/other": "ready"} and user.json("list")[0]["bytes"] > len(WEIGHTS)
    user.run("rm", "acme/other", "--yes")
    assert not store.shared_blob_path(**key).exists()


# As huggingface_hub behaves


@pytest.mark.parametrize("headers", [{"RateLimit": '"api";r=0;t=1', "Retry-After": 900}, {"Retry-After": 1}])
def test_a_rate_limit_is_waited_out(user, hub, storage, files, headers):
    asked = []

    def limited(request):
        asked.append(time.monotonic())
        if asked[-1] - asked[0] < 1:
            hub.faults.append(limited)
            return request.reply(429, headers=headers)
        return hub.answer(request)

    hub.faults.append(limited)
    done = user.run("pull", MODEL)
    assert len(asked) == 2 and "is limiting requests; waiting 2 s" in done.stderr
    assert contents(Path(done.stdout.strip())) == files


def test_a_public_model_needs_no_valid_token(user, hub, files):
    hub.faults.append(status(401))
    done = user.run("pull", MODEL, env={"HF_TOKEN": TOKEN})
    assert done.stderr.count("did not accept the token") == 1 and contents(Path(done.stdout.strip())) == files
    assert {seen.authorization for seen in hub.seen[1:]} == {None}


@pytest.mark.parametrize("cause", ["the file system", "the variable"])
def test_a_cache_without_links_holds_each_file_once(user, hub, files, cause):
    env = user.failing(user.home, "symlink flock") if cause == "the file system" else {"HF_HUB_DISABLE_SYMLINKS": "1"}
    hub.publish(MODEL, twins := files | {"added_tokens.json": b"{}", "special_tokens_map.json": b"{}"})
    snapshot = pull(user, env=env)
    assert contents(snapshot) == twins and not any(file.is_symlink() for file in snapshot.iterdir())
    assert not list(user.cache.glob("*/blobs/*"))
    assert (
        Path(hf_hub_download(MODEL, "model.safetensors", cache_dir=user.cache, local_files_only=True)).parent
        == snapshot
    )
    hub.seen.clear()
    assert pull(user, env=env) == snapshot and all(seen.method == "HEAD" for seen in hub.seen[1:])


def test_without_flock_a_second_pull_waits_and_takes_over_from_one_that_is_killed(user, storage, files, stall):
    env = user.failing(user.home, "flock")
    with user.start("pull", MODEL, env=env) as first:
        wait_for_half(user)
        with user.start("pull", MODEL, env=env) as second:
            assert b"waiting for another program" in second.stderr.readline()
            first.kill()
            first.wait()
            assert contents(Path(second.communicate(timeout=PATIENCE)[0].decode().strip())) == files
    assert [seen.range for seen in storage.seen] == [None, f"bytes={HALF}-"]
    assert contents(user.cache / ".locks") == {}


def test_locks_can_be_shared_by_a_group_and_variables_are_expanded(user, hub, files):
    hub.publish(MODEL, wanted := files | {"additional_chat_templates/tool_use.jinja": b"{{ tools }}"})
    snapshot = pull(user, env={"HF_HOME": "$HOME/${DISK}/$UNSET", "DISK": "large"}, umask=0o022)
    cache = user.home / "large/$UNSET/hub"
    assert snapshot.is_relative_to(cache) and contents(snapshot) == wanted
    assert {lock.stat().st_mode & 0o777 for lock in cache.glob(".locks/*/*")} == {0o664}


def test_a_mirror_that_passes_a_private_model_on_says_so(user, hub, storage):
    hub.faults.append(lambda request: request.reply(308, headers={"Location": f"{storage.url}/api"}))
    storage.faults.append(status(401, "RepoNotFound"))
    assert "gets no token" in user.error(2, "pull", MODEL, env={"HF_TOKEN": TOKEN})


def test_a_rate_limit_does_not_hold_up_a_model_that_is_cached(user, hub, real_files):
    hub.publish(MODEL, real_files)
    shutil.rmtree(pull(user).parents[1] / ".no_exist")
    hub.faults += [lambda request: request.reply(429, headers={"Retry-After": 300})] * 3
    assert "running without any" in user.run("run", MODEL, *ASK).stderr

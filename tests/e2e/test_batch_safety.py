"""No result of a job is lost or mixed, whatever happens to its output, its model or its disk."""

import itertools
import json
import os
import random
import re
import shutil
import signal

import pytest
from mock_hub import Hub, Storage
from pdfs import write_pdf
from safetensors.torch import load_file, save_file
from serving import noise
from test_batch import ids, left, pictures, results
from user import PATIENCE, wait_for

ASK = ["-p", "What?", "--max-image-tokens", 4, "--max-tokens", 5]


def retrain(model):
    """Changes one weight, and neither the file's size nor its time."""
    file = model / "model.safetensors"
    before, tensors = file.stat(), load_file(file)
    tensors[max(tensors, key=lambda name: tensors[name].numel())].view(-1)[12_345] += 1
    save_file(tensors, model / "new", {"format": "pt"})
    os.utime((model / "new").replace(file), ns=(before.st_atime_ns, before.st_mtime_ns))


def files_of(model):
    return {file.name: file.read_bytes() for file in model.iterdir()}


def replace(path):
    shutil.copy(path, path.with_name("saved")).replace(path)


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (replace, "was replaced"),
        (os.remove, "was removed"),
        (lambda path: os.truncate(path, path.stat().st_size - 9), "was cut short"),
        (lambda path: path.write_bytes(path.read_bytes() * 2), "was added to"),
    ],
)
def test_a_job_stops_when_its_output_is_changed_and_then_resumes(user, tiny_vl, tmp_path, harm, cause):
    command = ["batch", tiny_vl, pictures(tmp_path / "in", 60), *ASK, "--parallel", 1, "--max-tokens", 20, "-o"]
    output = tmp_path / "out.jsonl"
    with user.start(*command, output) as job:
        wait_for(lambda: output.exists() and output.stat().st_size > 0)
        job.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, job.pid, os.WSTOPPED)
        harm(output)
        job.send_signal(signal.SIGCONT)
        errors = job.communicate(timeout=PATIENCE)[1].decode()
    assert job.returncode == 1 and cause in errors and "Answered" not in errors, errors
    user.run(*command, output)
    user.run(*command, "undisturbed.jsonl")
    assert output.read_bytes() == (tmp_path / "undisturbed.jsonl").read_bytes()


def test_a_job_stops_at_once_when_its_weights_are_overwritten(user, tiny_vl, tmp_path):
    model, output = shutil.copytree(tiny_vl, tmp_path / "model"), tmp_path / "out.jsonl"
    options = [*ASK, "--parallel", 1, "--max-tokens", 20, "-o", output]
    with user.start("batch", model, pictures(tmp_path / "in", 200), *options) as job:
        wait_for(lambda: output.exists() and output.stat().st_size > 0)
        os.truncate(model / "model.safetensors", 100)
        errors = job.communicate(timeout=PATIENCE)[1].decode()
    assert job.returncode == 1 and errors.count("was overwritten") == 1, errors
    assert not any("error" in line for line in results(user))


def test_whichever_system_call_fails_the_resumed_job_ends_as_an_undisturbed_one(user, tiny_vl, tmp_path):
    out = tmp_path / "out"
    names = [f"{pictures(tmp_path / 'in', 4)}/{number}.png" for number in range(4)]
    job = ["batch", tiny_vl, *ASK, "--parallel", 1, "-o", out / "o.jsonl", "--csv", out / "o.csv"]
    out.mkdir()
    # Results in another order, and a torn last line, bring in the mending and the last rewrite.
    user.run(*job, *random.Random(3).sample(names[1:], 2))
    start = (out / "o.jsonl").read_bytes() + b'{"id":"in/'

    def attempt(**options):
        shutil.rmtree(out)
        out.mkdir()
        (out / "o.jsonl").write_bytes(start)
        return user.attempt(*job, *names, **options)

    assert attempt().returncode == 0
    expected, failed = files_of(out), set()
    for number in itertools.count(1):
        done = attempt(env=user.failing(out, number=number))
        if not (call := re.search(r"^failing (\w+)", done.stderr, re.MULTILINE)):
            break
        failed.add(call[1])
        if done.returncode != 0:
            assert done.returncode in (1, 2) and "Input/output error" in done.stderr, done.stderr
            user.run(*job, *names)
        assert files_of(out) == expected, f"call {number}, {call[1]}"
    assert failed == {"open", "flock", "ftruncate", "write", "fdatasync", "fsync", "rename"}


def test_a_folder_is_known_by_its_content(user, tiny_vl, tmp_path):
    def command(model, count):
        return ["batch", model, pictures(tmp_path / f"in{count}", 1), *ASK, "-o", "out.jsonl"]

    user.run(*command(shutil.copytree(tiny_vl, tmp_path / "model"), 1))
    moved = (tmp_path / "model").rename(tmp_path / "moved")
    assert left(user.run(*command(moved, 2))) == 1
    settings = moved / "generation_config.json"
    written = settings.read_text()
    settings.write_text(json.dumps(json.loads(written) | {"eos_token_id": 5}))
    assert "another model" in user.error(2, *command(moved, 3))
    settings.write_text(written)
    user.run(*command(moved, 3))
    retrain(moved)
    assert "another model" in user.error(2, *command(moved, 4))


def test_the_default_precision_makes_the_same_job_as_int8(user, tiny_vl, tmp_path):
    command = ["batch", "me/tiny", pictures(tmp_path / "in", 1), *ASK, "-o", "out.jsonl"]
    with Storage() as storage, Hub(storage) as hub:
        user.use_hub(hub)
        hub.publish("me/tiny", files_of(tiny_vl))
        user.run(*command, "--precision", "int8")
        assert "0 are left" in user.run(*command).stderr
        assert "another model or precision" in user.error(2, *command, "--precision", "full")
        user.run("rm", "me/tiny", "--yes")
        assert "0 are left" in user.run(*command, env={"HF_HUB_OFFLINE": "1"}).stderr


def test_a_hub_model_is_known_by_its_commit_and_in_old_results_by_its_name(user, tiny_vl, tmp_path):
    def command(count, output="out.jsonl"):
        return ["batch", "me/tiny", pictures(tmp_path / f"in{count}", 1), *ASK, "-o", output]

    model = shutil.copytree(tiny_vl, tmp_path / "model")
    with Storage() as storage, Hub(storage) as hub:
        user.use_hub(hub)
        hub.publish("me/tiny", files_of(model))
        user.run(*command(1))
        assert "only the name" not in user.run(*command(2)).stderr
        old = results(user)[0]
        del old["foveal"]["model"]
        (tmp_path / "old.jsonl").write_text(json.dumps(old) + "\n")

        retrain(model)
        hub.publish("me/tiny", files_of(model))
        user.run("pull", "me/tiny")
        assert "another model" in user.error(2, *command(3))
        # Without the model on the disk, the job learns its commit only by downloading it.
        user.run("rm", "me/tiny", "--yes")
        assert "another model" in user.attempt(*command(3)).stderr and len(results(user)) == 2
        assert "only the name of their model" in user.run(*command(3, "old.jsonl")).stderr
        assert ids(user, "old.jsonl") == ["in1/0.png", "in3/0.png"]


def test_files_whose_ids_would_be_the_same_each_get_a_result(user, tiny_vl, tmp_path):
    folder = tmp_path / pictures(tmp_path / "in", 0)
    write_pdf(folder / "doc.pdf", 1)
    for seed, name in enumerate(["doc.pdf#page=1", "bad%FF.png", os.fsdecode(b"bad\xff.png")]):
        (folder / name).write_bytes(noise(seed, 32, 32))
    command = ["batch", tiny_vl, "in", *ASK, "-o", "out.jsonl"]
    user.run(*command)
    assert set(ids(user)) == {"in/doc.pdf#page=1", "in/./doc.pdf#page=1", "in/bad%FF.png", "in/./bad%FF.png"}
    assert left(user.run(*command)) == 0


def test_every_awkward_id_gets_a_markdown_file_of_its_own(user, tiny_qwen3, tmp_path):
    names = ["a", "A.md/b", "c.md/d", "c", "x/" * 2500, "x/" * 2501, "y" * 300, "y" * 301, "last"]
    body = {"messages": [{"role": "user", "content": "Hi"}], "max_tokens": 1}
    lines = [{"custom_id": name, "method": "POST", "url": "/v1/chat/completions", "body": body} for name in names]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, lines)))
    user.run("batch", tiny_qwen3, "in.jsonl", "-o", "out.jsonl", "--markdown", "pages")
    assert sum(path.is_file() for path in (tmp_path / "pages").rglob("*.md")) == len(names)

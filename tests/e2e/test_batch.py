"""`foveal batch` and `foveal export`."""

import csv
import json
import os
import random
import re
import resource
import shutil
import time
from pathlib import Path

import openai
import pytest
from chats import ROOT, SCENE
from pdfs import locked, write_pdf
from serving import asking, attached, linked, noise
from user import wait_for


@pytest.fixture
def job(tiny_vl):
    return ["batch", tiny_vl, "-o", "out.jsonl", "--max-image-tokens", 4, "--max-tokens", 5]


def results(user, name="out.jsonl"):
    return [json.loads(line) for line in (user.home / name).read_text().splitlines()]


def ids(user, name="out.jsonl"):
    return [line["id"] for line in results(user, name)]


def pictures(folder, count):
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        (folder / f"{number}.png").write_bytes(noise(number, 32, 32))
    return folder.name


def left(done):
    return int(re.search(r"of which (\d+) \w+ left", done.stderr)[1])


def test_a_folder_in_natural_order_with_each_bad_file_an_error(user, job, tiny_vl, tmp_path):
    scans = tmp_path / "scans"
    pictures(scans / "Z", 1)
    pictures(scans / ".hidden", 1)
    for name in ("p10.png", "p9", "P2.JPG", os.fsdecode(b"q\xe9.png")):
        shutil.copy(SCENE, scans / name)
    write_pdf(scans / "doc.pdf", 2)
    locked(write_pdf(scans / "locked.pdf", 1), "secret")
    for name, content in [("empty.png", b""), ("cut.png", SCENE.read_bytes()[:200]), ("notes.txt", b"Hi")]:
        (scans / name).write_bytes(content)
    (scans / "Z/loop").symlink_to(scans)
    os.mkfifo(scans / "pipe")
    done = user.attempt(*job, "scans", "scans/p9", "-p", "What?")
    assert done.returncode == 1 and "skipped 1 hidden and 2 other files" in done.stderr
    lines = {line["id"].removeprefix("scans/"): line for line in results(user)}
    assert list(lines) == [
        "cut.png",
        "doc.pdf#page=1",
        "doc.pdf#page=2",
        "empty.png",
        "locked.pdf",
        "P2.JPG",
        "p9",
        "p10.png",
        "q%E9.png",
        "Z/0.png",
    ]
    for name, cause in [("cut.png", "cut-off"), ("empty.png", "is empty"), ("locked.pdf", "password")]:
        assert cause in lines[name]["error"] and cause in done.stderr
    for name, words in [("q%E9.png", [SCENE]), ("doc.pdf#page=2", [scans / "doc.pdf", "--pages", 2])]:
        expected = user.json("run", tiny_vl, *words, "-p", "What?", *job[4:], "--temperature", 0)
        assert (lines[name]["text"], lines[name]["finish_reason"]) == (expected["text"], expected["finish_reason"])


def test_the_same_command_does_what_failed_or_changed(user, job, tmp_path):
    command = [*job, pictures(tmp_path / "in", 3), "-p", "What?"]
    write_pdf(tmp_path / "in/a.pdf", 3)
    (tmp_path / "in/b.pdf").write_bytes(b"%PDF-")
    assert [left(user.attempt(*command)) for _ in range(2)] == [7, 1]
    write_pdf(tmp_path / "in/a.pdf", 2)
    write_pdf(tmp_path / "in/b.pdf", 1)
    (tmp_path / "in/0.png").touch()
    (tmp_path / "in/1.png").write_bytes(noise(7, 32, 32))
    (tmp_path / "in/2.png").unlink()
    assert left(user.run(*command)) == 4
    assert ids(user) == ["in/2.png", "in/0.png", "in/1.png", "in/a.pdf#page=1", "in/a.pdf#page=2", "in/b.pdf#page=1"]
    before = (tmp_path / "out.jsonl").read_bytes()
    assert left(user.run(*command)) == 0 and (tmp_path / "out.jsonl").read_bytes() == before


def test_results_of_another_job_are_mixed_in_only_when_told(user, job, tiny, tmp_path):
    user.run(*job, pictures(tmp_path / "in", 1), "-p", "What?")
    command = [*job, pictures(tmp_path / "in", 2), "-p", "What?"]
    (tmp_path / "schema.json").write_text('{"type": "null"}')
    assert "another model" in user.error(2, "batch", tiny("omni"), *command[2:])
    assert "schema;" in user.error(2, *command, "--schema", "schema.json")
    assert "another prompt" in user.error(2, *command[:-1], "Who?")
    assert [left(user.run(*command[:-1], "Who?", *told)) for told in (["--mix"], ["--redo"], [])] == [1, 1, 0]


def test_a_trial_of_some_pages_is_not_taken_for_the_document(user, job, tmp_path):
    command = [*job, write_pdf(tmp_path / "a.pdf", 3).name, "-p", "What?"]
    user.run(*command, "--pages", 2, "--markdown", "md")
    gaps = re.findall(r"<!-- no result for (.*) -->", (tmp_path / "md/a.pdf.md").read_text())
    assert gaps == ["page 1", "page 3"]
    user.run(*command, "--per", "file", "--pages", 1, "--redo")
    assert ids(user) == ["a.pdf"]
    assert "--redo" in user.error(2, *command, "--per", "file")


def test_a_file_that_is_away_keeps_its_result(user, job, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.png").symlink_to(tmp_path / pictures(tmp_path / "disk", 1) / "0.png")
    user.run(*job, "in", "-p", "What?")
    before = results(user)
    shutil.rmtree(tmp_path / "disk")
    assert "1 files cannot be read" in user.run(*job, "in", "-p", "What?").stderr and results(user) == before


def test_every_shard_drops_the_pages_of_a_replaced_document(user, job, tmp_path):
    command = [*job[:2], *job[4:], "a.pdf", "-p", "What?"]
    for pages in (8, 1):
        write_pdf(tmp_path / "a.pdf", pages)
        for shard in range(2):
            user.run(*command, "--shard", f"{shard}/2", "-o", f"{shard}.jsonl")
    assert ids(user, "0.jsonl") + ids(user, "1.jsonl") == ["a.pdf#page=1"]
    assert "foveal export" in user.error(2, *command, "--shard", "1/2", "-o", "1.jsonl", "--markdown", "md")


def test_a_second_job_on_one_output_is_refused(user, job, tmp_path):
    command = [
        *job,
        pictures(tmp_path / "in", 1),
        "-p",
        "What?",
        "--ignore-eos",
        "--no-stop-loops",
        "--max-tokens",
        30_000,
    ]
    with user.start(*command) as first:
        assert b"1 item," in first.stderr.readline()
        assert "another job is writing" in user.error(2, *command)
        first.kill()


def test_killed_twenty_times_it_ends_as_an_unbroken_run(user, job, tmp_path):
    command = [*job, pictures(tmp_path / "in", 200), "-p", "What?", "--temperature", 1, "--seed", 3, "--max-tokens", 12]
    out = tmp_path / "out.jsonl"
    user.run(*command, "--parallel", 5)
    unbroken = out.read_bytes()
    out.write_bytes(b"")
    draw = random.Random(0)
    for goal in sorted(draw.sample(range(len(unbroken)), 20)):
        with user.start(*command) as process:
            wait_for(lambda goal=goal: out.stat().st_size >= goal or process.poll() is not None)
            time.sleep(draw.uniform(0, 0.03))
            process.kill()
    user.run(*command)
    assert out.read_bytes() == unbroken
    assert len({line["text"] for line in results(user)}) > 190


def test_a_full_disk_stops_the_job_and_it_resumes(user, job, tmp_path):
    command = [*job, pictures(tmp_path / "in", 30), "-p", "What?", "--no-cache", "--quiet"]
    message = user.error(1, *command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)))
    assert "cannot write out.jsonl" in message and 0 < len(results(user)) < 30
    user.run(*command)
    assert ids(user) == [f"in/{number}.png" for number in range(30)]


def test_shards_divide_the_items_however_they_are_counted(user, job, tmp_path):
    folder = pictures(tmp_path / "in", 20)
    for shard in range(4):
        user.run(*job[:2], *job[4:], folder, "-p", "What?", "--shard", f"{shard}/3", "-o", f"{shard}.jsonl")
    parts = [ids(user, f"{shard}.jsonl") for shard in range(4)]
    assert (
        parts[0] == parts[3] and all(parts) and sorted(sum(parts[:3], [])) == sorted(f"in/{n}.png" for n in range(20))
    )


def request_line(custom_id, *content, **body):
    return json.dumps(
        {
            "custom_id": custom_id,
            "method": "POST",
            "url": "/v1/chat/completions",
            "body": {"model": "any", "messages": asking(*content), **body},
        }
    )


def test_openais_batch_file(user, job, tmp_path):
    (tmp_path / "a.png").write_bytes(noise(1, 32, 32))
    lines = [
        request_line("inline", attached(noise(1, 32, 32)), "What?"),
        "",
        request_line("named", linked("a.png"), "What?"),
        "{oops",
        request_line("hot", "Hi", temperature=101),
    ]
    (tmp_path / "in.txt").write_text("\ufeff" + "\r\n".join(lines))
    assert user.attempt(*job, "in.txt").returncode == 1
    inline, named, bad, hot = results(user)
    first, second = (
        openai.types.chat.ChatCompletion.model_validate(line["response"]["body"]) for line in (inline, named)
    )
    assert first.choices == second.choices and (inline["custom_id"], inline["error"]) == ("inline", None)
    assert (bad["id"], bad["response"]) == ("in.txt#line=4", None) and "temperature" in hot["error"]["message"]

    (tmp_path / "a.png").write_bytes(noise(2, 64, 32))
    (tmp_path / "in.txt").write_text("\n".join(lines[:3]))
    assert left(user.run(*job, "in.txt")) == 1 and ids(user) == ["inline", "named"]
    (tmp_path / "in.txt").write_text("\n".join([*lines, lines[2]]))
    assert "line 3 of in.txt and line 6 of in.txt have the same custom_id" in user.error(2, *job, "in.txt")
    (tmp_path / "in.jsonl").write_text(lines[0], "utf-16")
    assert "UTF-16" in user.error(2, *job, "in.jsonl")


def test_requests_may_speak_of_formats_and_have_choices(user, job, tmp_path):
    (tmp_path / "in.jsonl").write_text(request_line("a", "Is <svg> in %PDF-1.7?", n=2, logit_bias={"0": 100}))
    user.run(*job, "in.jsonl", "--csv", "a.csv")
    assert read_csv(tmp_path / "a.csv")[0]["choices.1.message.content"] == "!" * 5


def test_a_loop_is_stopped_by_default(user, job, tiny_vl, tmp_path):
    (tmp_path / "in.jsonl").write_text(request_line("loop", "Hi", logit_bias={"0": 100}, max_tokens=300))
    for options, reason in [([], "repetition"), (["--no-stop-loops"], "length")]:
        (tmp_path / "out.jsonl").write_text("")
        assert "1 answer was cut off" in user.run(*job, "in.jsonl", *options).stderr
        assert results(user)[0]["response"]["body"]["choices"][0]["finish_reason"] == reason


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_schema_gives_one_record_for_a_document_and_a_safe_csv(user, job, tmp_path):
    record = {
        "id": -7,
        "shop": {"name": '=cmd|"a",\né'},
        "@": " +1",
        "lines": [{"price": 2.5}, {"price": None, "note": "-"}],
    }
    (tmp_path / "schema.json").write_text(json.dumps({"const": record}))
    command = [*job, write_pdf(tmp_path / "=a.pdf", 2).name, "--schema", "schema.json"]
    assert user.attempt(*command).returncode == 1 and "--max-tokens" in results(user)[0]["error"]
    user.run(*command, "--max-tokens", 300, "--csv", "wide.csv")
    assert [(line["id"], line["json"]) for line in results(user)] == [("=a.pdf", record)]
    shared = {
        "id": "'=a.pdf",
        "finish_reason": "stop",
        "error": "",
        "json.id": "-7",
        "shop.name": '\'=cmd|"a",\né',
        "'@": "' +1",
    }
    assert read_csv(tmp_path / "wide.csv") == [
        shared | {"lines.0.price": "2.5", "lines.1.price": "", "lines.1.note": "'-"}
    ]
    user.run("export", "out.jsonl", "--csv", "long.csv", "--rows", "lines")
    assert read_csv(tmp_path / "long.csv") == [
        shared | {"lines.price": "2.5", "lines.note": ""},
        shared | {"lines.price": "", "lines.note": "'-"},
    ]
    assert "no result has a list" in user.error(2, "export", "out.jsonl", "--csv", "a.csv", "--rows", "items")
    assert "would overwrite" in user.error(2, "export", "out.jsonl", "--csv", "./out.jsonl")


def test_markdown_has_a_file_for_each_document_within_its_folder(user, job, tmp_path):
    pictures(tmp_path / "in/deep", 1)
    write_pdf(tmp_path / "in/a.pdf", 11)
    for name in ("b01.pdf", "b1.pdf"):
        write_pdf(tmp_path / "in" / name, 2)
    user.run(*job, tmp_path / "in", "-p", "What?", "--markdown", "md")
    assert sorted(str(path.relative_to(tmp_path / "md")) for path in (tmp_path / "md").rglob("*.md")) == [
        "a.pdf.md",
        "b01.pdf.md",
        "b1.pdf.md",
        "deep/0.png.md",
    ]
    text = (tmp_path / "md/a.pdf.md").read_bytes().decode()
    assert re.findall(r"<!-- page (\d+) -->", text) == [str(page) for page in range(1, 12)]
    assert results(user)[10]["text"].strip(" \t\r\n") in text.partition("page 11")[2]

    (tmp_path / "in.jsonl").write_text("\n".join(request_line(name, "Hi") for name in ("../up", "/up", "up")))
    user.run(*job[:2], *job[4:], "in.jsonl", "-o", "b.jsonl", "--markdown", "other")
    assert len(list((tmp_path / "other").rglob("*.md"))) == 3 and not list(tmp_path.glob("*.md"))


def test_results_of_format_1_are_read(user, tmp_path):
    stored = ROOT / "tests/data/batch/version-1.jsonl"
    user.run("export", stored, "--csv", "a.csv")
    assert [(row["id"], row["text"], bool(row["error"])) for row in read_csv(tmp_path / "a.csv")] == [
        ("a.pdf#page=2", "Café", False),
        ("b.png", "", True),
    ]
    (tmp_path / "new.jsonl").write_text(stored.read_text().replace('"version":1', '"version":2'))
    assert "newer foveal" in user.error(1, "export", "new.jsonl", "--csv", "a.csv")


def peak_of(user, *command):
    with user.start(*command, "--quiet", stderr=None) as process:
        peak = 0
        while process.poll() is None:
            status = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak = int(status[1]) if status else peak
            time.sleep(0.02)
    assert process.returncode == 0
    return peak


@pytest.mark.slow
def test_memory_does_not_follow_the_items_or_the_pages(user, job, tmp_path):
    def peak(source, tokens=16):
        options = ["-o", f"{source}.jsonl", "--max-image-tokens", tokens, "--max-tokens", 1]
        return peak_of(user, *job[:2], source, "-p", "What?", *options)

    peak(pictures(tmp_path / "warm", 1))
    peaks = [peak(pictures(tmp_path / f"in{count}", count)) for count in (1000, 10_000)]
    # The pages have enough tokens to fill the prefix cache's 16 MB. The peak still takes some hundreds to level off.
    peaks += [peak(write_pdf(tmp_path / f"{pages}.pdf", pages).name, tokens=128) for pages in (500, 5000)]
    print(peaks)
    assert peaks[1] < 1.1 * peaks[0] and peaks[3] < 1.1 * peaks[2], peaks

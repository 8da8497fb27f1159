"""The server beside greedy and silent clients, and over weights that change."""

import contextlib
import json
import os
import re
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from clips import ffmpeg
from serving import CHAT, Server, asking, attached, linked, noise, read_until
from test_ranks import MPIRUN
from user import PATIENCE, wait_for

CAPPED = ["prlimit", f"--data={3 << 30}"]
SMALL = {"messages": asking("Hi"), "max_tokens": 4, "temperature": 0, "logprobs": True}
ENDLESS = {"messages": asking("Go on"), "ignore_eos": True, "stream": True}
HEAD = f"POST {CHAT} HTTP/1.1\r\nHost: localhost\r\n".encode()


def answer(server, body=SMALL):
    reply = server.request("POST", CHAT, body)
    assert reply.status == 200, reply.text
    return json.loads(reply.text)["choices"]


def memory(process, label="VmHWM"):
    return 1024 * int(re.search(rf"{label}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1])


def children(process):
    lists = Path(f"/proc/{process}/task").glob("*/children")
    return [int(child) for file in lists for child in file.read_text().split()]


@pytest.mark.parametrize("options", [[], ["--context", 2048, "--kv-contexts", 1]])
def test_a_small_request_passes_two_that_want_every_place(user, tiny_vl, options):
    with Server(user, tiny_vl, *options) as server:
        expected = answer(server)
        with server.begin(ENDLESS | {"n": 64}), server.begin(ENDLESS | {"n": 100}):
            wait_for(lambda: server.metric("running") + server.metric("waiting") == 164)
            assert answer(server) == expected
            assert server.metric("waiting") >= 100


def test_heads_without_bodies_take_no_place_and_no_memory(user, tiny_vl):
    with Server(user, tiny_vl, "--max-queue", 8, launcher=CAPPED) as server, contextlib.ExitStack() as callers:
        for rest in [b"Transfer-Encoding: chunked\r\n\r\n", b"Content-Length: 60000000\r\n\r\n{"] * 60:
            callers.enter_context(server.connect()).sendall(HEAD + rest)
        answer(server, SMALL | {"user": "x" * 10_000_000})
        assert "503" not in server.logged()


def test_uploads_past_the_memory_get_503_while_small_requests_pass(user, tiny_vl):
    with Server(user, tiny_vl, "--max-body-mib", 4, "--request-memory-mib", 64) as server:
        with contextlib.ExitStack() as callers:
            for _ in range(9):
                with contextlib.suppress(ConnectionError):
                    caller = callers.enter_context(server.connect())
                    caller.sendall(HEAD + b"Content-Length: 4000000\r\n\r\n" + b" " * 3_999_999)
            wait_for(lambda: re.search(r"503 .*: overloaded", server.logged()))
            answer(server)
        wait_for(lambda: server.request("POST", CHAT, SMALL | {"user": "x" * 4_000_000}).status == 200)
        greedy = SMALL | {"top_logprobs": 20, "n": 32, "max_tokens": 100, "ignore_eos": True}
        assert "past the server's limit" in server.refusal(400, greedy).message


@pytest.mark.parametrize("kind", ["messages", "text", "file"])
def test_a_refused_request_takes_little_memory(user, tiny_vl, tmp_path, kind):
    with (tmp_path / "large.png").open("wb") as file:
        file.truncate(1_200_000_000)
    messages = {
        "messages": lambda: [{"role": ["user", "assistant"][turn % 2], "content": "a"} for turn in range(99_999)],
        "text": lambda: asking("a " * 30_000_000),
        "file": lambda: asking(linked(f"file://{tmp_path}/large.png")),
    }[kind]()
    body = json.dumps({"messages": messages})
    with Server(user, tiny_vl, "--context", 4096, "--allow-media-dir", tmp_path, launcher=CAPPED) as server:
        answer(server)
        before = memory(server.process.pid)
        server.refusal(400, body)
        assert memory(server.process.pid) - before < max(64e6, 5 * len(body))
        with ThreadPoolExecutor(12) as pool:
            replies = list(pool.map(lambda _: server.request("POST", CHAT, body), range(12)))
        assert {reply.status for reply in replies} <= {400, 503} and "bad_alloc" not in str([r.text for r in replies])
        answer(server)


def test_many_answers_share_a_long_enum_and_a_long_prompt(user, tiny_vl):
    values = [f"item-{number * 7919 % 1_000_003}" for number in range(100_000)]
    form = {"type": "json_schema", "json_schema": {"name": "one", "schema": {"enum": values}}}
    with Server(user, tiny_vl, launcher=CAPPED) as server:
        answer(server)
        before = memory(server.process.pid)
        choices = answer(server, {"messages": asking("Hi"), "response_format": form, "n": 64, "temperature": 1})
        assert {json.loads(choice["message"]["content"]) for choice in choices} <= set(values)
        with server.begin(ENDLESS | {"messages": asking("a " * 15_000), "n": 128}) as caller:
            read_until(caller, b"data:")
            assert memory(server.process.pid) - before < 100e6


def test_notices_are_capped(user, tiny_vl):
    messages = asking(*[attached(noise(1, 128, 128))] * 150)
    with Server(user, tiny_vl, "--max-image-tokens", 4) as server:
        chunks = list(
            server.lenient.chat.completions.create(
                model=server.model, messages=messages, n=32, stream=True, max_tokens=1
            )
        )
    notices = chunks[-1].notices
    assert len(notices) == 100 and notices[-1] == "and 51 more notices"


def test_the_log_says_why_a_request_was_refused_without_its_text(user, tiny_vl):
    with Server(user, tiny_vl, "--context", 64) as server:
        server.refusal(400, {"messages": asking("secret " * 100)})
        server.refusal(400, SMALL | {"logit_bias": {"secret": 1}})
        server.refusal(400, {"messages": asking(linked("http://secret.invalid/a.png"))})
        server.refusal(404, SMALL | {"model": "secret"})
        wait_for(lambda: "model_not_found" in server.logged())
    for reason in ["context_length_exceeded", "a bad value in logit_bias", "from which the server does not fetch"]:
        assert reason in server.logged()
    assert "secret" not in server.logged()


def test_an_answer_of_broken_utf8_ends_nothing_but_itself(user, tiny_vl):
    bytes_as_letters = json.loads((tiny_vl / "vocab.json").read_text())
    with Server(user, tiny_vl) as server:
        [choice] = answer(server, SMALL | {"logit_bias": {bytes_as_letters["\xe4"]: 100}})
        assert choice["message"]["content"] == "\ufffd" * 4
        assert answer(server) and server.request("GET", "/health").status == 200


def overwrite(file):
    with file.open("r+b") as stream:
        stream.seek(file.stat().st_size // 2)
        stream.write(bytes(100_000))


@pytest.mark.parametrize("harm", [overwrite, lambda file: os.truncate(file, 0)])
@pytest.mark.parametrize("pattern", ["model/*.safetensors", ".cache/foveal/*.packed"])
def test_weights_that_change_in_place_end_every_answer_and_the_health(user, tiny_vl, tmp_path, pattern, harm):
    model = shutil.copytree(tiny_vl, tmp_path / "model")
    user.run("run", model, "-p", "Hi", "--max-tokens", 1)
    [file] = tmp_path.glob(pattern)
    with Server(user, model) as server:
        answer(server)
        harm(file)
        for _ in range(2):
            assert f"{file.name} was overwritten" in server.refusal(500, SMALL).message
        assert server.refusal(503, None, "/health", "GET").code == "engine_failed"
        wait_for(lambda: f"{file.name} was overwritten" in server.logged())


def test_weights_that_are_replaced_by_renaming_give_the_old_answers(user, tiny_vl, tmp_path):
    model = shutil.copytree(tiny_vl, tmp_path / "model")
    user.run("run", model, "-p", "Hi", "--max-tokens", 1)
    with Server(user, model) as server:
        expected = answer(server)
        (model / "new").write_bytes(b"other")
        (model / "new").replace(model / "model.safetensors")
        shutil.rmtree(tmp_path / ".cache")
        assert answer(server) == expected and server.request("GET", "/health").status == 200


def test_a_rank_that_is_killed_ends_the_others_with_a_message(user, tiny_vl):
    with Server(user, tiny_vl, launcher=[*MPIRUN, "-n", 2]) as server, server.begin(ENDLESS) as caller:
        read_until(caller, b"data:")
        ranks = children(server.process.pid)
        os.kill(max(ranks), signal.SIGKILL)
        assert server.process.wait(PATIENCE) != 0
    wait_for(lambda: not any(Path(f"/proc/{rank}/exe").exists() for rank in ranks))
    assert "rank 1" in server.logged() and "signal 9" in server.logged()


@pytest.mark.slow
def test_sixteen_4k_clips_take_under_three_times_the_memory_of_one(user, tiny_vl, tmp_path):
    clip = tmp_path / "4k.mp4"
    ffmpeg(
        "-f",
        "lavfi",
        "-i",
        "testsrc2=s=3840x2160:r=8:d=2",
        "-preset",
        "superfast",
        "-refs",
        3,
        "-crf",
        40,
        "-pix_fmt",
        "yuv420p",
        clip,
    )

    def peak(count):
        (folder := tmp_path / f"in{count}").mkdir()
        for number in range(count):
            shutil.copy(clip, folder / f"{number}.mp4")
        most, options = 0, ["-p", "x", "--max-tokens", 1, "--max-video-tokens", 256, "-o", f"{count}.jsonl", "-q"]
        with user.start("batch", tiny_vl, folder, *options) as job:
            while job.poll() is None:
                # A process may end between two reads.
                with contextlib.suppress(OSError, TypeError):
                    most = max(most, sum(memory(each, "RssAnon") for each in [job.pid, *children(job.pid)]))
        assert job.returncode == 0
        return most

    peaks = peak(1), peak(16)
    assert peaks[1] < 3 * peaks[0]

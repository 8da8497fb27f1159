"""Requests together: the batch, the caches, hang-ups, limits and stopping."""

import contextlib
import json
import os
import random
import re
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from chats import SCENE
from clips import Clip
from serving import CHAT, Server, asking, attached, noise, read_until
from test_ranks import MPIRUN
from user import PATIENCE, wait_for

EXACT = {
    "max_tokens": 40,
    "seed": 1,
    "temperature": 1,
    "logprobs": True,
    "top_logprobs": 20,
    "extra_body": {"ignore_eos": True},
}
ENDLESS = {"messages": asking("Go on"), "ignore_eos": True}
NO_CACHES = ["--prefix-cache-mb", 0, "--encoder-cache-mb", 0]


def bits(reply):
    return reply.choices[0].logprobs.model_dump()


def cached(reply):
    return reply.usage.prompt_tokens_details.cached_tokens


def test_eight_requests_together_get_the_bits_that_each_gets_alone(user, tiny, tmp_path):
    video = attached(Clip.video(tmp_path / "a.mkv", 4, 2, sound=2).path, "video")
    sound = attached(SCENE.parent / "speech.wav", "audio")
    first, second = attached(noise(1)), attached(noise(2))
    questions = [
        ["Why? " * 30],
        ["Why? " * 30, "So?"],
        [first, "What?"],
        [first, "Who?"],
        [second, "What?"],
        [video, "What?"],
        [sound],
        [second, first],
    ]
    model = [tiny("omni"), "--max-video-tokens", 32]
    with Server(user, *model, *NO_CACHES) as server:
        alone = [bits(server.chat(*question, **EXACT)) for question in questions]
    for options, is_crowded in [([], False), (["--context", 256, "--kv-contexts", 1, "--step-ms", 1], True)]:
        with Server(user, *model, *options) as server, ThreadPoolExecutor(8) as pool:
            for _ in range(2):
                replies = list(pool.map(lambda question: server.chat(*question, **EXACT), questions))
                assert list(map(bits, replies)) == alone
            assert server.metric("preemptions_total") > 0 if is_crowded else all(map(cached, replies))
            assert server.metric("encoder_cache_hits_total") > 0


def test_caches_go_by_content_and_options(user, tiny_vl):
    with Server(user, tiny_vl) as server:

        def ask(image, text="What is in the picture? " * 4, **extra):
            before = server.metric("encoder_cache_misses_total")
            reply = server.chat(attached(image), text, max_tokens=1, extra_body=extra)
            wait_for(lambda: server.metric("running") == 0)
            return cached(reply), server.metric("encoder_cache_misses_total") - before

        assert ask(noise(1)) == (0, 1)
        assert ask(noise(1), "And who?") == (64, 0)
        assert ask(noise(1, changed=True)) == (0, 1)
        assert ask(noise(1), max_pixels=224 * 224) == (0, 1)


def test_caches_keep_to_their_budgets(user, tiny_vl):
    with Server(user, tiny_vl, "--prefix-cache-mb", 2, "--encoder-cache-mb", 1) as server:
        for seed in range(12):
            server.chat(attached(noise(seed)), max_tokens=1)
        assert (
            1.5e6 < server.metric("prefix_cache_bytes") <= 2e6 and 0.5e6 < server.metric("encoder_cache_bytes") <= 1e6
        )
        assert [cached(server.chat(attached(noise(seed)), max_tokens=1)) for seed in (11, 0)] == [64, 0]


def test_chat_pays_only_for_the_new_question(user, tiny_vl):
    options = ["chat", tiny_vl, SCENE, "--temperature", 0, "--max-tokens", 8]
    with_caches, without = (user.run(*options, *more, input="What?\nWhy?\n") for more in ([], NO_CACHES))
    assert with_caches.stdout == without.stdout and "cached" not in without.stderr
    first, _ = map(int, re.findall(r"(\d+) prompt tokens", with_caches.stderr))
    assert int(re.search(r"\((\d+) cached", with_caches.stderr)[1]) > first - 16


@pytest.mark.parametrize("stream", [False, True])
def test_a_hang_up_frees_the_work(user, tiny_qwen3, stream):
    with Server(user, tiny_qwen3) as server:
        with server.begin(ENDLESS | {"stream": stream, "n": 2}):
            wait_for(lambda: server.metric("running") == 2)
        wait_for(lambda: server.metric("running") == server.metric("kv_bytes") == 0)
        assert server.metric("requests_total", status="499") == 1 and server.metric("generated_tokens_total") == 0


def test_a_slow_read_keeps_the_stream_alive_and_survives_a_hang_up(user, tiny_vl):
    body = {"messages": asking(attached(noise(1, 1024, 1024))), "stream": True, "max_tokens": 1}
    with Server(user, tiny_vl, "--device", "reference", "--threads", 1) as server:
        with server.begin(body) as caller:
            assert b'"role":"assistant"' in read_until(caller, b": progress 0.")
        wait_for(lambda: server.metric("encoder_cache_bytes") > 0)
        with server.begin(body):
            wait_for(lambda: server.metric("encoder_cache_hits_total") == 1)
        assert server.metric("encoder_cache_misses_total") == 1


def test_a_full_queue_and_too_many_connections_are_told_to_retry(user, tiny_qwen3):
    with Server(user, tiny_qwen3, "--max-queue", 2, "--max-connections", 4) as server:
        assert "--max-queue" in server.refusal(400, ENDLESS | {"n": 3}).message
        with server.begin(ENDLESS | {"n": 2}), contextlib.ExitStack() as idlers:
            wait_for(lambda: server.metric("running") == 2)
            assert server.refusal(429, ENDLESS).code == "queue_full"

            # An earlier connection may still be closing, and then frees a place after the idlers have come.
            def is_turned_away():
                for _ in range(6):
                    idlers.enter_context(server.connect())
                reply = server.request("POST", CHAT, ENDLESS)
                return reply.status == 503 and "--max-connections" in json.loads(reply.text)["error"]["message"]

            wait_for(is_turned_away)
        wait_for(lambda: server.request("POST", CHAT, ENDLESS | {"max_tokens": 1}).status == 200)


def test_small_bodies_in_chunks_do_not_count_as_large(user, tiny_qwen3):
    body = json.dumps(ENDLESS | {"stream": True})
    head = f"POST {CHAT} HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n"
    with Server(user, tiny_qwen3) as server, contextlib.ExitStack() as callers:
        for _ in range(20):
            caller = callers.enter_context(server.connect())
            caller.sendall(f"{head}{len(body):x}\r\n{body}\r\n0\r\n\r\n".encode())
            assert read_until(caller, b"\r\n").startswith(b"HTTP/1.1 200")


def test_ctrl_c_lets_a_decoder_finish(user, tiny_vl, tmp_path):
    (tmp_path / "ffmpeg").write_text(f'#!/bin/bash\nkill -INT 0\nexec {shutil.which("ffmpeg")} "$@"\n')
    (tmp_path / "ffmpeg").chmod(0o755)
    video = Clip.video(tmp_path / "a.mkv", 6, 2).path
    with Server(user, tiny_vl, launcher=["setsid"], env={"PATH": f"{tmp_path}:{os.environ['PATH']}"}) as server:
        assert server.chat(attached(video, "video"), max_tokens=1).media[0]["frames"] == 6
        assert server.process.wait(PATIENCE) == 0


def test_sigterm_drains_and_a_second_signal_does_not(user, tiny_qwen3):
    with (
        Server(user, tiny_qwen3) as server,
        server.connect() as idle,
        server.begin(ENDLESS | {"max_tokens": 1500, "stream": True}) as busy,
    ):
        read_until(busy, b"assistant")
        server.process.terminate()
        assert idle.recv(1) == b""
        assert b'"finish_reason":"length"' in read_until(busy, b"[DONE]")
        assert server.process.wait(PATIENCE) == 0
    with Server(user, tiny_qwen3) as server, server.begin(ENDLESS):
        wait_for(lambda: server.metric("running") == 1)
        server.process.terminate()
        wait_for(lambda: "Stopping" in server.logged())
        server.process.terminate()
        assert server.process.wait(PATIENCE) == 128 + signal.SIGTERM


def test_it_serves_under_mpirun(user, tiny_vl):
    question = [attached(noise(1)), "What?"]
    with Server(user, tiny_vl, "--tensor-parallel", 2) as server:
        expected = bits(server.chat(*question, **EXACT))
    with Server(user, tiny_vl, launcher=[*MPIRUN, "-n", 2]) as server:
        replies = [server.chat(*question, **EXACT) for _ in range(2)]
    assert list(map(bits, replies)) == [expected] * 2 and cached(replies[1]) > 0


@pytest.mark.slow
def test_memory_is_flat_over_ten_thousand_good_bad_and_abandoned_requests(user, tiny_vl):
    def one(seed):
        draw = random.Random(seed)
        image = noise(seed, 64, 64)
        body = {
            "messages": asking(*[attached(image)] * (seed % 2), f"Why {seed}? " * draw.randint(1, 8)),
            "max_tokens": 3,
        }
        body |= {"min_pixels": 1024, "stream": draw.random() < 0.5}
        kind = draw.choice(["good", "good", "schema", "cut", "damaged", "abandoned"])
        if kind == "abandoned":
            return server.begin(body | {"max_tokens": None, "ignore_eos": True}).close()
        if kind == "schema":
            body["response_format"] = {"type": "json_schema", "json_schema": {"schema": {"maximum": seed}}}
        if kind == "damaged":
            body["messages"] = asking(attached(image[:99] + bytes(50) + image[149:]))
        status = server.request("POST", CHAT, json.dumps(body)[: -1 if kind == "cut" else None]).status
        assert status == (400 if kind in ("cut", "damaged") else 200)

    def resident_after(seeds):
        list(pool.map(one, seeds))
        wait_for(lambda: server.metric("running") == 0)
        return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1])

    with (
        Server(user, tiny_vl, "--prefix-cache-mb", 4, "--encoder-cache-mb", 2, "--quiet") as server,
        ThreadPoolExecutor(8) as pool,
    ):
        resident = [resident_after(range(first, first + 2000)) for first in range(0, 10_000, 2000)]
    print(resident)
    assert resident[-1] < 1.1 * resident[0], resident

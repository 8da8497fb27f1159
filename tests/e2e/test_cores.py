"""Where threads run, and what `bench --cores` predicts."""

import json
import os
import re
from pathlib import Path

import pytest
from chats import HOUSE, PAGE, SCENE, SECOND_PAGE, STRIP
from serving import Server


def test_no_thread_leaves_the_cores_that_the_process_was_given(user, tiny_vl):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(allowed)})
    try:
        with Server(user, tiny_vl, "--threads", 3) as server:
            threads = Path(f"/proc/{server.process.pid}/task").iterdir()
            assert set().union(*(os.sched_getaffinity(int(thread.name)) for thread in threads)) == {max(allowed)}
        assert user.json("info")["machine"]["threads"] == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_bench_predicts_each_stage_and_says_what_it_leaves_out(user, tiny_vl):
    quick = ["bench", tiny_vl, STRIP, "--rounds", 2, "--max-tokens", 3]
    report = user.json(*quick, "--cores", 16)
    predicted = report["predicted"]
    assert report["threads"] == predicted["cores"] == 16
    parts = sum(predicted[f"{stage}_ms"] for stage in ["preprocess", "encode", "prefill"])
    assert predicted["first_token_ms"] == pytest.approx(parts, abs=0.01)
    for stage in ["first_token", "decode"]:
        assert (
            0 < predicted[f"{stage}_serial_ms"] < predicted[f"{stage}_ms"] and 0 < predicted[f"{stage}_efficiency"] < 1
        )
    text = user.run(*quick, "--cores", 1).stdout
    assert "leaves out memory bandwidth" in text and re.search(r"^First token .* 100%$", text, re.MULTILINE)


def test_small_pictures_share_the_towers_products_and_keep_their_answers(user, tiny_vl):
    pictures = [SCENE, HOUSE, SCENE, PAGE, SECOND_PAGE]
    question = [tiny_vl, *pictures, "--max-image-tokens", 30, "--max-tokens", 3]
    answers = [
        user.json("run", *question, "-p", "What?", "--logprobs", 5, "--temperature", 0, "--threads", threads)[
            "logprobs"
        ]
        for threads in (1, 16)
    ]
    assert answers[0] == answers[1]

    tower = json.loads((tiny_vl / "config.json").read_text())["vision_config"]
    width = tower["hidden_size"]

    def passes(threads):
        operations = user.json("bench", *question, "--rounds", 1, "--profile", "--threads", threads)["profile"][
            "operations"
        ]
        [qkv] = [each for each in operations if (each["name"], each["shape"]) == ("matmul", f"{width}x{3 * width}")]
        return qkv["calls"] / tower["depth"]

    assert (passes(1), passes(16)) == (len(pictures), 1)


def test_of_several_damaged_pictures_the_first_is_named_whatever_the_threads(user, tiny_vl, tmp_path):
    whole = HOUSE.read_bytes()
    for name in ["first.jpg", "second.jpg"]:
        (tmp_path / name).write_bytes(whole[: len(whole) // 2] + b"\xff\xd9")
    question = ["run", tiny_vl, SCENE, HOUSE, "first.jpg", STRIP, "second.jpg", HOUSE, "-p", "What?", "--max-tokens", 1]
    errors = {user.error(2, *question, "--threads", threads) for threads in (1, 2, 7)}
    assert len(errors) == 1 and "first.jpg is a cut-off" in errors.pop()

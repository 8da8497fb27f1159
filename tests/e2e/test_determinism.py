"""How the work is divided must not change one bit of the answer."""

import json

import pytest
from chats import SCENE, STRIP, ask, question

CHAT = question(SCENE, STRIP, "What is the difference between these two images? " * 12)


@pytest.mark.parametrize("precision", ["full", "int8", "int4"])
@pytest.mark.parametrize("tower_head", [64, 72])
def test_threads_and_chunks_leave_every_log_probability_as_it_is(user, tiny, precision, tower_head):
    model = tiny("vl", tower_head=tower_head)
    vocabulary = json.loads((model / "config.json").read_text())["text_config"]["vocab_size"]

    def steps(threads, chunk):
        options = ["--threads", threads, "--prefill-chunk", chunk, "--ignore-eos"]
        return ask(user, model, CHAT, *options, precision=precision, tokens=4, logprobs=vocabulary)["logprobs"]

    expected = steps(threads=1, chunk=0)
    assert [sorted(token["id"] for token in step) for step in expected] == [list(range(vocabulary))] * 4
    divisions = [(threads, chunk) for threads in (1, 2, 7) for chunk in (1, 7, 64, 0)]
    assert [division for division in divisions if steps(*division) != expected] == []

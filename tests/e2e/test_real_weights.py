"""Trained models against transformers in float32. They have outliers and attention sinks, which random ones lack."""

import numpy as np
import pytest
from chats import HOUSE, PAGE, SCENE, SECOND_PAGE, STRIP, ask, question, turn
from reference import assert_close, errors_beside, reference_of

NEAR_TIE = 0.01  # In log-probability.
TEXT_CHATS = {
    "fact": question("What is the capital of France?"),
    "code": question("Write a Python function that reverses a list."),
    "turns": [
        turn("system", "You answer in one sentence."),
        turn("user", "My name is Zoë and I keep 12 bees."),
        turn("assistant", "Hello, Zoë."),
        turn("user", "How many bees do I keep?"),
    ],
}


def assert_greedy(answer, expected):
    chosen = expected[np.arange(len(expected)), answer["token_ids"]]
    np.testing.assert_allclose(chosen, expected.max(axis=1), rtol=0, atol=NEAR_TIE)
    assert_close(answer, expected)


def test_smolvlm_on_two_tiles_and_their_overview(user, smolvlm):
    chat = question(STRIP, "Describe this image.")
    answer = ask(user, smolvlm, chat, "--max-image-tokens", 192, tokens=12)
    assert_greedy(answer, reference_of(smolvlm).follow(chat, answer, size={"longest_edge": 1024}))


@pytest.mark.slow
@pytest.mark.parametrize("picture", [HOUSE, SCENE, PAGE, SECOND_PAGE, STRIP], ids=lambda path: path.stem)
def test_smolvlm_at_its_own_resolution(user, smolvlm, picture, monkeypatch):
    monkeypatch.setattr("user.PATIENCE", 600)  # Up to 17 tiles, perhaps beside the build of a wheel.
    chat = question(picture, "Describe this image in detail.")
    answer = ask(user, smolvlm, chat, tokens=32)
    assert_greedy(answer, reference_of(smolvlm).follow(chat, answer))


@pytest.mark.parametrize("case", ["fact", *(pytest.param(case, marks=pytest.mark.slow) for case in ("code", "turns"))])
def test_smollm(user, smollm, case):
    answer = ask(user, smollm, TEXT_CHATS[case], tokens=32)
    assert_greedy(answer, reference_of(smollm).follow(TEXT_CHATS[case], answer))


@pytest.mark.slow
@pytest.mark.parametrize("precision, ggml_format", [("int8", "Q8_0"), ("int4", "Q4_0")])
def test_a_precision_is_as_faithful_as_llama_cpps(user, smollm, precision, ggml_format):
    chats = TEXT_CHATS.values()
    answers = [ask(user, smollm, chat, precision=precision, tokens=48) for chat in chats]
    ours, theirs = errors_beside(ggml_format, smollm, chats, answers)
    assert ours < theirs

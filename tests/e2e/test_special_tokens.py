"""What an answer's text keeps, and where it starts, as vLLM and transformers have it."""

import json

import pytest
from serving import Server
from transformers import AutoTokenizer

FRUIT = [{"role": "user", "content": "List three fruits."}, {"role": "assistant", "content": "1. Apple\n2."}]


def test_special_tokens_and_stop_strings_are_kept_on_request(user, smollm):
    question = ["run", smollm, "-p", "Say hello.", "--temperature", 0, "--max-tokens", 60]
    usual = user.json(*question)
    assert usual["finish_reason"] == "stop"
    assert user.json(*question, "--keep-special-tokens")["text"] == usual["text"]
    whole = user.json(*question, "--keep-special-tokens", "--include-stop-str-in-output")["text"]
    assert whole == AutoTokenizer.from_pretrained(smollm).decode(usual["token_ids"]) == usual["text"] + "<|im_end|>"
    assert "contradict" in user.error(2, *question, "--keep-special-tokens", "--skip-special-tokens")


def test_a_control_token_in_an_answer(user, tiny_qwen3):
    token = AutoTokenizer.from_pretrained(tiny_qwen3).convert_tokens_to_ids("<|im_start|>")
    with Server(user, tiny_qwen3) as server:
        for fields, text in [({}, ""), ({"skip_special_tokens": False}, "<|im_start|>" * 2)]:
            reply = server.chat("Hi", max_tokens=2, logit_bias={token: 100}, extra_body=fields)
            assert (reply.choices[0].message.content, reply.notices) == (text, [])


@pytest.mark.parametrize("ending", ["", " ", "\n"])
@pytest.mark.parametrize("family", ["qwen3", "hybrid"])
def test_the_final_message_is_continued_as_in_transformers(user, model_of, family, ending, tmp_path):
    chat = [FRUIT[0], FRUIT[1] | {"content": FRUIT[1]["content"] + ending}]
    (tmp_path / "chat.json").write_text(json.dumps(chat))
    model = model_of(family)
    answer = user.json("run", model, "--messages", "chat.json", "--continue-final-message", "--max-tokens", 1)
    expected = AutoTokenizer.from_pretrained(model).apply_chat_template(chat, continue_final_message=True)
    assert (answer["prompt_token_ids"], answer["notices"]) == (expected["input_ids"], [])


def test_a_trained_model_goes_on_with_a_list(user, smollm):
    fields = {"continue_final_message": True, "add_generation_prompt": False}
    with Server(user, smollm) as server:
        reply = server.chat(messages=FRUIT, max_tokens=8, temperature=0, extra_body=fields)
        assert reply.choices[0].message.content.startswith(" ") and "\n3." in reply.choices[0].message.content
        assert (
            "contradicts" in server.refusal(400, {"messages": FRUIT, **fields, "add_generation_prompt": True}).message
        )
        closed = server.chat(messages=FRUIT, max_tokens=1, extra_body={"add_generation_prompt": False})
        assert closed.usage.prompt_tokens == len(
            AutoTokenizer.from_pretrained(smollm).apply_chat_template(FRUIT).input_ids
        )

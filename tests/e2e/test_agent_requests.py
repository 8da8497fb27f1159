"""Requests as agents really send them."""

import base64
import io
import json
import re
from pathlib import Path

import numpy as np
import pytest
from clips import Clip, reference_inputs
from PIL import Image
from reference import reference_of
from serving import CHAT, Server, asking
from test_answer_forms import TEMPLATE as XML_TEMPLATE
from transformers import AutoTokenizer
from user import variant_of, wait_for

REQUESTS = Path(__file__).parents[1] / "data/requests"
ONE_SYSTEM = "{%- for message in messages[1:] if message.role == 'system' %}{{ raise_exception('Late.') }}{% endfor %}"


def request_in(name):
    return json.loads((REQUESTS / f"{name}.json").read_text())


@pytest.fixture(scope="module")
def models(tiny_qwen3, tiny_vl, tmp_path_factory):
    xml = tmp_path_factory.mktemp("xml") / "model"
    variant_of(tiny_qwen3, xml, "tokenizer_config.json", chat_template=ONE_SYSTEM + XML_TEMPLATE)
    return {"vl": tiny_vl, "text": tiny_qwen3, "xml": xml}


@pytest.fixture(scope="module")
def server(module_user, models):
    with Server(module_user, list(models.values()), "--context", 4000, "--precision", "full") as running:
        yield running


def prompt_of(server, body, model=None):
    """The text of the prompt, having checked that the chat route answers from it."""
    body = body | {"model": str(model or server.model), "max_tokens": 1}
    tokens = server.post("/tokenize", **body)["tokens"]
    assert server.post(CHAT, **body)["usage"]["prompt_tokens"] == len(tokens)
    return server.post("/detokenize", model=body["model"], tokens=tokens)["prompt"]


def rendered(model, body, **how):
    tokenizer = AutoTokenizer.from_pretrained(model)
    how = how or {"add_generation_prompt": True}
    return tokenizer.apply_chat_template(body["messages"], tools=body.get("tools"), tokenize=False, **how)


def as_transformers_takes_it(name):
    body = request_in(name)
    messages = body["messages"]
    for call in messages[1].get("tool_calls", []):
        messages[1]["content"] = ""
        call["function"]["arguments"] = call["function"]["arguments"] if name == "cut_arguments" else {}
    if name == "half_emoji":
        messages[2]["content"] = "Lovely soup \ufffd"
    if name == "thinking_part":
        messages[1] |= {"reasoning_content": "Six sevens are 42.", "content": "42"}
    return body


@pytest.mark.parametrize("name", ["cut_arguments", "null_arguments", "half_emoji", "thinking_part"])
def test_a_conversation_goes_on(server, name):
    assert prompt_of(server, request_in(name)) == rendered(server.model, as_transformers_takes_it(name))


def test_a_last_message_is_continued_or_may_be_empty(server):
    assert prompt_of(server, request_in("continue_message")).endswith("1. Apple\n2.")
    for messages in ([{"role": "user", "content": ""}], [*request_in("continue_message")["messages"], *asking("")]):
        assert prompt_of(server, {"messages": messages}) == rendered(server.model, {"messages": messages})


def test_a_reasoning_part_is_shown_within_its_turn(server):
    body = request_in("thinking_part")
    assert "<think>\nSix sevens are 42.\n</think>\n\n42" in prompt_of(server, {"messages": body["messages"][:2]})


@pytest.mark.parametrize(
    "escapes, text", [(r"\udc00a\ud83d", "\ufffda\ufffd"), (r"\ud83d\ud83d\ude00", "\ufffd😀"), (r"\\ud83d", r"\ud83d")]
)
def test_only_half_a_surrogate_pair_is_replaced(server, escapes, text):
    tokens = json.loads(server.request("POST", "/tokenize", f'{{"prompt": "{escapes}"}}').text)["tokens"]
    assert tokens == AutoTokenizer.from_pretrained(server.model).encode(text)


@pytest.mark.parametrize("arguments", ['{"query": "invoice Mar', "[1]", '"a"', None, "", "null", 7])
def test_a_template_that_lists_the_arguments_takes_any(server, models, arguments):
    body = request_in("cut_arguments")
    body["messages"][1]["tool_calls"][0]["function"]["arguments"] = arguments
    shown = "" if arguments in (None, "", "null") else f"<parameter=arguments>\n{arguments}\n</parameter>\n"
    assert f"<function=search>\n{shown}</function>" in prompt_of(server, body, models["xml"])


def test_every_system_message_reaches_the_model(server, models):
    body = request_in("second_system")
    assert "a shop.\n\nThe shop closes at 19:45.<|im_end|>" in prompt_of(server, body, models["xml"])
    body["messages"].append({"role": "system", "content": "It is Sunday."})
    assert "<|im_start|>user\nIt is Sunday." in prompt_of(server, body, models["xml"])
    assert prompt_of(server, body, models["text"]) == rendered(models["text"], body)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Qwen3-VL-2B-Instruct", "Qwen3.5-2B"])
def test_the_released_templates_show_every_system_message(build_prompts, standin, name):
    model = standin(name, "--tiny")
    messages = [*request_in("second_system")["messages"], {"role": "system", "content": "It is Sunday."}]
    [prompt] = build_prompts(model, [{"messages": messages}])
    assert re.search("shop.*19:45.*When.*Sunday", AutoTokenizer.from_pretrained(model).decode(prompt.ids), re.S)


@pytest.mark.parametrize("name, rate", [("frames_as_jpegs", 1), ("frames_as_list", 2)])
def test_frames_are_one_video(server, name, rate):
    body = request_in(name)
    video, question = body["messages"][0]["content"]
    urls = video["video"] if "video" in video else video["video_url"]["url"].split(",")[1:]
    frames = np.stack([Image.open(io.BytesIO(base64.b64decode(url.rpartition(",")[2]))) for url in urls])
    reply = server.post(CHAT, **body | {"max_tokens": 1, "logprobs": True, "temperature": 0})
    assert [(media["kind"], media["frames"], media["seconds"]) for media in reply["media"]] == [("video", 4, 4 / rate)]

    reference = reference_of(Path(server.model))
    inputs = reference_inputs(reference.processor, Clip(None, frames, rate), question["text"])
    assert server.post("/tokenize", **body)["tokens"] == inputs["input_ids"][0].tolist()
    expected = reference.model(**inputs).logits[0, -1].log_softmax(-1).max().item()
    assert reply["choices"][0]["logprobs"]["content"][0]["logprob"] == pytest.approx(expected, abs=0.03)


def answers_to(server, **fields):
    body = {"messages": asking("Go"), "n": 12, "seed": 0, "temperature": 2, "top_k": 0, "top_p": 1, "max_tokens": 99}
    reply = server.post(CHAT, **body | fields)
    assert reply["notices"] == [] and {choice["finish_reason"] for choice in reply["choices"]} == {"stop"}
    return {choice["message"]["content"] for choice in reply["choices"]}


def test_choices_patterns_and_schemas_bind_the_answer(server):
    assert answers_to(server, **request_in("structured_outputs"), n=64) == {"receipt", "letter"}
    choices = ["a", "a.b", "a", "日本"]
    assert answers_to(server, guided_choice=choices, n=128, temperature=100) == set(choices)
    pattern = r"[A-C]\d{2}(-é)?"
    for fields in ({"guided_regex": pattern}, {"structured_outputs": {"regex": pattern}}):
        answers = answers_to(server, **fields)
        assert len(answers) > 1 and all(re.fullmatch(pattern, answer) for answer in answers)
    for fields in ({"guided_json": '{"type": "boolean"}'}, {"structured_outputs": {"json": {"type": "boolean"}}}):
        assert answers_to(server, **fields) == {"true", "false"}
    assert server.post("/v1/completions", prompt="Go", guided_choice=["on"])["choices"][0]["text"] == "on"


@pytest.mark.parametrize(
    "fields, named",
    [
        ({"guided_grammar": 'root ::= "a"'}, "guided_grammar"),
        ({"structured_outputs": {"regex": "(?<=a)b"}}, "structured_outputs.regex"),
        ({"guided_choice": ["a"], "response_format": {"type": "json_object"}}, "guided_choice"),
        ({"bad_words": ["a"], "my_secret": 1}, "bad_words, 1 unknown field"),
    ],
)
def test_a_released_route_notes_and_logs_what_it_cannot_honour(server, fields, named):
    reply = server.post(CHAT, messages=asking("Go"), max_tokens=1, **fields)
    assert next(iter(fields)) in reply["notices"][0]
    wait_for(lambda: f"; not used: {named}\n" in server.logged())
    assert "my_secret" not in server.logged()


def test_stop_token_ids_end_an_answer(server):
    body = {"messages": asking("Go"), "max_tokens": 9, "logit_bias": {"0": 100}, "ignore_eos": True}
    reply = server.post(CHAT, **body, stop_token_ids=[5, 0])
    assert (reply["choices"][0]["finish_reason"], reply["usage"]["completion_tokens"]) == ("stop", 1)


def test_the_released_route_shows_a_schema_only_when_told_to(server):
    form = {"type": "json_schema", "json_schema": {"name": "a", "schema": {"const": "unseen"}}}
    assert "unseen" not in prompt_of(server, {"messages": asking("Go"), "response_format": form})

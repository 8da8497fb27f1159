"""The server's routes, through OpenAI's own client."""

import base64
import json

import jsonschema
import numpy as np
import openai
import pytest
import torch
from chats import SCENE
from clips import Clip
from pydantic import BaseModel, Field
from schemas import Invoice
from serving import CHAT, Server, asking, attached, noise, token_id
from transformers import AutoModelForCausalLM, AutoTokenizer
from user import PHOTO, variant_of

GREEDY = {"temperature": 0, "max_tokens": 12}
CITY = {"type": "object", "properties": {"city": {"type": "string", "maxLength": 6}}, "required": ["city"]}
TOOLS = [
    {"type": "function", "function": {"name": name, "description": "Looks it up", "parameters": CITY, "strict": True}}
    for name in ("weather", "time")
]


@pytest.fixture(scope="module")
def text(module_user, tiny_qwen3):
    with Server(
        module_user, tiny_qwen3, "--precision", "full", "--context", 2000, "--served-model-name", "gpt-4o"
    ) as server:
        yield server


@pytest.fixture(scope="module")
def omni(module_user, tiny):
    with Server(module_user, tiny("omni")) as server:
        yield server


def essence(choice):
    message = choice.message
    calls = [(call.function.name, call.function.arguments) for call in message.tool_calls or []]
    scores = (
        [(entry.bytes, entry.logprob, len(entry.top_logprobs)) for entry in choice.logprobs.content]
        if choice.logprobs
        else None
    )
    return message.content, getattr(message, "reasoning_content", ""), calls, scores, choice.finish_reason


def both_ways(server, *content, **options):
    """The choices, having checked that the client builds the same from a stream."""
    whole = server.chat(*content, **options)
    state = openai.lib.streaming.chat.ChatCompletionStreamState()
    chunks = list(server.chat(*content, **options, stream=True, stream_options={"include_usage": True}))
    for chunk in chunks:
        state.handle_chunk(chunk)
    streamed = state.current_completion_snapshot
    assert list(map(essence, streamed.choices)) == list(map(essence, whole.choices))
    assert [chunk.usage is None for chunk in chunks] == [bool(chunk.choices) for chunk in chunks]
    assert chunks[-1].usage.total_tokens == whole.usage.total_tokens
    return whole.choices


def test_models_have_aliases_and_a_length(text):
    assert [(model.id, model.max_model_len) for model in text.client.models.list()] == [
        ("gpt-4o", 2000),
        (text.model, 2000),
    ]
    assert text.client.models.retrieve(text.model).id == text.model
    assert text.chat("Hi", model="gpt-4o", **GREEDY).model == "gpt-4o"
    assert text.request("POST", CHAT, {"messages": asking("Hi"), **GREEDY}).status == 200
    with pytest.raises(openai.NotFoundError, match="--served-model-name"):
        text.chat("Hi", model="other")


def test_an_answer_is_the_commands(user, text):
    expected = user.json(
        "run",
        text.model,
        "-p",
        "Why?",
        "--precision",
        "full",
        "--seed",
        5,
        "--top-k",
        7,
        "--max-tokens",
        9,
        "--logprobs",
        2,
    )
    reply = text.chat(
        "Why?", seed=5, max_tokens=99, max_completion_tokens=9, logprobs=True, top_logprobs=2, extra_body={"top_k": 7}
    )
    [choice] = reply.choices
    assert (choice.message.content, choice.finish_reason) == (expected["text"], "length")
    assert [[top.logprob for top in entry.top_logprobs] for entry in choice.logprobs.content] == [
        [top["logprob"] for top in step] for step in expected["logprobs"]
    ]
    assert (reply.usage.prompt_tokens, reply.usage.completion_tokens) == (len(expected["prompt_token_ids"]), 9)


def test_choices_differ_and_follow_the_seed(text):
    choices = both_ways(text, "Why?", n=3, seed=1, temperature=1, max_tokens=30, logprobs=True, top_logprobs=1)
    assert [choice.index for choice in choices] == [0, 1, 2]
    assert len({choice.message.content for choice in choices}) == 3


def test_stop_and_logit_bias(text):
    free = text.chat("Why?", **GREEDY).choices[0].message.content
    [stopped] = both_ways(text, "Why?", stop=["never said", free[5:8]], **GREEDY)
    assert (stopped.message.content, stopped.finish_reason) == (free[: free.index(free[5:8])], "stop")
    assert text.chat("Why?", logit_bias={"0": 100}, **GREEDY).choices[0].message.content == "!" * 12


def test_echo_scores_prompts_as_transformers_does(text):
    tokenizer = AutoTokenizer.from_pretrained(text.model)
    prompts = [tokenizer.encode(words) for words in ("Why is the sky blue? " * 20, "Grüße")]
    reference = AutoModelForCausalLM.from_pretrained(text.model, dtype=torch.float32)
    for max_tokens in (1, 0):  # The second time, the prefix cache has the prompts.
        body = {"prompt": prompts, "echo": True, "logprobs": 1, "max_tokens": max_tokens, "temperature": 0}
        # OpenAI gives null for the first token, which its own types do not allow.
        reply = text.lenient.completions.create(model=text.model, **body)
        for ids, choice in zip(prompts, reply.choices, strict=True):
            expected = reference(torch.tensor([ids])).logits[0].log_softmax(-1).detach().numpy()
            scores = choice.logprobs
            assert choice.text.startswith(tokenizer.decode(ids))
            assert (
                len(scores.tokens) == len(ids) + max_tokens
                and scores.token_logprobs[0] is scores.top_logprobs[0] is None
            )
            np.testing.assert_allclose(
                scores.token_logprobs[1 : len(ids)], expected[range(len(ids) - 1), ids[1:]], atol=0.03
            )
            np.testing.assert_allclose(
                [max(top.values()) for top in scores.top_logprobs[1 : len(ids)]], expected.max(1)[:-1], atol=0.03
            )
        assert reply.choices[0].logprobs.text_offset[len(prompts[0]) - 1] == len(tokenizer.decode(prompts[0][:-1]))


def test_completions_stream_and_take_text_or_ids(text):
    options = {"model": text.model, "temperature": 0, "logprobs": 2}
    [whole] = text.client.completions.create(prompt="Hello, world", **options).choices
    ids = AutoTokenizer.from_pretrained(text.model).encode("Hello, world")
    response = text.request("POST", "/v1/completions", {"prompt": ids, "stream": True, **options})
    *events, last = [line.removeprefix("data: ") for line in response.text.splitlines() if line.startswith("data: ")]
    pieces = [json.loads(event)["choices"][0] for event in events]
    assert (last, response.headers["Content-Type"]) == ("[DONE]", "text/event-stream")
    assert "".join(piece["text"] for piece in pieces) == whole.text and len(whole.logprobs.tokens) == 16
    assert [
        offset for piece in pieces[:-1] for offset in piece["logprobs"]["text_offset"]
    ] == whole.logprobs.text_offset


def test_structured_output_fits_its_schema(text):
    class Bounded(BaseModel):
        name: str = Field(max_length=5)
        score: float = Field(ge=-1, le=1)

    options = {
        "model": text.model,
        "messages": asking("Go"),
        "temperature": 1,
        "n": 8,
        "seed": 0,
        "reasoning_effort": "none",
    }
    assert all(
        isinstance(choice.message.parsed, Bounded)
        for choice in text.client.chat.completions.parse(response_format=Bounded, **options).choices
    )
    schema = Invoice.model_json_schema()
    closing = {"1": 3, "92": 3}  # A quote and a brace.
    for wanted, form in [
        (schema, {"type": "json_schema", "json_schema": {"name": "invoice", "schema": schema}}),
        ({"type": "object"}, {"type": "json_object"}),
    ]:
        for choice in both_ways(text, **options, response_format=form, logit_bias=closing):
            jsonschema.validate(json.loads(choice.message.content), wanted, format_checker=jsonschema.FormatChecker())
    with pytest.raises(openai.BadRequestError, match="#/if"):
        text.chat("Go", response_format={"type": "json_schema", "json_schema": {"name": "a", "schema": {"if": {}}}})


def test_tool_choices(text, tiny_qwen3):
    def calls(**options):
        choices = both_ways(
            text, "Rain?", tools=TOOLS, seed=0, temperature=1, n=6, max_tokens=250, reasoning_effort="none", **options
        )
        for call in (call for choice in choices for call in choice.message.tool_calls or []):
            jsonschema.validate(json.loads(call.function.arguments), CITY)
        return [[call.function.name for call in choice.message.tool_calls or []] for choice in choices]

    eager = {token_id(tiny_qwen3, "<tool_call>"): 100}
    assert calls(tool_choice={"type": "function", "function": {"name": "time"}}) == [["time"]] * 6
    assert min(map(len, calls(tool_choice="required"))) == 1
    assert min(map(len, calls(logit_bias=eager))) > 1
    assert set(map(len, calls(logit_bias=eager, parallel_tool_calls=False))) == {1}
    assert calls(logit_bias=eager, tool_choice="none") == [[]] * 6


def test_stop_strings_leave_calls_and_reasoning_alone(text, tiny_qwen3):
    bare = [{"type": "function", "function": {"name": "now", "parameters": {"type": "object", "properties": {}}}}]
    options = {"tool_choice": "required", "parallel_tool_calls": False, "reasoning_effort": "none"}
    [choice] = both_ways(text, "When?", tools=bare, stop="\n", seed=0, temperature=1, max_tokens=99, **options)
    assert [json.loads(call.function.arguments) for call in choice.message.tool_calls] == [{}]

    biases = {token_id(tiny_qwen3, "<think>"): 100, "0": 99}
    [choice] = both_ways(text, "Why?", logit_bias=biases, frequency_penalty=2, stop="!", **GREEDY)
    assert "!" in choice.message.reasoning_content and choice.finish_reason == "length"


def test_a_developers_message_joins_the_systems(omni):
    def answer(*opening):
        messages = [{"role": role, "content": said} for role, said in opening] + asking("Why?")
        reply = omni.chat(messages=messages, logprobs=True, **GREEDY)
        return essence(reply.choices[0]), reply.notices

    joined = answer(("system", "Be brief.\n\nIn French."))
    assert answer(("system", "Be brief."), ("developer", "In French.")) == joined
    assert answer(("system", "Be brief."), ("Developer", "In French.")) == joined


def test_a_tools_result_goes_back_in_the_order_of_the_calls(text, tiny_qwen3):
    eager = {token_id(tiny_qwen3, "<tool_call>"): 100}
    first = text.chat("Rain?", tools=TOOLS, logit_bias=eager, parallel_tool_calls=False, temperature=0).choices[0]
    assert (first.finish_reason, first.message.content) == ("tool_calls", None)
    message = first.message.model_dump()
    message["tool_calls"].append(message["tool_calls"][0] | {"id": "second"})
    results = [
        {"role": "tool", "tool_call_id": call["id"], "content": said}
        for call, said in zip(message["tool_calls"], ("wet", "9:41"), strict=True)
    ]
    replies = [
        text.chat(messages=[*asking("Rain?"), message, *order], tools=TOOLS, logprobs=True, **GREEDY)
        for order in (results, results[::-1])
    ]
    assert essence(replies[0].choices[0]) == essence(replies[1].choices[0]) and replies[0].notices == []

    as_objects = json.loads(json.dumps(message))
    for call in as_objects["tool_calls"]:
        call["function"] = {"name": call["function"]["name"], "arguments": json.loads(call["function"]["arguments"])}
    shown = [
        {"type": "function", "function": {key: tool["function"][key] for key in ("name", "description", "parameters")}}
        for tool in TOOLS
    ]
    chat = [{"role": "user", "content": "Rain?"}, as_objects, *results]
    expected = AutoTokenizer.from_pretrained(text.model).apply_chat_template(
        chat, tools=shown, add_generation_prompt=True
    )
    assert replies[0].usage.prompt_tokens == len(expected["input_ids"])


def test_reasoning_comes_apart_and_before_the_json(user, text, tiny_qwen3, tmp_path):
    opens, closes = (token_id(tiny_qwen3, tag) for tag in ("<think>", "</think>"))
    form = {"type": "json_schema", "json_schema": {"name": "city", "schema": CITY}}
    options = {"seed": 0, "temperature": 1, "frequency_penalty": 2, "response_format": form, "extra_body": {"top_k": 0}}
    [choice] = both_ways(text, "Why?", logit_bias={opens: 20, closes: 2}, **options)
    assert choice.message.reasoning_content and "city" in json.loads(choice.message.content)
    options["extra_body"] = {"chat_template_kwargs": {"enable_thinking": False}}
    assert text.chat("Why?", logit_bias={opens: 100}, **options).choices[0].message.content.startswith("{")

    template = json.loads((tiny_qwen3 / "tokenizer_config.json").read_text())["chat_template"] + "{{ '<think>\\n' }}"
    with Server(
        user, variant_of(tiny_qwen3, tmp_path / "thinking", "tokenizer_config.json", chat_template=template)
    ) as server:
        [choice] = both_ways(server, "Why?", logit_bias={"0": 100}, **GREEDY)
    assert (choice.message.reasoning_content, choice.message.content) == ("!" * 12, "")


def test_every_kind_of_media_is_read_as_the_command_reads_it(user, omni, tmp_path):
    video, sound = Clip.video(tmp_path / "a.mkv", 6, 2, sound=3).path, SCENE.parent / "speech.wav"
    expected = user.json(
        "run", omni.model, SCENE, video, sound, sound, "-p", "What?", "--fps", 1, "--temperature", 0, "--max-tokens", 12
    )
    inline = {
        "type": "input_audio",
        "input_audio": {"data": base64.b64encode(sound.read_bytes()).decode(), "format": "wav"},
    }
    parts = [attached(SCENE), attached(video, "video"), attached(sound, "audio"), inline, "What?"]
    reply = omni.chat(*parts, **GREEDY, extra_body={"mm_processor_kwargs": {"fps": 1}})
    assert (reply.choices[0].message.content, reply.media) == (expected["text"], expected["media"])
    assert "are for images" in omni.chat(attached(video, "video", detail="low"), max_tokens=1).notices[0]
    assert "messages[0].content[1].video_url is seen from 0.0 to 3.0 s" in reply.notices[0]


def test_a_request_may_size_its_images(omni):
    def size(part, **extra):
        [media] = omni.chat(part, max_tokens=1, extra_body=extra).media
        return media["width"], media["height"]

    assert size(attached(PHOTO, detail="high")) == (640, 544)
    assert size(attached(PHOTO, detail="low")) == (544, 448)
    assert (
        size(attached(PHOTO), max_pixels=128 * 128)
        == size(attached(PHOTO), mm_processor_kwargs={"max_pixels": 128 * 128})
        == (128, 96)
    )
    assert size(attached(noise(0, 64, 64)), min_pixels=128 * 128) == (128, 128)


@pytest.mark.parametrize(
    "change, param",
    [
        ({"messages": None}, "messages"),
        ({"messages": [{"role": "user", "content": [{"type": "text"}]}]}, "messages[0].content[0].text"),
        ({"temperature": "hot"}, "temperature"),
        ({"n": 0}, "n"),
        ({"max_tokens": 1.5}, "max_tokens"),
        ({"top_logprobs": 3}, "top_logprobs"),
        ({"logit_bias": {"the": 1}}, "logit_bias"),
        ({"logit_bias": {"999999": 1}}, None),
        ({"tool_choice": "required"}, None),
        ({"functions": []}, "functions"),
        ({"response_format": {"type": "yaml"}}, "response_format.type"),
        ({"chat_template_kwargs": {"messages": []}}, None),
    ],
)
def test_bad_fields_are_named(text, change, param):
    for stream in (False, True):
        error = text.refusal(400, {"messages": asking("Hi"), "stream": stream} | change)
        assert (error.param, error.type) == (param, "invalid_request_error")


def test_what_is_left_out_or_too_long_is_said(text):
    assert text.chat("Hi", extra_body={"mirostat": 2}, user="me", **GREEDY).notices == [
        "these fields of the request are not used: mirostat"
    ]
    form = {"type": "json_object", "schema": {"const": 7}, "strict": True}
    reply = text.chat("Hi", response_format=form, reasoning_effort="none", **GREEDY)
    assert reply.choices[0].message.content == "7" and "strict" in reply.notices[0]
    for words in (3000, 1_000_000):
        assert text.refusal(400, {"messages": asking("sky " * words)}).code == "context_length_exceeded"
    assert "run from 0 to" in text.refusal(400, {"prompt": [1, 10**6]}, "/v1/completions").message

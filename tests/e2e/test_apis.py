"""The Responses, Anthropic and Ollama APIs, through their official clients."""

import asyncio
import json
import re
import shutil
from pathlib import Path

import anthropic
import jsonschema
import ollama
import openai
import pytest
from apis import NEW_APIS, Question, anthropic_client, ask_chat, base64_of, ollama_client, stream_response, url_of
from pydantic import BaseModel, Field
from safetensors.torch import load_file, save_file
from serving import Server, asking, noise, token_id
from transformers import AutoTokenizer

PDF = (Path(__file__).parents[1] / "data/media/user_unit.pdf").read_bytes()
# In the order in which Ollama's client writes a schema's keys.
CITY = {"type": "object", "required": ["city"], "properties": {"city": {"type": "string", "enum": ["Köln", "Lima"]}}}
WEATHER = {"name": "weather", "description": "Looks it up", "parameters": CITY}
NOTE = {
    "type": "object",
    "properties": {"text": {"type": "string", "minLength": 40, "maxLength": 50}},
    "required": ["text"],
}
GREEDY = {"temperature": 0}


@pytest.fixture(scope="module")
def model(tiny):
    """It sees, and its template has a switch for thinking."""
    return tiny("hybrid")


@pytest.fixture(scope="module")
def server(module_user, model):
    with Server(module_user, model, "--show-schema", "--context", 3000, "--max-image-tokens", 64) as running:
        yield running


@pytest.fixture(scope="module")
def claude(server):
    with anthropic_client(server) as client:
        yield client


@pytest.fixture(scope="module")
def llama(server):
    with ollama_client(server) as client:
        yield client


def thinking(model):
    """Sampling under which the model opens its reasoning, and closes it after a while."""
    biases = {token_id(model, "<think>"): 20, token_id(model, "</think>"): 2}
    return {"seed": 0, "temperature": 1, "frequency_penalty": 2, "top_k": 0, "top_p": 1, "logit_bias": biases}


def question_of(feature, model):
    ending = {token_id(model, "<|im_end|>"): 50}
    return {
        "text": Question("Why is the sky blue?", system="Be brief."),
        "sampling": Question(
            "Why?", max_tokens=40, sampling={"temperature": 0.9, "top_p": 0.9, "top_k": 30, "seed": 7}
        ),
        "image": Question("What is this?", image=noise(0)),
        "pdf": Question("What is this?", pdf=PDF),
        "reasoning": Question("Why?", think=True, schema=CITY, max_tokens=2000, sampling=thinking(model)),
        "schema": Question("Where?", think=False, schema=CITY, max_tokens=99),
        "tools": Question(
            "Rain?",
            think=False,
            tools=[WEATHER],
            schema=CITY,
            max_tokens=200,
            sampling=GREEDY | {"logit_bias": {token_id(model, "<tool_call>"): 40} | ending},
        ),
        "results": Question("Rain?", tools=[WEATHER], result="wet"),
    }[feature]


@pytest.mark.parametrize("feature", ["text", "sampling", "image", "pdf", "reasoning", "schema", "tools", "results"])
@pytest.mark.parametrize("api", NEW_APIS)
def test_a_question_gets_the_same_answer_as_from_the_chat_route(server, model, api, feature):
    question = question_of(feature, model)
    if (api, feature) == ("ollama", "tools"):
        # Its tools cannot be strict, and its client sends no tool_choice. So an object closes as soon as it opens.
        question.tools = [WEATHER | {"parameters": {"type": "object", "properties": {}}}]
        question.sampling["logit_bias"] |= {"220": 30, "90": 30, "92": 30}  # A space and the braces.
    expected = ask_chat(server, question, stream=False)
    assert bool(expected.reasoning) == (feature == "reasoning") and bool(expected.calls) == (feature == "tools")
    if feature in ("reasoning", "schema"):
        jsonschema.validate(json.loads(expected.text), CITY)
    for stream in (False, True):
        assert NEW_APIS[api](server, question, stream) == expected


def test_the_schema_is_shown_as_the_command_shows_it(server, user, model, tmp_path):
    (tmp_path / "city.json").write_text(json.dumps(CITY))
    expected = user.json("run", model, "-p", "Where?", "--no-think", "--schema", "city.json", "--temperature", 0)
    answer = NEW_APIS["responses"](server, question_of("schema", model), stream=False)
    assert (answer.prompt_tokens, answer.text) == (len(expected["prompt_token_ids"]), expected["text"])
    form = {"type": "json_schema", "json_schema": {"name": "a", "description": "The capital", "schema": CITY}}
    prompt = server.post("/tokenize", messages=asking("Where?"), response_format=form)["tokens"]
    assert '"description":"The capital"' in AutoTokenizer.from_pretrained(model).decode(prompt)


def test_tool_calls_stream_as_they_are_written(server, claude):
    common = {"model": server.model, "extra_body": GREEDY}
    tool = {"type": "function", "name": "note", "parameters": NOTE, "strict": True}
    body = common | {"input": "Write", "tools": [tool], "tool_choice": {"type": "function", "name": "note"}}
    response, events = stream_response(server, **body, reasoning={"effort": "none"})
    deltas = [event.delta for event in events if event.type == "response.function_call_arguments.delta"]
    arguments = json.loads("".join(deltas))
    assert len(deltas) > 10 and len(arguments["text"]) >= 40

    body = common | {"messages": asking("Write"), "thinking": {"type": "disabled"}, "max_tokens": 400}
    body |= {"tools": [{"name": "note", "input_schema": NOTE}], "tool_choice": {"type": "tool", "name": "note"}}
    events = list(claude.messages.create(**body, stream=True))
    assert [event.delta.partial_json for event in events if event.type == "content_block_delta"] == deltas
    assert events[0].message.usage.input_tokens == response.usage.input_tokens

    options = {"tools": [{"type": "function", "function": {"name": "note", "parameters": NOTE}}], "stream": True}
    options |= {"tool_choice": {"type": "function", "function": {"name": "note"}}, "reasoning_effort": "none"}

    def chat_pieces(**extra):
        chunks = server.chat("Write", **options, extra_body=GREEDY | extra)
        return [call.function.arguments for chunk in chunks for call in chunk.choices[0].delta.tool_calls or []]

    assert chat_pieces(tool_stream=True) == deltas
    assert list(map(json.loads, chat_pieces())) == [arguments]

    half = response.usage.output_tokens - 15
    cut = claude.messages.create(**body | {"max_tokens": half})
    assert (cut.stop_reason, [block.type for block in cut.content]) == ("max_tokens", ["tool_use"])
    body = common | {"input": "Write", "tools": [tool], "tool_choice": "required", "max_output_tokens": half}
    cut, _ = stream_response(server, **body, reasoning={"effort": "none"})
    assert (cut.status, cut.incomplete_details.reason) == ("incomplete", "max_output_tokens")
    assert [item.status for item in cut.output] == ["incomplete"] and "".join(deltas).startswith(
        cut.output[0].arguments
    )


def test_a_call_that_is_cut_off_leaves_the_one_before_it_whole(server, claude):
    tool = {"name": "f", "input_schema": {"properties": {"a": {"const": "b"}}, "required": ["a"]}}
    body = {"model": server.model, "messages": asking("Go"), "tools": [tool], "tool_choice": {"type": "any"}}
    body |= {"thinking": {"type": "disabled"}, "extra_body": GREEDY | {"ignore_eos": True}}
    cuts = (
        [block.input for block in claude.messages.create(**body, max_tokens=most).content if block.type == "tool_use"]
        for most in range(30, 200)
    )
    assert next(inputs for inputs in cuts if len(inputs) > 1) == [{"a": "b"}, {}]


def test_namespaced_and_custom_tools_go_out_and_come_back(server, model):
    custom = {
        "type": "custom",
        "name": "dial",
        "format": {"type": "grammar", "syntax": "regex", "definition": r"\d{3}"},
    }
    group = {"type": "namespace", "name": "mcp", "description": "Outside", "tools": [{"type": "function"} | WEATHER]}
    common = {"model": server.model, "reasoning": {"effort": "none"}, "temperature": 0, "parallel_tool_calls": False}
    [call] = stream_response(server, input="Go", tools=[group], tool_choice="required", **common)[0].output
    assert (call.type, call.namespace, call.name) == ("function_call", "mcp", "weather")
    choice = {"type": "custom", "name": "dial"}
    [dial] = stream_response(server, input="Go", tools=[group, custom], tool_choice=choice, **common)[0].output
    assert (dial.type, dial.name) == ("custom_tool_call", "dial") and re.fullmatch(r"\d{3}", dial.input)

    outputs = [{"type": f"{item.type}_output", "call_id": item.call_id, "output": item.name} for item in (dial, call)]
    history = [{"role": "user", "content": "Go"}, *(item.to_dict() for item in (call, dial)), *outputs]
    functions = [("mcp.weather", call.arguments), ("dial", json.dumps({"input": dial.input}))]
    calls = [{"function": {"name": name, "arguments": arguments}} for name, arguments in functions]
    results = [{"role": "tool", "content": name} for name in ("weather", "dial")]
    expected = server.chat(
        messages=[history[0], {"role": "assistant", "tool_calls": calls}, *results], max_tokens=9, temperature=0
    )
    response = server.client.responses.create(model=server.model, input=history, max_output_tokens=9, temperature=0)
    assert (response.output_text, response.usage.input_tokens) == (
        expected.choices[0].message.content,
        expected.usage.prompt_tokens,
    )


def test_tools_that_come_as_items_join_the_others(server):
    weather, note = {"type": "function"} | WEATHER, {"type": "function", "name": "note", "parameters": NOTE}
    group = {"type": "namespace", "name": "mcp", "description": "Outside", "tools": [weather]}
    common = {"model": server.model, "reasoning": {"effort": "none"}, "temperature": 0, "max_output_tokens": 99}
    common["tool_choice"] = {"type": "function", "name": "weather", "namespace": "mcp"}
    go = {"role": "user", "content": "Go"}

    def adding(*tools):
        return {"type": "additional_tools", "role": "developer", "tools": list(tools)}

    def outcome(**request):
        response = server.client.responses.create(**request, **common)
        return [(call.namespace, call.name, call.arguments) for call in response.output], response.usage.input_tokens

    expected = outcome(input=[go], tools=[note, group])
    assert outcome(input=[adding(group), go], tools=[note]) == expected
    assert outcome(input=[adding(note | {"description": "Outdated"}, group), go, adding(note)]) == expected
    first = server.client.responses.create(input=[adding(group), go], **common)
    result = {"type": "function_call_output", "call_id": first.output[0].call_id, "output": "wet"}
    assert outcome(input=[result], previous_response_id=first.id)[0][0][:2] == ("mcp", "weather")
    refused = server.refusal(400, {"input": [go, adding({"type": "web_search"})]}, "/v1/responses")
    assert "input[1].tools[0].type" in refused.message


def test_a_response_is_stored_continued_referred_to_and_deleted(server):
    responses, common = server.client.responses, {"model": server.model, "max_output_tokens": 8, "temperature": 0}
    first = responses.create(input="Hi", instructions="Be brief.", metadata={"a": "b"}, **common)
    assert responses.retrieve(first.id) == first and first.metadata == {"a": "b"}
    second = responses.create(input="More", previous_response_id=first.id, **common)
    history = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": first.output_text}]
    expected = server.chat(messages=history + asking("More"), max_tokens=8, temperature=0)
    more = {"role": "user", "content": "More"}
    for response in [
        second,
        responses.create(input=[history[0], *first.output, more], **common),
        responses.create(input=[history[0], {"type": "item_reference", "id": first.output[0].id}, more], **common),
    ]:
        assert response.output_text == expected.choices[0].message.content
        assert response.usage.input_tokens == expected.usage.prompt_tokens
    counted = responses.input_tokens.count(model=server.model, input="More", previous_response_id=first.id)
    assert counted.input_tokens == expected.usage.prompt_tokens

    responses.delete(first.id)
    assert (
        responses.create(input="On", previous_response_id=second.id, **common).usage.input_tokens > counted.input_tokens
    )
    for gone in (first, responses.create(input="Hi", store=False, **common)):
        with pytest.raises(openai.NotFoundError, match="no stored response") as refusal:
            responses.create(input="More", previous_response_id=gone.id, **common)
        assert refusal.value.code == "previous_response_not_found"


def test_the_store_drops_the_response_that_was_used_longest_ago(user, tiny_qwen3):
    with Server(user, tiny_qwen3, "--max-body-mib", 4, "--request-memory-mib", 16) as server:

        def create(megabytes):
            body = {"input": "Hi", "max_output_tokens": 1, "metadata": {"filler": "x" * int(megabytes * 2**20)}}
            return server.post("/v1/responses", **body)

        def is_stored(response):
            return server.request("GET", f"/v1/responses/{response['id']}").status == 200

        first, second = create(1.5), create(1.5)
        assert is_stored(first)
        third = create(1.5)
        assert list(map(is_stored, (first, second, third))) == [True, False, True]


def test_responses_give_logprobs_and_count_reasoning(server, model):
    chat = server.chat("Why?", logprobs=True, top_logprobs=2, max_tokens=6, temperature=0, logit_bias={"0": 100})
    body = {"model": server.model, "input": "Why?", "temperature": 0, "max_output_tokens": 6, "top_logprobs": 2}
    response, _ = stream_response(server, **body, extra_body={"logit_bias": {"0": 100}})
    scores = response.output[0].content[0].logprobs
    assert [score.model_dump() for score in scores] == [s.model_dump() for s in chat.choices[0].logprobs.content]
    biases = {"logit_bias": {token_id(model, "<think>"): 100}}
    assert server.client.responses.create(**body, extra_body=biases).usage.output_tokens_details.reasoning_tokens == 6


@pytest.mark.parametrize("streamed", [False, True])
def test_the_agents_sdk_completes_a_tool_loop(server, streamed):
    import agents  # Here, since it is slow to import.

    agents.set_tracing_disabled(True)
    asked = []

    @agents.function_tool
    def forecast(tomorrow: bool) -> str:
        """Says whether it rains."""
        asked.append(tomorrow)
        return "wet"

    class Advice(BaseModel):
        umbrella: bool
        hours: int = Field(ge=0, le=24)

    async def run():
        async with openai.AsyncOpenAI(base_url=server.url + "/v1", api_key="none", max_retries=0) as client:
            biases = {"logit_bias": {"90": 100}}  # A brace, so that it answers once it need not call the tool.
            settings = agents.ModelSettings(
                temperature=0,
                tool_choice="required",
                parallel_tool_calls=False,
                reasoning={"effort": "none"},
                extra_body=biases,
            )
            served = agents.OpenAIResponsesModel(server.model, client)
            agent = agents.Agent(
                "guide",
                instructions="Advise.",
                model=served,
                tools=[forecast],
                output_type=Advice,
                model_settings=settings,
            )
            if not streamed:
                return await agents.Runner.run(agent, "Rain?")
            result = agents.Runner.run_streamed(agent, "Rain?")
            async for _ in result.stream_events():
                pass
            return result

    result = asyncio.run(run())
    assert len(asked) == 1 and isinstance(result.final_output, Advice)
    assert [item.type for item in result.new_items] == [
        "tool_call_item",
        "tool_call_output_item",
        "message_output_item",
    ]


def test_anthropics_stops_prefill_counts_and_models(server, claude, model):
    common = {"model": server.model, "max_tokens": 12, "extra_body": GREEDY}
    free = claude.messages.create(messages=asking("Why?"), **common).content[0].text
    stopped = claude.messages.create(messages=asking("Why?"), stop_sequences=["never", free[5:8]], **common)
    assert (stopped.stop_reason, stopped.stop_sequence) == ("stop_sequence", free[5:8])
    assert stopped.content[0].text == free[: free.index(free[5:8])]

    tokenizer = AutoTokenizer.from_pretrained(model)

    def count(messages, **more):
        return claude.messages.count_tokens(model=server.model, messages=messages, **more).input_tokens

    def reference(messages, **how):
        return len(tokenizer.apply_chat_template(messages, **how)["input_ids"])

    begun = [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": "Because"}]
    assert count(begun) == reference(begun, continue_final_message=True)
    long = [{"role": "system", "content": "Be brief.\n\nIn French."}, {"role": "user", "content": "sky " * 4000}]
    blocks = ["x-anthropic-billing-header: cch=1f;", "Be brief.", "In French."]
    system = [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}} for text in blocks]
    assert count(long[1:], system=system) == reference(long, add_generation_prompt=True) > 3000
    with pytest.raises(anthropic.BadRequestError, match="prompt is too long"):
        claude.messages.create(messages=long[1:], **common)
    assert [(entry.id, entry.max_input_tokens) for entry in claude.models.list()] == [(server.model, 3000)]


def test_a_thinking_budget_closes_the_reasoning(server, claude, model):
    biases = {token_id(model, "<think>"): 100, "0": 99}
    sampling = {"temperature": 0, "logit_bias": biases, "presence_penalty": 50, "ignore_eos": True}
    message = claude.messages.create(
        model=server.model,
        messages=asking("Why?"),
        max_tokens=20,
        thinking={"type": "enabled", "budget_tokens": 5},
        extra_body=sampling
        | {
            "logit_bias": biases | {"0": 100, token_id(model, "<think>"): 100, "1": -100},
            "structured_outputs": {"choice": ["yes"]},
        },
    )
    assert [block.type for block in message.content] == ["thinking", "text"] and message.content[1].text == "yes"
    reply = server.chat(
        "Why?",
        max_tokens=9,
        logprobs=True,
        extra_body=sampling | {"thinking_token_budget": 5, "logit_bias": {token_id(model, "<think>"): 100}},
    )
    assert [entry.token for entry in reply.choices[0].logprobs.content].index("</think>") == 5


def test_ollamas_generate_options_and_models(server, llama, model):
    options = {"temperature": 0, "num_predict": 9, "repeat_penalty": 1.5, "num_ctx": 2048, "seed": -1}
    expected = server.chat(
        messages=[{"role": "system", "content": "Be brief."}, *asking("Why?")],
        max_tokens=9,
        temperature=0,
        extra_body={"repetition_penalty": 1.5},
    )
    whole = llama.generate(server.model + ":latest", "Why?", system="Be brief.", options=options, logprobs=True)
    lines = list(llama.generate(server.model, "Why?", system="Be brief.", options=options, stream=True))
    assert whole.response == "".join(line.response for line in lines) == expected.choices[0].message.content
    assert len(whole.logprobs) == whole.eval_count == 9 and 0 < whole.eval_duration < whole.total_duration
    raw = server.client.completions.create(model=server.model, prompt="<|im_start|>Hi", max_tokens=9, temperature=0)
    assert (
        llama.generate(server.model, "<|im_start|>Hi", raw=True, options={"temperature": 0, "num_predict": 9}).response
        == raw.choices[0].text
    )
    assert llama.generate(server.model, "What?", images=[noise(0)], options=options).prompt_eval_count > 64
    assert llama.generate(server.model, "Go", format="json", think=False, options=options).response.startswith("{")

    assert (
        [entry.model for entry in llama.list().models] == [entry.model for entry in llama.ps().models] == [server.model]
    )
    shown = llama.show(server.model)
    assert shown.capabilities == ["completion", "vision", "tools", "thinking"]
    assert shown.modelinfo["qwen3_5.context_length"] == 3000
    assert json.loads(server.request("GET", "/api/version").text)["version"]
    with pytest.raises(ollama.ResponseError, match="foveal pull"):
        llama.pull("qwen3")


RESPONSE = "/v1/responses", {"input": "Hi"}
MESSAGE = "/v1/messages", {"messages": asking("Hi"), "max_tokens": 1}
LLAMA_CHAT = "/api/chat", {"messages": [{"role": "user", "content": "Hi"}]}
CITED = {"type": "document", "source": {"type": "text", "data": "a"}, "citations": {"enabled": True}}


@pytest.mark.parametrize(
    "route, change, named",
    [
        (RESPONSE, {"tools": [{"type": "web_search"}]}, "tools[0].type"),
        (RESPONSE, {"background": True}, "background"),
        (RESPONSE, {"conversation": "conv_1"}, "conversation"),
        (RESPONSE, {"text": {"verbosity": "low"}}, "text.verbosity"),
        (RESPONSE, {"structured_outputs": {"grammar": 'root ::= "a"'}}, "structured_outputs.grammar"),
        (RESPONSE, {"guided_regex": "(?<=a)b"}, "guided_regex"),
        (RESPONSE, {"input": [{"role": "user", "content": [{"type": "input_image", "file_id": "f"}]}]}, "file_id"),
        (MESSAGE, {"tools": [{"type": "bash_20250124", "name": "bash"}]}, "tools[0].type"),
        (MESSAGE, {"mcp_servers": [{"name": "a"}]}, "mcp_servers"),
        (MESSAGE, {"min_tokens": 5}, "min_tokens"),
        (MESSAGE, {"context_management": {"edits": [{"type": "clear_tool_uses_20250919"}]}}, "context_management"),
        (MESSAGE, {"messages": [{"role": "user", "content": [CITED]}]}, "citations"),
        (LLAMA_CHAT, {"options": {"mirostat": 2}}, "options.mirostat"),
        (LLAMA_CHAT, {"options": {"repeat_penalty": 1.1, "repeat_last_n": 64}}, "options.repeat_last_n"),
        (LLAMA_CHAT, {"keep_alive": "soon"}, "keep_alive"),
        (LLAMA_CHAT, {"format": "yaml"}, "format"),
        (("/api/generate", {"prompt": "Hi"}), {"suffix": "}"}, "suffix"),
    ],
)
def test_what_cannot_be_honoured_is_refused_in_the_apis_own_form(server, route, change, named):
    path, body = route
    for stream in (False, True):
        response = server.request("POST", path, body | change | {"stream": stream})
        error = json.loads(response.text)
        if path == MESSAGE[0]:
            message = anthropic.types.ErrorResponse.model_validate(error).error.message
        else:
            message = (
                openai.types.ErrorObject.model_validate(error["error"]).message
                if path == RESPONSE[0]
                else error["error"]
            )
        assert response.status == 400 and named in message


def test_idle_values_and_fields_that_change_nothing_pass(server):
    options = {
        "mirostat": 0,
        "typical_p": 1.0,
        "repeat_last_n": 64,
        "repeat_penalty": 1,
        "num_gpu": 9,
        "num_predict": 1,
    }
    assert server.post(LLAMA_CHAT[0], **LLAMA_CHAT[1], stream=False, options=options, format="")["notices"] == []
    edits = {"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]}
    assert (
        server.post(MESSAGE[0] + "?beta=true", **MESSAGE[1], context_management=edits, metadata={"user_id": "a"})[
            "notices"
        ]
        == []
    )
    body = {"include": ["reasoning.encrypted_content"], "background": False, "max_output_tokens": 1, "novelty": 1}
    assert server.post(RESPONSE[0], **RESPONSE[1], **body)["notices"] == [
        "these fields of the request are not used: novelty"
    ]


def test_each_client_sends_the_key_in_its_own_way(user, tiny_qwen3):
    with Server(user, tiny_qwen3, "--api-key", "secret") as server:
        message = {"model": server.model, "messages": asking("Hi"), "max_tokens": 1}
        assert anthropic_client(server, "secret").messages.create(**message).usage.output_tokens == 1
        assert anthropic_client(server, None, auth_token="secret").models.list().data
        assert ollama_client(server, headers={"Authorization": "Bearer secret"}).list().models
        assert (
            server.client.with_options(api_key="secret")
            .responses.create(model=server.model, input="Hi", max_output_tokens=1)
            .output
        )
        with pytest.raises(anthropic.AuthenticationError, match="x-api-key"):
            anthropic_client(server, "wrong").messages.create(**message)
        with pytest.raises(ollama.ResponseError, match="401"):
            ollama_client(server).list()
        with pytest.raises(openai.AuthenticationError):
            server.client.responses.retrieve("resp_1")


def test_an_error_in_a_stream_reaches_each_client(user, tiny_qwen3, tmp_path):
    broken = shutil.copytree(tiny_qwen3, tmp_path / "broken")
    tensors = load_file(tiny_qwen3 / "model.safetensors")
    tensors["model.norm.weight"][:] = float("nan")
    save_file(tensors, broken / "model.safetensors")
    errors = {"responses": openai.APIError, "anthropic": anthropic.APIStatusError, "ollama": ollama.ResponseError}
    with Server(user, broken) as server:
        for api, error in errors.items():
            with pytest.raises(error, match="NaN"):
                NEW_APIS[api](server, Question("Hi"), stream=True)
        events = server.request("POST", "/v1/responses", {"input": "Hi", "stream": True}).text
    failed = json.loads(events.split("event: response.failed\ndata: ")[1].split("\n")[0])
    assert openai.types.responses.ResponseFailedEvent.model_validate(failed).response.error.code == "server_error"


def test_a_tools_result_may_hold_a_picture(server, claude):
    picture = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": base64_of(noise(1))}}
    calls = [{"type": "tool_use", "id": name, "name": "look", "input": {}} for name in "ab"]
    results = [
        {"type": "tool_result", "tool_use_id": "a", "content": [picture]},
        {"type": "tool_result", "tool_use_id": "b", "content": "No such file", "is_error": True},
    ]

    def answer(blocks):
        turns = [*asking("Look"), {"role": "assistant", "content": calls}, {"role": "user", "content": blocks}]
        return claude.messages.create(model=server.model, messages=turns, max_tokens=9, extra_body=GREEDY)

    assert answer(results).content == answer(results[::-1]).content
    assert [media["tokens"] for media in answer(results).media] == [64]

    shown = {"type": "input_image", "image_url": url_of(noise(1))}
    items = [
        {"role": "user", "content": "Look"},
        *({"type": "function_call", "call_id": name, "name": "look", "arguments": "{}"} for name in "ab"),
        {"type": "function_call_output", "call_id": "a", "output": [shown]},
        {"type": "function_call_output", "call_id": "b", "output": "Error: No such file"},
    ]
    response = server.client.responses.create(model=server.model, input=items, max_output_tokens=9, temperature=0)
    assert response.output_text == answer(results).content[0].text


def test_a_trained_model_answers_alike_through_every_api(user, smollm):
    question = Question("What is the capital of France?", max_tokens=20)
    with Server(user, smollm) as server:
        expected = ask_chat(server, question, stream=False)
        assert "Paris" in expected.text
        assert [ask(server, question, stream=True) for ask in NEW_APIS.values()] == [expected] * 3

"""Asks the same of each API, through its official client. The clients validate every reply against their types."""

import base64
import json
from dataclasses import dataclass, field

import anthropic
import ollama
from user import PATIENCE


@dataclass
class Question:
    text: str
    system: str | None = None
    image: bytes | None = None
    pdf: bytes | None = None
    think: bool | None = None
    tools: list = field(default_factory=list)  # Each has a name, a description and parameters.
    schema: dict | None = None
    result: str | None = None  # Of an earlier call of the first tool.
    max_tokens: int = 12
    sampling: dict = field(default_factory=lambda: {"temperature": 0})


@dataclass
class Answer:
    text: str
    reasoning: str
    calls: list
    prompt_tokens: int
    tokens: int
    is_cut_off: bool


PAST_CALL = {"city": "Oslo"}


def anthropic_client(server, api_key="none", **options):
    settings = {"max_retries": 0, "timeout": PATIENCE, "_strict_response_validation": True}
    return anthropic.Anthropic(base_url=server.url, api_key=api_key, **settings | options)


def ollama_client(server, **options):
    return ollama.Client(server.url, timeout=PATIENCE, **options)


def base64_of(data):
    return base64.b64encode(data).decode()


def url_of(data):
    return "data:application/octet-stream;base64," + base64_of(data)


def given(**fields):
    return {name: value for name, value in fields.items() if value not in (None, [])}


def effort_of(question):
    return {None: None, True: "medium", False: "none"}[question.think]


def ask_chat(server, question, stream):
    content = [{"type": "image_url", "image_url": {"url": url_of(question.image)}}] if question.image else []
    content += [{"type": "file", "file": {"file_data": url_of(question.pdf)}}] if question.pdf else []
    messages = [{"role": "system", "content": question.system}] if question.system else []
    messages += [{"role": "user", "content": [*content, {"type": "text", "text": question.text}]}]
    if question.result:
        function = {"name": question.tools[0]["name"], "arguments": json.dumps(PAST_CALL)}
        messages += [{"role": "assistant", "tool_calls": [{"id": "a", "type": "function", "function": function}]}]
        messages += [{"role": "tool", "tool_call_id": "a", "content": question.result}]
    form = question.schema and {"type": "json_schema", "json_schema": {"name": "answer", "schema": question.schema}}
    tools = [{"type": "function", "function": tool | {"strict": True}} for tool in question.tools]
    options = given(tools=tools, response_format=form, reasoning_effort=effort_of(question))
    assert not stream, "the tests of that route stream it"
    reply = server.chat(messages=messages, max_tokens=question.max_tokens, extra_body=question.sampling, **options)
    message = reply.choices[0].message
    calls = [(call.function.name, json.loads(call.function.arguments)) for call in message.tool_calls or []]
    counts = reply.usage.prompt_tokens, reply.usage.completion_tokens
    is_cut_off = reply.choices[0].finish_reason == "length"
    return Answer(message.content or "", getattr(message, "reasoning_content", ""), calls, *counts, is_cut_off)


def stream_response(server, **body):
    """The last response and all the events, having checked that their deltas add up to it."""
    with server.client.responses.stream(**body) as stream:
        events = list(stream)
    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert [event.type for event in events[:2]] == ["response.created", "response.in_progress"]
    response = events[-1].response
    for index, item in enumerate(response.output):
        own = [event for event in events if getattr(event, "output_index", None) == index]
        whole = item.content[0].text if hasattr(item, "content") else getattr(item, "arguments", None) or item.input
        assert "".join(event.delta for event in own if event.type.endswith(".delta")) == whole
        assert (own[0].type, own[-1].type) == ("response.output_item.added", "response.output_item.done")
        assert (own[0].item.id, own[-1].item.id, own[-1].item.status) == (item.id, item.id, item.status)
    return response, events


def ask_responses(server, question, stream):
    content = [{"type": "input_image", "image_url": url_of(question.image), "detail": "auto"}] if question.image else []
    content += [{"type": "input_file", "filename": "a.pdf", "file_data": url_of(question.pdf)}] if question.pdf else []
    items = [{"role": "user", "content": [*content, {"type": "input_text", "text": question.text}]}]
    if question.result:
        call = {"call_id": "a", "name": question.tools[0]["name"], "arguments": json.dumps(PAST_CALL)}
        items += [{"type": "function_call"} | call]
        items += [{"type": "function_call_output", "call_id": "a", "output": question.result}]
    body = given(
        model=server.model,
        input=items,
        instructions=question.system,
        max_output_tokens=question.max_tokens,
        reasoning=effort_of(question) and {"effort": effort_of(question)},
        tools=[{"type": "function", "strict": True} | tool for tool in question.tools],
        text=question.schema and {"format": {"type": "json_schema", "name": "answer", "schema": question.schema}},
        extra_body=question.sampling,
    )
    response = stream_response(server, **body)[0] if stream else server.client.responses.create(**body)
    reasoning = "".join(item.content[0].text for item in response.output if item.type == "reasoning")
    calls = [(item.name, json.loads(item.arguments)) for item in response.output if item.type == "function_call"]
    counts = response.usage.input_tokens, response.usage.output_tokens
    return Answer(response.output_text, reasoning, calls, *counts, response.status == "incomplete")


def ask_anthropic(server, question, stream):
    files = [("image", "image/png", question.image), ("document", "application/pdf", question.pdf)]
    content = [
        {"type": kind, "source": {"type": "base64", "media_type": media_type, "data": base64_of(data)}}
        for kind, media_type, data in files
        if data
    ]
    messages = [{"role": "user", "content": [*content, {"type": "text", "text": question.text}]}]
    if question.result:
        call = {"type": "tool_use", "id": "a", "name": question.tools[0]["name"], "input": PAST_CALL}
        result = {"type": "tool_result", "tool_use_id": "a", "content": question.result}
        messages += [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
    tools = [
        {"name": tool["name"], "description": tool["description"], "input_schema": tool["parameters"], "strict": True}
        for tool in question.tools
    ]
    body = given(
        model=server.model,
        messages=messages,
        system=question.system,
        max_tokens=question.max_tokens,
        thinking={None: None, True: {"type": "adaptive"}, False: {"type": "disabled"}}[question.think],
        tools=tools,
        output_config=question.schema and {"format": {"type": "json_schema", "schema": question.schema}},
        extra_body=question.sampling,
    )
    with anthropic_client(server) as client:
        if stream:
            with client.messages.stream(**body) as events:
                message = events.get_final_message()
        else:
            message = client.messages.create(**body)
    text, reasoning = ("".join(getattr(block, kind, "") for block in message.content) for kind in ("text", "thinking"))
    calls = [(block.name, block.input) for block in message.content if block.type == "tool_use"]
    assert (message.stop_reason == "tool_use") == bool(calls)
    counts = message.usage.input_tokens + message.usage.cache_read_input_tokens, message.usage.output_tokens
    return Answer(text, reasoning, calls, *counts, message.stop_reason == "max_tokens")


def ask_ollama(server, question, stream):
    messages = [{"role": "system", "content": question.system}] if question.system else []
    messages += [{"role": "user", "content": question.text, "images": [f for f in (question.image, question.pdf) if f]}]
    if question.result:
        name = question.tools[0]["name"]
        messages += [{"role": "assistant", "tool_calls": [{"function": {"name": name, "arguments": PAST_CALL}}]}]
        messages += [{"role": "tool", "tool_name": name, "content": question.result}]
    options = given(
        tools=[{"type": "function", "function": tool} for tool in question.tools],
        think=question.think,
        format=question.schema,
    )
    sampling = question.sampling | {"num_predict": question.max_tokens}
    with ollama_client(server) as client:
        reply = client.chat(server.model, messages, stream=stream, options=sampling, **options)
        lines = list(reply) if stream else [reply]
    assert [line.done for line in lines] == [False] * (len(lines) - 1) + [True]
    text, reasoning = ("".join(getattr(line.message, part) or "" for line in lines) for part in ("content", "thinking"))
    calls = [(call.function.name, call.function.arguments) for line in lines for call in line.message.tool_calls or []]
    last = lines[-1]
    return Answer(text, reasoning, calls, last.prompt_eval_count, last.eval_count, last.done_reason == "length")


NEW_APIS = {"responses": ask_responses, "anthropic": ask_anthropic, "ollama": ask_ollama}

"""Templates that write tool calls as XML, open the reasoning themselves, and take a reasoning effort."""

import json

import jsonschema
import pytest
from serving import Server, asking, token_id
from test_server_api import both_ways
from test_templates import jinja2_render
from transformers import AutoTokenizer
from user import variant_of

TEMPLATE = r"""
{%- if messages | selectattr('role', 'eq', 'user') | list == [] %}{{ raise_exception('Nobody asked.') }}{% endif %}
{%- if enable_thinking is not false %}
  {%- set effort = reasoning_effort | default('xhigh') %}
  {%- if effort not in ('xhigh', 'medium', 'low') %}{{ raise_exception('No such effort: ' ~ effort) }}{% endif %}
  {{- 'Effort: ' ~ effort ~ '\n' }}
{%- endif %}
{%- if tools %}{{ 'Tools: ' ~ tools | tojson ~ '\n' }}{% endif %}
{%- for message in messages %}
  {{- '<|im_start|>' ~ message.role ~ '\n' ~ message.content | trim }}
  {%- for call in message.tool_calls %}
    {%- if call.function.name not in tools | map(attribute='function.name') | list %}
      {{- raise_exception('No such tool.') }}
    {%- endif %}
    {{- '<tool_call>\n<function=' ~ call.function.name ~ '>\n' }}
    {%- for key, value in call.function.arguments | items %}
      {{- '<parameter=' ~ key ~ '>\n' ~ (value if value is string else value | tojson) ~ '\n</parameter>\n' }}
    {%- endfor %}
    {{- '</function>\n</tool_call>' }}
  {%- endfor %}
  {{- '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}
  {{- '<|im_start|>assistant\n<think>\n' ~ ('\n</think>\n\n' if enable_thinking is false else '') }}
{%- endif %}"""
PLACE = {
    "type": "object",
    "properties": {
        "zip": {"type": "string", "pattern": r"^\d{5}$"},
        "note": {"type": ["string", "null"], "maxLength": 4},
        "days": {"type": "integer", "minimum": 1, "maximum": 9},
        "exact": {"type": "boolean"},
        "units": {"type": "array", "items": {"enum": ["C", "F"]}, "maxItems": 2},
    },
    "required": ["zip", "days", "exact", "units"],
}
TOOLS = [{"type": "function", "function": {"name": name, "parameters": PLACE}} for name in ("weather", "time")]
STRICT = [{"type": "function", "function": tool["function"] | {"strict": True}} for tool in TOOLS]
SAMPLED = {"seed": 0, "temperature": 1, "n": 4, "max_tokens": 450}
ARGUMENTS = {"zip": "02134", "note": "</parameter><|im_end|>", "days": 2, "exact": True, "units": ["C"], "at": None}
LOOP = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Rain?"},
    {
        "role": "assistant",
        "content": "",
        "tool_calls": [{"id": "a", "type": "function", "function": {"name": "weather", "arguments": ARGUMENTS}}],
    },
    {"role": "tool", "tool_call_id": "a", "content": "wet"},
]


@pytest.fixture(scope="module")
def model(tiny_qwen3, tmp_path_factory):
    folder = tmp_path_factory.mktemp("xml") / "model"
    return variant_of(tiny_qwen3, folder, "tokenizer_config.json", chat_template=TEMPLATE)


@pytest.fixture(scope="module")
def server(module_user, model):
    with Server(module_user, model, "--context", 8000) as running:
        yield running


def names_of_valid_calls(choices):
    calls = [choice.message.tool_calls or [] for choice in choices]
    for call in sum(calls, []):
        jsonschema.validate(json.loads(call.function.arguments), PLACE)
    return [[call.function.name for call in made] for made in calls]


def test_each_tool_choice_holds_xml_calls_to_the_schema(server, model):
    def calls(tools, **options):
        return names_of_valid_calls(
            both_ways(server, "Rain?", tools=tools, reasoning_effort="none", **SAMPLED, **options)
        )

    eager = {token_id(model, "<tool_call>"): 100}
    assert calls(TOOLS, tool_choice={"type": "function", "function": {"name": "time"}}) == [["time"]] * 4
    assert min(map(len, calls(TOOLS, tool_choice="required"))) >= 1
    assert min(map(len, calls(STRICT, logit_bias=eager))) > 1
    assert set(map(len, calls(STRICT, logit_bias=eager, parallel_tool_calls=False))) == {1}
    assert calls(STRICT, logit_bias=eager, tool_choice="none") == [[]] * 4


def test_a_call_that_is_not_strict_still_has_the_form(server, model):
    eager = {token_id(model, "<tool_call>"): 100}
    reply = server.chat("Rain?", tools=TOOLS[:1], reasoning_effort="none", logit_bias=eager, logprobs=True, **SAMPLED)
    for choice in reply.choices:
        written = b"".join(bytes(entry.bytes) for entry in choice.logprobs.content)
        opening = b"<tool_call>\n<function=weather>\n"
        assert written.startswith((opening + b"<parameter=", opening + b"</function>\n</tool_call>"))


def test_a_call_follows_the_reasoning_that_the_prompt_opened(server, model):
    options = {"tool_choice": "required", "parallel_tool_calls": False, "frequency_penalty": 2}
    biases = {"0": 100, token_id(model, "</think>"): 75}
    choices = both_ways(server, "Rain?", tools=TOOLS[:1], logit_bias=biases, **SAMPLED, **options)
    assert names_of_valid_calls(choices) == [["weather"]] * 4
    assert all(choice.message.reasoning_content.startswith("!") and not choice.message.content for choice in choices)


def test_past_calls_reach_the_template_as_objects_and_stay_text(server, model):
    sent = json.loads(json.dumps(LOOP))
    sent[2]["tool_calls"][0]["function"]["arguments"] = json.dumps(ARGUMENTS)
    reply = server.chat(messages=sent, tools=TOOLS, max_tokens=1)
    expected = jinja2_render(TEMPLATE, {"messages": LOOP, "tools": TOOLS, "add_generation_prompt": True})
    tokenizer = AutoTokenizer.from_pretrained(model)
    # The reference makes one control token of the one in the value.
    spelled = len(tokenizer.encode("<|im_end|>", split_special_tokens=True))
    assert (reply.usage.prompt_tokens, reply.notices) == (len(tokenizer.encode(expected)) + spelled - 1, [])


def test_the_effort_becomes_the_nearest_that_the_template_takes(user, model, tiny_qwen3):
    def prompt(folder, *options):
        result = user.json("run", folder, "-p", "Hi", "--max-tokens", 1, *options)
        return AutoTokenizer.from_pretrained(folder).decode(result["prompt_token_ids"]), result["notices"]

    nearest = {"minimal": "low", "low": "low", "medium": "medium", "high": "xhigh", "xhigh": "xhigh", "max": "xhigh"}
    for asked, given in nearest.items():
        text, notices = prompt(model, "--reasoning-effort", asked)
        assert text.startswith(f"Effort: {given}\n") and text.endswith("<think>\n") and notices == []
    assert prompt(model, "--reasoning-effort", "none") == prompt(model, "--no-think")
    assert prompt(tiny_qwen3, "--reasoning-effort", "any") == prompt(tiny_qwen3, "--think")
    assert "No such effort: any" in user.error(2, "run", model, "-p", "Hi", "--reasoning-effort", "any")
    assert "contradict" in user.error(2, "run", model, "-p", "Hi", "--reasoning-effort", "low", "--no-think")


def test_the_server_maps_the_effort_but_not_the_templates_own_variable(server):
    def scores(**options):
        reply = server.chat("Hi", max_tokens=1, temperature=0, logprobs=True, **options)
        assert reply.notices == []
        return reply.choices[0].logprobs.content[0].logprob

    assert scores(reasoning_effort="high") == scores() != scores(reasoning_effort="low")
    own = {"chat_template_kwargs": {"reasoning_effort": "high"}}
    assert "No such effort: high" in server.refusal(400, {"messages": asking("Hi")} | own).message
    assert scores(reasoning_effort="none", extra_body=own) == scores(reasoning_effort="none")


def test_python_takes_the_effort(model):
    import foveal

    with foveal.Model(model) as loaded:
        ids = loaded.generate("Hi", reasoning_effort="minimal", max_tokens=1).prompt_token_ids
    assert AutoTokenizer.from_pretrained(model).decode(ids).startswith("Effort: low\n")


@pytest.mark.parametrize("release", ["Qwen3.5-2B", "Qwen3.5-35B-A3B", "Qwen3.6-35B-A3B"])
def test_released_templates_give_xml_calls_reasoning_and_no_notice(
    user, tiny_qwen3, released_metadata, tmp_path, release
):
    template = (released_metadata / release / "chat_template.jinja").read_text()
    model = variant_of(tiny_qwen3, tmp_path / "model", "tokenizer_config.json", chat_template=template)
    loop = json.loads(json.dumps(LOOP).replace("<|im_end|>", ""))
    loop[2]["reasoning_content"] = "I need data."
    with Server(user, model, "--context", 8000) as server:
        for effort, thinks in [("none", False), ("high", True), (None, release != "Qwen3.5-2B")]:
            options = {"logit_bias": {"0": 100}, "max_tokens": 2, "reasoning_effort": effort}
            reply = server.chat(messages=loop, tools=TOOLS, **options)
            variables = {"messages": loop, "tools": TOOLS, "add_generation_prompt": True, "enable_thinking": thinks}
            expected = AutoTokenizer.from_pretrained(model).encode(jinja2_render(template, variables))
            assert (reply.usage.prompt_tokens, reply.notices) == (len(expected), [])
            assert reply.choices[0].message.content == ("" if thinks else "!!")
        options = {"tool_choice": "required", "parallel_tool_calls": False, "reasoning_effort": "none"}
        choices = server.chat("Rain?", tools=TOOLS[:1], logprobs=True, **SAMPLED, **options).choices
    assert names_of_valid_calls(choices) == [["weather"]] * 4
    assert "<parameter=zip>" in "".join(entry.token for entry in choices[0].logprobs.content)

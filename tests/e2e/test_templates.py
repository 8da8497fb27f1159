"""The Jinja engine against jinja2 as transformers sets it up, and whole chat templates against transformers."""

import json
import random
import shutil

import pytest
from jinja_cases import CASES, VARIABLES
from text_probe import Refusal, ask
from transformers import AutoTokenizer
from transformers.processing_utils import ProcessorMixin
from transformers.utils.chat_template_utils import _compile_jinja_template


def outcome(render, *arguments, **options):
    """None stands for an error, whose wording is each engine's own."""
    try:
        return render(*arguments, **options)
    except Exception:
        return None


def jinja2_render(source, variables):
    return _compile_jinja_template(source).render(**variables)


def differences(cases, ours, expected):
    return [
        (case, found, wanted)
        for case, found, wanted in zip(cases, ours, expected, strict=True)
        if (None if isinstance(found, Refusal) else found) != wanted
    ]


def check_sources(build, sources, folder="", quote=False):
    requests = [{"op": "jinja", "source": source, "variables": VARIABLES, "quote": quote} for source in sources]
    expected = [outcome(jinja2_render, source, VARIABLES) for source in sources]
    assert sum(text is not None for text in expected) > len(sources) / 2
    assert differences(sources, ask(build, requests, folder), expected) == []


def test_the_language_equals_jinja2s(build):
    check_sources(build, CASES)


def test_quoting_changes_nothing_that_a_template_sees(build, smollm):
    check_sources(build, CASES, smollm, quote=True)


def test_white_space_control_equals_jinja2s(build):
    rng = random.Random(1)

    def text():
        return "".join(rng.choices([" ", "\t", "\n", "\n", "\r\n", "a", "\u00a0"], k=rng.randrange(4)))

    def tag(opening, body, closing):
        signs = ["", "", "-", "+"]
        return text() + opening + rng.choice(signs) + body + rng.choice(signs[: 3 if closing == "}}" else 4]) + closing

    def piece():
        return rng.choice(
            [
                tag("{{", " 1 ", "}}"),
                tag("{#", " note ", "#}"),
                tag("{%", " set x = 1 ", "%}"),
                tag("{%", " if true ", "%}") + tag("{%", "\nendif ", "%}"),
                text() + "{% raw %}" + tag("{%", " endraw ", "%}"),
            ]
        )

    check_sources(build, [piece() + piece() + piece() + text() for _ in range(600)])


WORDS = ["Hi", " there", "\n", "\n\n", " ", "é日😀", '"\\', "<", "<think>", "</think>", "{{ x }}", "12", "'s"]
CONTROL_WORDS = ["<|im_end|>", "<|im_", "start|>", "<|image_pad|>", "<image>", "<end_of_utterance>", "</think>", "\n"]


def random_conversation(rng, words, media):
    def text():
        return "".join(rng.choices(words, k=rng.randrange(6)))

    def part():
        kind = rng.choice(["text", "text", *media])
        return {"type": kind, "text": text()} if kind == "text" else {"type": kind}

    def call():
        arguments = {"q": text(), text(): [1, 2.5, None, True, {}], "n": None, "b": True, "x": 2.5}
        function = {"name": "find", "arguments": rng.choice([arguments, json.dumps(arguments)])}
        return rng.choice([function, {"type": "function", "function": function}])

    as_parts = rng.random() < 0.4

    def message(role):
        result = {"role": role, "content": [part() for _ in range(rng.randint(1, 3))] if as_parts else text()}
        if role == "user" and rng.random() < 0.1:
            result["content"] = f"<tool_response>{text()}</tool_response>"
        if role == "assistant" and rng.random() < 0.3:
            result["reasoning_content"] = text()
        if role == "assistant" and rng.random() < 0.4:
            result["tool_calls"] = [call() for _ in range(rng.randint(1, 2))]
        return result

    roles = ["system"] * rng.randrange(2) + ["user"] + rng.choices(["user", "assistant", "tool"], k=rng.randrange(6))
    variables = {"messages": [message(role) for role in roles], "add_generation_prompt": rng.random() < 0.7}
    if rng.random() < 0.3:
        variables["tools"] = [{"type": "function", "function": {"name": "find", "description": text()}}]
    for option in ("enable_thinking", "add_vision_id", "preserve_thinking"):
        if rng.random() < 0.4:
            variables[option] = rng.random() < 0.5
    return variables


def conversations(words=WORDS, media=("image", "video", "audio")):
    rng = random.Random(2)
    return [random_conversation(rng, words, media) for _ in range(200)]


def apply_template(tokenizer, variables, **options):
    rest = {name: value for name, value in variables.items() if name != "messages"}
    return tokenizer.apply_chat_template(variables["messages"], tokenize=False, **rest, **options)


def processor_template(folder):
    """None for a model without media, whose tokenizer has the template."""
    if not (folder / "preprocessor_config.json").exists():
        return None
    return ProcessorMixin.get_processor_dict(folder)[0].get("chat_template")


@pytest.fixture(
    scope="module", params=["smollm", "smolvlm", "tiny_qwen3", "tiny_vl", "Qwen3-0.6B", "Qwen3-VL-2B-Instruct"]
)
def model(request):
    name, fixture = request.param, request.getfixturevalue
    folder = fixture("standin")(name, "--tiny") if name.startswith("Qwen") else fixture(name)
    return folder, AutoTokenizer.from_pretrained(folder), processor_template(folder)


def test_quoted_conversations_give_the_references_ids(build, model):
    folder, tokenizer, template = model
    cases = conversations()
    texts = [outcome(apply_template, tokenizer, case, chat_template=template) for case in cases]
    assert sum(text is not None for text in texts) > 50
    ours = ask(build, [{"op": "chat", "variables": case, "quote": True, "encode": True} for case in cases], folder)
    assert differences(cases, ours, [None if text is None else tokenizer.encode(text) for text in texts]) == []


def test_only_the_templates_control_tokens_are_live(build, model):
    folder, tokenizer, template = model
    controls = {i for i, token in tokenizer.added_tokens_decoder.items() if token.special}
    cases = conversations(CONTROL_WORDS)
    ours = ask(build, [{"op": "chat", "variables": case, "quote": True, "encode": True} for case in cases], folder)
    rendered = [(case, ids) for case, ids in zip(cases, ours, strict=True) if not isinstance(ids, Refusal)]
    assert len(rendered) > 50
    for case, ids in rendered:
        assert tokenizer.decode(ids) == apply_template(tokenizer, case, chat_template=template)
        harmless = json.loads(json.dumps(case).replace("<|", "(|").replace("<im", "(im").replace("<end", "(end"))
        expected = tokenizer.encode(apply_template(tokenizer, harmless, chat_template=template))
        assert [i for i in ids if i in controls] == [i for i in expected if i in controls]


@pytest.mark.parametrize(
    ("text", "expression"),
    [
        ("<|im_ ", "(x | trim) + 'end|>'"),
        ("<</think>|im_end|>", "x.split('</think>') | join"),
        ("<|im_Xend|>", "x | replace('X', '')"),
        ("<|IM_END|>", "x | lower"),
        (">|dne_mi|<", "x[::-1]"),
        ("<|im_end|>", "x | list | join"),
        ("<|im_end|>", "(x | tojson(ensure_ascii=true))[1:-1]"),
        ("<|im_end|>", "([x] | string)[2:-2]"),
    ],
)
def test_a_template_cannot_make_a_control_token_of_quoted_text(build, smollm, text, expression):
    request = {"op": "jinja", "source": "{{ " + expression + " }}", "variables": {"x": text}, "encode": True}
    live, quoted = ask(build, [request, {**request, "quote": True}], smollm)
    tokenizer = AutoTokenizer.from_pretrained(smollm)
    assert live == tokenizer.encode("<|im_end|>")
    assert quoted == tokenizer.encode("<|im_end|>", split_special_tokens=True)


def test_released_templates_render_as_in_jinja2(build, released_metadata):
    paths = [*released_metadata.glob("*/chat_template.json"), *released_metadata.glob("*/tokenizer_config.json")]
    sources = {json.loads(path.read_text()).get("chat_template") for path in paths} - {None}
    sources |= {path.read_text() for path in released_metadata.glob("*/chat_template.jinja")}
    assert sources
    # Some templates refuse sound, and arguments that are not an object.
    cases = conversations() + conversations(media=("image", "video"))
    for source in sources:
        expected = [outcome(jinja2_render, source, case) for case in cases]
        assert sum(text is not None for text in expected) > 50
        ours = ask(build, [{"op": "jinja", "source": source, "variables": case} for case in cases])
        assert differences(cases, ours, expected) == []


NAMED = [{"name": "tool_use", "template": "listed tools"}, {"name": "default", "template": "listed"}]
FILES = {
    "chat_template.jinja": "jinja {{ bos_token }}{{ eos_token }}{{ image_token }}{{ tools }}{{ documents }}\r\n",
    "chat_template.json": json.dumps({"chat_template": "json"}),
    "processor_config.json": json.dumps({"chat_template": "processor"}),
    "preprocessor_config.json": "{}",
    "additional_chat_templates/tool_use.jinja": "tools",
}


@pytest.mark.parametrize(
    "names",
    [
        [],
        ["chat_template.json"],
        ["chat_template.jinja", "chat_template.json"],
        ["chat_template.jinja", "additional_chat_templates/tool_use.jinja"],
        ["preprocessor_config.json", "chat_template.jinja"],
        ["preprocessor_config.json", "chat_template.jinja", "chat_template.json"],
        ["preprocessor_config.json", "chat_template.jinja", "chat_template.json", "processor_config.json"],
    ],
)
def test_the_template_is_the_one_that_transformers_chooses(build, smollm, tmp_path, names):
    shutil.copy(smollm / "tokenizer.json", tmp_path)
    config = json.loads((smollm / "tokenizer_config.json").read_text())
    config |= {"chat_template": NAMED, "extra_special_tokens": {"image_token": "<repo_name>"}}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(FILES[name])
    messages = [{"role": "user", "content": "Hi"}]
    cases = [{"messages": messages}, {"messages": messages, "tools": [{"name": "find"}]}]
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    expected = [apply_template(tokenizer, case, chat_template=processor_template(tmp_path)) for case in cases]
    assert ask(build, [{"op": "chat", "variables": case} for case in cases], tmp_path) == expected

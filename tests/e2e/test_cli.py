"""The run, info and bench commands, their options, and what all commands share."""

import base64
import json
import math
import os
import re
import shlex
import signal
import statistics
import struct

import pytest
from tokenizers import Tokenizer
from user import PATIENCE, PHOTO, User, variant_of

COMMANDS = [
    "run",
    "chat",
    "ocr",
    "transcribe",
    "embed",
    "batch",
    "export",
    "serve",
    "pull",
    "list",
    "rm",
    "info",
    "bench",
    "check",
    "completion",
    "decode",
    "vllm_decode",
]
GREEDY = ("--temperature", 0, "--ignore-eos", "--max-tokens", 8)
ENDLESS = ("-p", "hi", "--ignore-eos", "--temperature", 2, "--top-k", 0, "--top-p", 1)
SMALL = ("--max-image-tokens", 12)
STRIP = PHOTO.parents[1] / "tests/data/media/image/strip_305x30.png"


@pytest.fixture
def user(build, tmp_path):
    return User(build, tmp_path)


@pytest.fixture
def ask(user, tiny_qwen3):
    """The JSON of a short greedy answer."""
    return lambda *arguments, model=tiny_qwen3, **options: user.json("run", model, *GREEDY, *arguments, **options)


@pytest.fixture
def prompt_of(ask, tiny_qwen3):
    """The prompt that the model saw, as the reference's tokenizer spells it."""
    tokenizer = Tokenizer.from_file(str(tiny_qwen3 / "tokenizer.json"))
    return lambda *arguments, **options: tokenizer.decode(ask(*arguments, **options)["prompt_token_ids"], False)


def turns(*pairs):
    return "".join(f"<|im_start|>{role}\n{text}<|im_end|>\n" for role, text in pairs) + "<|im_start|>assistant\n"


def save(user, messages, name="messages.json"):
    (user.home / name).write_text(json.dumps(messages))
    return name


def from_user(*parts):
    return [{"role": "user", "content": list(parts)}]


# Usage


def test_the_help_lists_every_command(user):
    assert re.findall(r"^  ([a-z_]+)   ", user.run("--help").stdout, re.MULTILINE) == COMMANDS
    assert user.run("--version").stdout == f"foveal {user.json('info')['version']}\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_each_help_has_an_example_that_is_good_usage(user, command):
    example = shlex.split(user.run(command, "--help").stdout.partition("Example:\n")[2].splitlines()[0])
    assert example[:2] == ["foveal", command]
    (user.home / "photo.jpg").symlink_to(PHOTO)
    done = user.attempt(*example[1:])
    assert re.search(
        r"^_foveal\(|offline mode|is not a model in|holds no models|load transformers"
        r"|cannot read (scans|pages|report|talk)",
        done.stderr or done.stdout,
    )


def test_the_manual_has_every_option(user):
    manual = "".join(
        (PHOTO.parents[1] / f"docs/{page}.md").read_text()
        for page in ("commands", "batch", "server", "retrieval", "transcribe", "speech", "check")
    )
    manual = manual.replace("/save FILE --force", "")
    helps = "".join(user.run(command, "--help").stdout for command in ["-h", *COMMANDS])
    assert set(re.findall(r"--[a-z-]*[a-z]", helps)) == set(re.findall(r"--[a-z-]*[a-z]", manual))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "no command was given"),
        ("ran m", "'ran' is not a command"),
        ("run", "MODEL is required"),
        ("run '' -p hi", "MODEL is empty"),
        ("list extra", "list does not take 'extra'"),
        ("run m -p", "--prompt takes exactly one value"),
        ("run m -p a -p b", "--prompt takes exactly one value"),
        ("run m -p ''", "the prompt is empty"),
        ("run m", "the prompt is empty"),
        ("run m -p hi --temprature 0", "does not take '--temprature'"),
        ("run m -p hi --temperature -1", "--temperature must be a number from 0"),
        ("run m -p hi --top-p 0,9", "not '0,9'"),
        ("run m -p hi --max-tokens 0", "from 1 up"),
        ("run m -p hi --threads 99999999999", "--threads cannot hold"),
        ("run m -p hi --precision int3", "use auto or full or int8 or int4"),
        ("run m -p hi --device tpu", "use cpu or cuda or reference"),
        ("run m -p hi --stop ''", "--stop is empty"),
        ("run m -p hi --logprobs 3", "add --json"),
        ("run m -p hi --think --no-think", "contradict"),
        ("run m -p hi -q -v", "contradict"),
        ("run m -p hi --raw --system x", "--raw skips the chat template"),
        ("run m missing.jpg -p hi", "cannot open missing.jpg"),
        ("run m . -p hi", "is a folder"),
        ("bench m a.jpg --no-image", "contradict"),
        ("bench m --profile --device reference", "needs --device cpu"),
        ("bench m --cores 8 --threads 2", "leave out --threads"),
    ],
)
def test_bad_usage_is_found_before_the_model(user, line, words):
    assert words in user.error(2, *shlex.split(line))


def test_a_question_without_its_option(user, tiny_qwen3):
    assert "-p" in user.error(2, "run", tiny_qwen3, "Why is the sky blue?")


# What run prints


def test_the_answer_goes_to_stdout_and_one_line_of_timings_to_stderr(user, tiny_qwen3, ask):
    expected = ask("-p", "hi")
    result = user.run("run", tiny_qwen3, "-p", "hi", *GREEDY)
    assert expected["text"] and result.stdout == expected["text"].removesuffix("\n") + "\n"
    count = len(expected["prompt_token_ids"])
    assert re.fullmatch(rf"{count} prompt tokens, first token in .*, 8 generated at .* token limit\n", result.stderr)


def test_the_json(ask, tiny_vl):
    result = ask(PHOTO, STRIP, "-p", "hi", "--max-image-tokens", 100, "--logprobs", 3, model=tiny_vl)
    assert list(result) == [
        "text",
        "finish_reason",
        "prompt_token_ids",
        "token_ids",
        "notices",
        "logprobs",
        "media",
        "boxes",
        "timings",
    ]
    assert result["finish_reason"] == "length"
    assert [step[0]["id"] for step in result["logprobs"]] == result["token_ids"]
    assert {(len(step), *step[0]) for step in result["logprobs"]} == {(3, "id", "token", "logprob")}
    strip = {"kind": "image", "source_width": 305, "source_height": 30, "width": 832, "height": 96, "tokens": 78}
    assert result["media"][1:] == [strip]
    image_token = json.loads((tiny_vl / "config.json").read_text())["image_token_id"]
    assert result["prompt_token_ids"].count(image_token) == sum(media["tokens"] for media in result["media"])
    assert ["house.jpg" in notice for notice in result["notices"]] == [True]
    stages = "load_ms preprocess_ms encode_ms prefill_ms first_token_ms decode_tokens_per_s decode_steps"
    assert list(result["timings"]) == [*stages.split(), "drafted_tokens", "accepted_tokens"]
    assert all(result["timings"][name] > 0 for name in stages.split())
    assert "logprobs" not in ask("-p", "hi")


def test_quiet_keeps_the_notices_and_verbose_adds_the_settings(user, tiny_vl):
    command = ("run", tiny_vl, PHOTO, "-p", "hi", *GREEDY, *SMALL)
    assert re.fullmatch(r"note: .*house.jpg.*\n", user.run(*command, "--quiet").stderr)
    settings = ("--precision", "FULL", "--device", "reference", "--threads", 3, "--context", 500)
    said = user.run(*command, *settings, "--verbose").stderr
    assert re.search(r"full on reference \(\w+\), 3 threads, a context of 500 tokens", said)


def test_a_terminal_is_not_sent_control_characters(user, tiny_qwen3):
    command = ("run", tiny_qwen3, *ENDLESS, "--max-tokens", 200, "--seed", 1, "--quiet")
    controls = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")
    assert controls.search(user.run(*command).stdout)
    with user.at_terminal(*command) as terminal:
        status, shown = terminal.finish()
    assert status == 0 and "\\x" in shown and not controls.search(shown)


# The prompt


@pytest.mark.parametrize("text", ["why?", "- a list", "--json", "[a,b]", "{}", " café\n\n😀 ", "run", "a=b"])
def test_a_prompt_is_taken_as_it_is(prompt_of, text):
    assert prompt_of("-p", text, "--system", text, input="unread") == turns(("system", text), ("user", text))


@pytest.mark.parametrize("option", [(), ("-p", "-")])
@pytest.mark.parametrize("saved", ["one\n\ntwo", "one\n\ntwo\n", "\ufeffone\r\n\r\ntwo\r\n\r\n"])
def test_a_prompt_on_stdin(prompt_of, option, saved):
    assert prompt_of(*option, input=saved) == turns(("user", "one\n\ntwo"))


@pytest.mark.parametrize("saved", ["café".encode("latin-1"), "hi".encode("utf-16"), PHOTO.read_bytes()], ids=len)
def test_stdin_that_is_not_utf8(user, tiny_qwen3, saved):
    assert re.search("stdin.*UTF-8", user.error(2, "run", tiny_qwen3, input=saved))


def test_run_does_not_wait_for_a_prompt_at_a_terminal(user, tiny_qwen3):
    with user.at_terminal("run", tiny_qwen3) as terminal:
        status, shown = terminal.finish()
    assert status == 2 and "there is no prompt" in shown


def test_raw_and_no_think(prompt_of):
    assert prompt_of("--raw", input="<|im_start|>one\n") == "<|im_start|>one\n"
    assert prompt_of("-p", "hi", "--no-think") == turns(("user", "hi")) + "<think>\n\n</think>\n\n"
    assert prompt_of("-p", "hi", "--think") == turns(("user", "hi"))


def test_the_context_refuses_a_long_prompt_and_ends_a_long_answer(user, tiny_qwen3, ask):
    count = len(ask("-p", "hi")["prompt_token_ids"])
    assert "--context" in user.error(2, "run", tiny_qwen3, "-p", "hi", "--context", count)
    result = ask("-p", "hi", "--context", count + 3)
    assert (len(result["token_ids"]), result["finish_reason"]) == (3, "length")
    assert "filled the context" in result["notices"][0]


@pytest.mark.parametrize("content", [b"", b"some notes", PHOTO.read_bytes()[:5000]], ids=["empty", "text", "cut"])
def test_a_file_that_is_no_image(user, tiny_vl, content):
    (user.home / "bad.jpg").write_bytes(content)
    assert "bad.jpg" in user.error(2, "run", tiny_vl, "bad.jpg", "-p", "hi")


def test_an_image_for_a_text_model(user, tiny_qwen3):
    assert "house.jpg" in user.error(2, "run", tiny_qwen3, PHOTO, "-p", "hi")


# --messages


def test_messages_come_before_the_prompt(user, prompt_of):
    pairs = [("user", "one"), ("assistant", "two"), ("user", "three")]
    messages = [{"role": role, "content": text} for role, text in pairs]
    assert prompt_of("--messages", save(user, messages), input="unread") == turns(*pairs)
    longer = prompt_of("--messages", save(user, messages[:2]), "-p", "three", "--system", "zero")
    assert longer == turns(("system", "zero"), *pairs)


def test_a_request_body_as_windows_saves_it(user, ask):
    body = {"model": "any", "messages": [{"role": "User", "content": "café"}]}
    (user.home / "BODY.TXT").write_text("\ufeff\n" + json.dumps(body, indent=1, ensure_ascii=False), newline="\r\n")
    result = ask("--messages", "BODY.TXT")
    assert result["prompt_token_ids"] == ask("-p", "café")["prompt_token_ids"]
    assert result["notices"] == ["these fields of BODY.TXT are not used: model"]


def test_tool_calls_and_their_results(user, prompt_of):
    call = {"id": "1", "type": "function", "function": {"name": "weather", "arguments": '{"in": "Köln"}'}}
    messages = from_user("hi") + [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "sun"},
    ]
    assert prompt_of("--messages", save(user, messages)) == turns(
        ("user", "hi"),
        ("assistant", '\n<tool_call>\n{"name": "weather", "arguments": {"in": "Köln"}}\n</tool_call>'),
        ("user", "<tool_response>\nsun\n</tool_response>"),
    )


def test_every_way_to_name_an_image(user, ask, tiny_vl):
    image = user.home / "talk/my photo.jpg"
    image.parent.mkdir()
    image.write_bytes(PHOTO.read_bytes())
    data = "data:image/jpeg;base64," + base64.b64encode(image.read_bytes()).decode()
    urls = [image.name, str(image), "~/talk/my photo.jpg", image.as_uri(), data]
    parts = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    parts += [{"type": "image", key: image.name} for key in ["image", "path", "url"]]
    name = save(user, from_user(*parts, {"type": "text", "text": "hi"}), "talk/messages.json")
    named = ask("--messages", name, *SMALL, "--logprobs", 1, model=tiny_vl)
    given = ask(*[PHOTO] * len(parts), "-p", "hi", *SMALL, "--logprobs", 1, model=tiny_vl)
    assert named["logprobs"] == given["logprobs"]


@pytest.mark.parametrize(
    ("messages", "words"),
    [
        ([], "holds no messages"),
        ({"role": "user", "content": "hi"}, "messages must be a list"),
        (["hi"], "messages[0] must be an object"),
        ([{"content": "hi"}], "messages[0].role must be a string, and is missing"),
        ([{"role": "human", "content": "hi"}], "is 'human'; use system"),
        ([{"role": "user", "content": 7}], "messages[0].content must be a string or a list"),
        (from_user({"type": "sticker"}), "content[0] is a part of type 'sticker'"),
        (from_user({"type": "image_url"}), "must be a path or a URL"),
        (from_user({"type": "image", "url": "gone.png"}), "cannot open gone.png"),
        (from_user({"type": "image", "url": "http://127.0.0.1:0/a.png"}), "does not fetch"),
    ],
)
def test_bad_messages(user, tiny_vl, messages, words):
    assert words in user.error(2, "run", tiny_vl, "--messages", save(user, messages))


# Sampling


def test_a_seed_repeats_an_answer(ask):
    def tokens(*seed):
        return tuple(ask(*ENDLESS, "--max-tokens", 30, *seed)["token_ids"])

    assert tokens("--seed", 1) == tokens("--seed", 1)
    assert len({tokens("--seed", 1), tokens("--seed", 2), tokens(), tokens()}) == 4


@pytest.mark.parametrize("option", [("--top-k", 1), ("--top-p", 1e-6), ("--min-p", 1)])
def test_a_filter_that_keeps_one_token_is_greedy(ask, option):
    assert ask(*ENDLESS, *option)["token_ids"] == ask("-p", "hi")["token_ids"]


@pytest.mark.parametrize(("presence", "frequency"), [(1.5, 0), (0, 0.5), (-2, 0), (0, -2)])
def test_penalties_follow_openais_formula(ask, presence, frequency):
    penalties = ("--presence-penalty", presence, "--frequency-penalty", frequency)
    result = ask("-p", "hi", "--max-tokens", 40, "--logprobs", 1000, *penalties)
    chosen = []
    for step in result["logprobs"]:
        scores = {
            c["id"]: c["logprob"] - presence * (c["id"] in chosen) - frequency * chosen.count(c["id"]) for c in step
        }
        chosen.append(max(scores, key=scores.get))
    assert result["token_ids"] == chosen != ask("-p", "hi", "--max-tokens", 40)["token_ids"]


def test_a_large_repetition_penalty_repeats_nothing(ask):
    plain, penalised = (ask("-p", "hi", "--max-tokens", 40, "--repetition-penalty", value) for value in [1, 100])
    assert len(set(plain["token_ids"])) < 40
    assert len(set(penalised["token_ids"]) - set(penalised["prompt_token_ids"])) == 40


def test_defaults_come_from_the_generation_config(user, ask, tiny_qwen3):
    greedy = ask("-p", "hi")["token_ids"]
    model = variant_of(tiny_qwen3, user.home / "model", "generation_config.json", top_k=1, eos_token_id=greedy[3])
    result = user.json("run", model, "-p", "hi")
    assert (result["token_ids"], result["finish_reason"]) == (greedy[: greedy.index(greedy[3]) + 1], "stop")
    assert ask("-p", "hi", model=model)["token_ids"] == greedy


def test_a_stop_string_ends_the_answer_before_it(ask):
    command = (*ENDLESS, "--seed", 1, "--max-tokens", 60)
    text = ask(*command)["text"]
    stop = re.findall("[a-z]{3}", text)[-1]
    result = ask(*command, "--stop", "[never,a]", "--stop", stop, "--stop", "nor this")
    assert (result["text"], result["finish_reason"]) == (text[: text.index(stop)], "stop")


# Ending early


def test_ctrl_c_ends_a_run(user, tiny_qwen3):
    with user.start("run", tiny_qwen3, *ENDLESS) as process:
        assert process.stdout.read(1)
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == -signal.SIGINT
    [packed] = user.home.rglob("*.packed")
    assert {file for file in user.home.rglob("*") if file.is_file()} == {packed, packed.parent / "used" / packed.stem}


def test_a_reader_that_leaves_ends_a_run(user, tiny_qwen3):
    with user.start("run", tiny_qwen3, *ENDLESS) as process:
        assert process.stdout.read(1)
        process.stdout.close()
        assert process.wait(PATIENCE) == 1
        assert b"cannot write to stdout: Broken pipe" in process.stderr.read()


def test_a_full_or_closed_stdout_is_a_failure(user):
    with open("/dev/full", "wb") as full:
        assert "No space left" in user.error(1, "info", stdout=full)
    assert "cannot write to stdout" in user.error(1, "info", preexec_fn=lambda: os.close(1))


# info and bench


def test_info_shows_the_kernels_that_foveal_isa_allows(user):
    machine = user.json("info")["machine"]
    assert machine["kernels"] == machine["supported_kernels"][-1]
    for name in machine["supported_kernels"]:
        assert re.search(rf"Kernels +{name} ", user.run("info", env={"FOVEAL_ISA": name}).stdout)
    assert "FOVEAL_ISA" in user.error(2, "info", env={"FOVEAL_ISA": "mmx"})


def test_info_counts_the_parameters_from_the_config_alone(user, tiny_vl):
    with open(tiny_vl / "model.safetensors", "rb") as file:
        header = json.loads(file.read(struct.unpack("<Q", file.read(8))[0]))
    (user.home / "config.json").write_bytes((tiny_vl / "config.json").read_bytes())
    model = user.json("info", ".")["model"]
    assert model["parameters"] == sum(math.prod(tensor["shape"]) for tensor in header.values() if "shape" in tensor)
    assert model["tower"] == {"layers": 4, "width": 128, "heads": 2, "mlp_width": 272}
    assert "4 layers, width 128, MLP 256, 8 heads of 128, 2 KV heads" in user.run("info", ".").stdout


def test_bench_reports_the_median_of_its_rounds(user, tiny_vl):
    report = user.json("bench", tiny_vl, "--rounds", 3, "--max-tokens", 4, "--threads", 1)
    assert [report[key] for key in ["image_tokens", "generated_tokens", "threads", "precision"]] == [340, 4, 1, "int8"]
    assert len(report["rounds"]) == 3
    for key in ["encode_ms", "prefill_ms", "first_token_ms", "decode_tokens_per_s"]:
        assert report["timings"][key] == statistics.median(each[key] for each in report["rounds"]) > 0


def test_bench_takes_an_image_or_none(user, tiny_vl):
    quick = ("bench", tiny_vl, "--rounds", 1, "--max-tokens", 2, "--prompt-tokens", 4)
    assert "(78 of media)" in user.run(*quick, STRIP).stdout
    table = user.run(*quick, "--no-image").stdout
    assert "(0 of media)" in table and re.search(r"^Decode +tokens/s +\d", table, re.MULTILINE)


def test_the_profile_counts_the_work_that_the_config_means(user, tiny_qwen3):
    config = json.loads((tiny_qwen3 / "config.json").read_text())
    report = user.json("bench", tiny_qwen3, "--rounds", 1, "--max-tokens", 3, "--profile")
    profile, tokens = report["profile"], report["prompt_tokens"] + 2

    def total(name):
        return sum(each["operations"] for each in profile["operations"] if each["name"] == name)

    heads, kv_heads, size = config["num_attention_heads"], config["num_key_value_heads"], config["head_dim"]
    layers, width = config["num_hidden_layers"], config["hidden_size"]
    qkv, rest = width * (heads + 2 * kv_heads) * size, width * (heads * size + 3 * config["intermediate_size"])
    # In the last layer, only the three rows that give logits go further than their keys and values.
    for_every_row = layers * qkv + (layers - 1) * rest
    assert total("matmul") == 2 * (tokens * for_every_row + 3 * (rest + width * config["vocab_size"]))
    seen = range(1, tokens + 1)
    assert total("causal attention") == 4 * heads * size * ((layers - 1) * sum(seen) + sum(seen[-3:]))
    for each in profile["operations"]:
        reading = each["bytes"] / profile["read_bytes_per_s"]
        computing = each["operations"] / profile["operations_per_s"].get(each["format"], 1)
        assert each["limit"] == ("compute" if computing > reading else "memory")
        share, ms = each["share_of_limit"], each["ms"]  # Both are rounded to three places.
        assert share * ms == pytest.approx(1000 * max(reading, computing), abs=0.0005 * (share + ms + 0.002))


def test_the_profile_as_a_table(user, tiny_vl):
    table = user.run("bench", tiny_vl, STRIP, "--rounds", 1, "--max-tokens", 2, "--profile").stdout
    assert re.search(r"^attention +\d+x64 +int8 .* \d+% of (compute|memory)$", table, re.MULTILINE)

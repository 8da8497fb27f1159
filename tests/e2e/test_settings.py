"""What the front ends share: the table of sampling options, and the settings that the library's messages name."""

import json
import re

import foveal
import pytest
from chats import ROOT
from foveal import _core
from foveal.network import Sampler
from pdfs import write_pdf
from serving import CHAT, Server, asking, attached

FRONT_ENDS = {"api", "cli", "hub", "jobs", "maxtext", "server"}
STRINGS_AND_COMMENTS = re.compile(r"""'(?:[^'\\]|\\.)'|"(?:[^"\\\n]|\\.)*"|//.*""")
HELLO = {"messages": asking("Hello"), "max_tokens": 1}


@pytest.fixture(scope="module")
def server(module_user, tiny_vl):
    with Server(module_user, tiny_vl, "--context", 256, "--max-image-tokens", 12) as running:
        yield running


@pytest.fixture(scope="module")
def model(tiny_vl):
    with foveal.Model(tiny_vl, context=256) as loaded:
        yield loaded


def flags_in(text):
    return set(re.findall(r"--[a-z][a-z-]*", text))


def test_the_library_names_no_flag(user):
    flags = flags_in("".join(user.run(command, "--help").stdout for command in ["run", "serve", "batch"]))
    assert "--context" in flags
    folders = [folder for folder in (ROOT / "src").iterdir() if folder.is_dir() and folder.name not in FRONT_ENDS]
    files = [file for folder in folders for file in folder.rglob("*") if file.is_file()]
    named = {
        f"{file.relative_to(ROOT)}: {flag}"
        for file in files
        for flag in flags & flags_in(" ".join(STRINGS_AND_COMMENTS.findall(file.read_text())))
    }
    assert files and not named, "\n".join(sorted(named))


def test_every_front_end_takes_the_whole_table(user, server, model):
    flags = flags_in(user.run("run", "--help").stdout)
    assert {name for name in _core.sampling_options if f"--{name.replace('_', '-')}" not in flags} == {
        "logit_bias",
        "stop_token_ids",
    }
    neutral = _core.sampler_numbers
    assert json.loads(server.request("POST", CHAT, HELLO | neutral).text)["notices"] == []
    assert model.generate("Hello", max_tokens=1, **neutral).notices == []
    assert Sampler(2, **neutral).sample([-1e9, 0]) == 1
    with pytest.raises(TypeError, match="'max_tokens'"):
        Sampler(2, max_tokens=1)


@pytest.mark.parametrize(
    ("name", "inside", "outside"),
    [
        ("temperature", 100, 101),
        ("top_p", 0, 1.5),
        ("top_k", -1, -2),
        ("frequency_penalty", -100, -101),
        ("repetition_penalty", 0.01, 0.009),
    ],
)
def test_an_option_has_one_range(user, tiny_vl, server, model, name, inside, outside):
    flag = "--" + name.replace("_", "-")
    answer = user.json("run", tiny_vl, "-p", "Hello", "--max-tokens", 8, "--seed", -3, flag, inside)
    options = {"max_tokens": 8, "seed": -3, name: inside}
    assert model.generate("Hello", **options).token_ids == answer["token_ids"]
    assert server.chat("Hello", extra_body=options).choices[0].message.content == answer["text"]

    assert f"{flag} must be" in user.error(2, "run", tiny_vl, "-p", "Hello", flag, outside)
    assert server.refusal(400, HELLO | {name: outside}).param == name
    for refused in [lambda: model.generate("Hello", **{name: outside}), lambda: Sampler(2, **{name: outside})]:
        with pytest.raises(foveal.InputError, match=name):
            refused()


def test_a_setting_of_the_request_is_spelled_by_each_front_end(user, tiny_vl, server, model):
    pdf = write_pdf(user.home / "a `raw` scan.pdf", 1)
    expected = "a `raw` scan.pdf ends at page 1, before any that {} names"
    question = ["-p", "What?", "--pages", 2]
    assert expected.format("--pages") in user.error(2, "run", tiny_vl, pdf, *question)
    assert user.attempt("batch", tiny_vl, pdf, *question, "--per", "file", "-o", "out.jsonl").returncode == 1
    assert expected.format("--pages") in json.loads((user.home / "out.jsonl").read_text())["error"]
    part = {"type": "file", "file": {"filename": pdf.name, "file_data": attached(pdf)["image_url"]["url"]}}
    assert server.refusal(400, {"messages": asking(part), "pages": "2"}).message == expected.format("`pages`")
    with pytest.raises(foveal.InputError, match=expected.format("`pages`")):
        model.generate("What?", media=pdf, pages="2")


def test_a_client_is_told_which_settings_are_the_servers(server):
    refusal = server.refusal(400, {"messages": asking("word " * 300)})
    assert "the server's --context" in refusal.message
    [notice] = server.chat(attached(ROOT / "examples/house.jpg"), max_tokens=1).notices
    assert "the server's --max-image-tokens" in notice


def test_python_is_told_its_keywords(model):
    with pytest.raises(foveal.InputError, match="`audio=False` and `video=False`"):
        model.generate("Hello", audio=False, video=False)

"""The Python package, against the command."""

import concurrent.futures
import io
import json
import os
import re
import shutil
import signal
import subprocess
import sys

import foveal
import jsonschema
import numpy as np
import pytest
from chats import HOUSE, ROOT, SCENE, ask, question
from clips import RATE, Clip
from PIL import Image
from schemas import Invoice
from user import PATIENCE

GREEDY = {"temperature": 0, "max_tokens": 9, "logprobs": 20}
ENDLESS = {"ignore_eos": True, "max_tokens": None}


@pytest.fixture(scope="module")
def model(tiny_vl):
    with foveal.Model(tiny_vl, precision="full") as model:
        yield model


def steps_of(result):
    return [[vars(candidate) for candidate in step] for step in result.logprobs]


def start_python(user, code, *arguments):
    path = {"PYTHONPATH": os.path.dirname(foveal.__path__[0])}
    command = ["env", "--default-signal=INT", sys.executable, "-c", code, *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=user.environment | path, **pipes)


def run_python(user, code, *arguments, status=0):
    with start_python(user, code, *arguments) as process:
        try:
            out, err = process.communicate(timeout=PATIENCE)
        finally:
            process.kill()
    assert process.returncode == status, err
    return out + err


def test_every_form_of_a_picture_gives_the_commands_answer(user, tiny_vl, model, tmp_path):
    expected = ask(user, tiny_vl, question(SCENE, "What is this?"))
    picture = Image.open(SCENE).convert("RGB")
    exif = Image.Exif()
    exif[274] = 6
    picture.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.png", exif=exif)
    odd_name = tmp_path / os.fsdecode(b"caf\xe9.png")
    odd_name.write_bytes(SCENE.read_bytes())
    arrays = [np.asarray(picture), np.asfortranarray(picture), np.asarray(picture.convert("RGBA"))]
    for media in [SCENE, str(odd_name), SCENE.read_bytes(), picture, Image.open(tmp_path / "turned.png"), *arrays]:
        result = model.generate("What is this?", media=media, **GREEDY)
        assert (result.text, steps_of(result), result.media) == tuple(
            expected[k] for k in ("text", "logprobs", "media")
        )
    for part in [picture, {"type": "image", "image": picture}, {"type": "image_url", "image_url": {"url": str(SCENE)}}]:
        assert model.generate(messages=[{"role": "user", "content": [part, "What is this?"]}], **GREEDY) == result


def test_arrays_of_frames_and_samples_equal_their_files(user, tiny, tmp_path):
    clip = Clip.video(tmp_path / "a.mkv", 20, 5, sound=2.5)
    sound = foveal.Sound(clip.samples, RATE)
    with foveal.Model(tiny("omni"), precision="full") as model:
        for media, file in [(sound, tmp_path / "a.wav"), (foveal.Video(clip.frames, 5, sound), clip.path)]:
            expected = ask(user, tiny("omni"), question(file, "What?"), "--max-video-tokens", 40, "--start", 0.5)
            result = model.generate("What?", media=[media], max_video_tokens=40, start=0.5, **GREEDY)
            assert steps_of(result) == expected["logprobs"]


def test_a_stream_adds_up_to_its_result(model):
    options = {"max_tokens": 30, "temperature": 1, "seed": 3, "ignore_eos": True}
    stream = model.stream("Hello", **options)
    pieces = list(stream)
    assert len(pieces) > 5 and "".join(pieces) == stream.result().text == model.generate("Hello", **options).text
    with model.stream("Hello", **ENDLESS) as stream:
        next(stream)
    assert stream.result().finish_reason == "cancelled"


def test_lists_and_threads_give_the_answers_of_single_requests(model):
    prompts = [f"Count to {number}." for number in range(70)]
    alone = [model.generate(prompt, **GREEDY) for prompt in prompts]
    assert model.generate(prompts, **GREEDY) == alone
    with concurrent.futures.ThreadPoolExecutor(8) as threads:
        assert list(threads.map(lambda prompt: model.generate(prompt, **GREEDY), prompts)) == alone

    mixed = [foveal.Request(prompts[0], max_tokens=2), foveal.Request("?", media="gone.png")]
    short, failed = model.generate_each(mixed)
    assert len(short.token_ids) == 2 and "cannot open gone.png" in str(failed)
    with pytest.raises(foveal.InputError, match="item 1"):
        model.generate(mixed)


def test_a_conversation_remembers_its_turns(model, tmp_path):
    chat = model.chat(system="Be brief.", **GREEDY)
    first = chat.ask("What is this?", media=shutil.copy(SCENE, tmp_path))
    (tmp_path / SCENE.name).unlink()
    with pytest.raises(foveal.InputError):
        chat.ask("And this?", media=b"no picture")
    with pytest.raises(foveal.InputError, match=r"give it to chat\(\)"):
        chat.ask("And this?", media=SCENE, max_image_tokens=4)
    second = chat.ask("Why?")
    history = [*question(SCENE, "What is this?"), {"role": "assistant", "content": first.text}]
    assert second == model.generate("Why?", messages=history, system="Be brief.", **GREEDY)
    assert second.cached_tokens > first.media[0]["tokens"] - 16 and len(chat.messages) == 4


@pytest.mark.parametrize("kind", [">u2", "<u2", "<i4"])
def test_pictures_of_sixteen_bits_keep_their_greys(model, kind):
    ramp = np.tile(np.arange(256), (64, 1))
    deep, plain = Image.fromarray((ramp * 257).astype(kind)), ramp.astype("u1")
    assert model.generate(media=deep, **GREEDY) == model.generate(media=plain, **GREEDY)


def test_a_prediction_saves_steps_unless_drafts_are_off(smollm):
    options = {"temperature": 0, "max_tokens": 30}
    with foveal.Model(smollm, draft="off") as plain, foveal.Model(smollm) as guessing:
        text = plain.generate("Tell a story.", **options).text
        slow, quick = (model.generate("Tell a story.", prediction=text, **options) for model in (plain, guessing))
    assert slow == quick and (quick.accepted_prediction_tokens, quick.rejected_prediction_tokens) == (30, 0)
    assert slow.timings["decode_steps"] == 29 and quick.timings["decode_steps"] < 15
    with pytest.raises(foveal.InputError, match="auto, off, lookup, mtp"):
        foveal.Model(smollm, draft="of")


def test_a_draft_model_is_named_as_a_model_is(tiny):
    with foveal.Model(tiny("qwen3"), draft=tiny("llama")) as drafted, foveal.Model(tiny("qwen3"), draft="off") as plain:
        assert drafted.generate("Hi", **GREEDY) == plain.generate("Hi", **GREEDY)
    with pytest.raises(foveal.InputError, match="delta nets"):
        foveal.Model(tiny("qwen3"), draft=tiny("hybrid"))


def test_schemas_and_tools(model):
    assert isinstance(model.generate("Bill me.", schema=Invoice, seed=1, temperature=1).parsed, Invoice)
    schema = {"type": "object", "properties": {"n": {"enum": [1, 2]}}, "required": ["n"]}
    shown, hidden = (model.generate("Pick.", schema=schema, show_schema=show) for show in (True, False))
    jsonschema.validate(shown.parsed, schema)
    assert len(shown.prompt_token_ids) > len(hidden.prompt_token_ids)
    with pytest.raises(foveal.Error, match="'length'"):
        _ = model.generate("Pick.", schema=schema, max_tokens=1).parsed

    tools = [{"type": "function", "function": {"name": "pick", "parameters": schema}}]
    [call] = model.generate("Pick.", tools=tools, tool_choice=tools[0]).tool_calls
    assert call.name == "pick" and json.loads(call.arguments)["n"] in (1, 2)


def test_notices_are_logged(model, caplog):
    result = model.generate("What?", media=HOUSE, max_image_tokens=20, max_tokens=1)
    assert result.notices and caplog.messages == result.notices


@pytest.mark.parametrize(
    "arguments, kind, words",
    [
        ({"prompt": 3}, TypeError, "prompt"),
        ({"prompt": ""}, foveal.InputError, "empty"),
        ({"temprature": 1}, TypeError, "'temprature'"),
        ({"temperature": "hot"}, foveal.InputError, "temperature"),
        ({"temperature": float("nan")}, foveal.InputError, "temperature"),
        ({"max_tokens": 2**70}, foveal.InputError, "max_tokens"),
        ({"schema": int}, foveal.InputError, "schema"),
        ({"messages": [{"role": "king", "content": "hi"}]}, foveal.InputError, r"messages\[0\].role"),
        ({"media": [SCENE, 3]}, TypeError, r"media\[1\]"),
        ({"media": b""}, foveal.InputError, r"media\[0\]"),
        ({"media": Image.open(io.BytesIO(HOUSE.read_bytes()[:3000]))}, foveal.InputError, "truncated"),
        ({"media": "a\0b"}, foveal.InputError, "NUL"),
        ({"media": np.zeros((3, 8, 8), np.uint8)}, foveal.InputError, r"media\[0\] is uint8 of shape \(3, 8, 8\)"),
        ({"media": np.zeros((8, 8, 3))}, foveal.InputError, "float64"),
        ({"media": np.zeros((0, 8, 3), np.uint8)}, foveal.InputError, "no pixels"),
        ({"media": foveal.Sound(np.zeros((2, 9000)), 8000)}, foveal.InputError, r"media\[0\].samples"),
        ({"media": foveal.Video(np.zeros((2, 8, 8, 3), np.uint8), 0)}, foveal.InputError, r"media\[0\].fps"),
        ({"prompt": "word " * 3_000_000}, foveal.ContextError, "context"),
    ],
)
def test_bad_requests(model, arguments, kind, words):
    with pytest.raises(kind, match=words):
        model.generate(**{"prompt": "Hello"} | arguments)


def test_bad_models_and_closed_ones(tiny_qwen3, tmp_path):
    with pytest.raises(foveal.InputError, match="config.json"):
        foveal.Model(tmp_path)
    with pytest.raises(foveal.InputError, match="precision is 'int3'"):
        foveal.Model(tiny_qwen3, precision="int3")
    with pytest.raises(ZeroDivisionError):
        foveal.Model(tiny_qwen3, tensor_parallel=2, on_progress=lambda *_: 1 / 0)

    model = foveal.Model(tiny_qwen3)
    stream = model.stream("Hello", **ENDLESS)
    model.close()
    assert stream.result().finish_reason == "cancelled"
    with pytest.raises(foveal.InputError, match="closed"):
        model.generate("Hello")
    assert len(foveal.Model(tiny_qwen3).stream("Hi", ignore_eos=True, max_tokens=50).result().token_ids) == 50


def test_ctrl_c_ends_a_request_and_other_threads_run_meanwhile(user, tiny_vl):
    code = """
import foveal, sys, threading
model = foveal.Model(sys.argv[1])
stream = model.stream("~" * 30_000)
threading.Timer(0.2, lambda: print("running", flush=True)).start()
try:
    stream.result()
except KeyboardInterrupt:
    print(stream.result().finish_reason, len(model.generate("Hi", max_tokens=2, ignore_eos=True).token_ids))
"""
    with start_python(user, code, tiny_vl) as process:
        assert process.stdout.readline() == "running\n"
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=PATIENCE) == ("cancelled 2\n", "")


def test_half_a_surrogate_pair_is_replaced(model):
    assert (
        model.generate("a\ud800", max_tokens=1).prompt_token_ids
        == model.generate("a\ufffd", max_tokens=1).prompt_token_ids
    )


def test_forks_and_daemon_threads_end_cleanly(user, tiny_qwen3):
    code = """
import foveal, os, sys, threading
model = foveal.Model(sys.argv[1])
if os.fork() == 0:
    try:
        model.generate("Hi")
    except foveal.InputError as error:
        sys.exit(str(error))
os.wait()
streams = [model.stream("Hi", ignore_eos=True) for _ in range(4)]
for stream in streams:
    next(stream)
    threading.Thread(target=stream.result, daemon=True).start()
assert not {"torch", "numpy"} & sys.modules.keys()
"""
    for _ in range(10):  # A fault at exit is a race.
        assert re.fullmatch("the model was loaded before a fork.*\n", run_python(user, code, tiny_qwen3))


def test_the_package_runs_the_command(user, tiny_qwen3):
    code = "import runpy; runpy.run_module('foveal', run_name='__main__')"
    words = ["run", tiny_qwen3, "-p", "Hi", "--max-tokens", 5, "--temperature", 0, "--quiet"]
    assert run_python(user, code, *words) == user.run(*words).stdout
    assert "no config.json" in run_python(user, code, "info", user.home, status=2)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_run(page, tiny_vl, monkeypatch, capsys):
    code = "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.S))
    monkeypatch.chdir(ROOT)
    exec(re.sub(r"(Qwen|HuggingFaceTB)/[\w-]+", str(tiny_vl), code), names := {})
    assert capsys.readouterr().out.strip()
    if "answer" in names:
        expected = names["model"].generate("What is this?", media=HOUSE, temperature=0, max_tokens=8, ignore_eos=True)
        assert names["answer"] == expected.token_ids


@pytest.mark.slow
def test_the_readme_on_trained_weights(smolvlm, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec("\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)), {})
    assert capsys.readouterr().out.lower().count("for sale") == 2

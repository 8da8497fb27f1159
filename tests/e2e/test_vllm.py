"""The installed plugin in vLLM, against `foveal run`."""

import json
import os
import pickle
import socket
import subprocess
import time

import jsonschema
import numpy as np
import openai
import pytest
from chats import ROOT
from clips import RATE, Clip, chat_of
from PIL import Image
from reference import reference_of
from serving import attached

pytestmark = pytest.mark.slow

VENV = ROOT / "build/vllm-venv"
GREEDY = {"temperature": 0, "max_tokens": 20, "ignore_eos": True}
CRAMPED = {"block_size": 16, "max_num_batched_tokens": 48, "max_num_seqs": 4, "max_model_len": 256}
MAXTEXT = {"architectures": ["MaxTextForCausalLM"]}


@pytest.fixture(scope="module")
def environment(installed_wheel):
    quiet = {"VLLM_NO_USAGE_STATS": "1", "DO_NOT_TRACK": "1", "VLLM_HOST_IP": "127.0.0.1", "HF_HUB_OFFLINE": "1"}
    return os.environ | quiet | {"PYTHONPATH": str(installed_wheel), "FOVEAL_VLLM": "1"}


@pytest.fixture
def generate(environment, tmp_path):
    def run(model, *rounds, foveal=None, **engine):
        engine |= {"model": str(model), "additional_config": {"foveal": {"precision": "full"} | (foveal or {})}}
        (tmp_path / "job").write_bytes(pickle.dumps({"engine": engine, "rounds": rounds}))
        command = [VENV / "bin/python", ROOT / "tests/tools/vllm_driver.py", tmp_path / "job", tmp_path / "out"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0 and "EngineDead" not in (tmp_path / "out").read_text(), done.stdout + done.stderr
        return json.loads((tmp_path / "out").read_text())

    return run


@pytest.fixture
def ours(user):
    def run(model, *files, text, options=(), tokens=20):
        flags = ["--precision", "full", "--temperature", 0, "--max-tokens", tokens, "--ignore-eos", *options]
        return user.json("run", model, *files, "-p", text, *flags)

    return run


@pytest.fixture
def released(standin):
    return lambda name: standin(name, "--tiny")


def prompt_of(model, *items, **more):
    chat = chat_of(*items) if len(items) > 1 else [{"role": "user", "content": items[0]}]
    return {
        "prompt": reference_of(model).processor.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
    } | more


def picture(folder, seed):
    pixels = np.random.default_rng(seed).integers(0, 256, (256, 320, 3), np.uint8)
    Image.fromarray(pixels).save(folder / f"{seed}.png")
    return folder / f"{seed}.png", pixels


def assert_same(found, expected):
    assert (found["prompt_token_ids"], found["token_ids"]) == (expected["prompt_token_ids"], expected["token_ids"])


def test_dense_with_each_kind_of_option(generate, ours, released):
    model = released("Qwen3-0.6B")
    text = "Why is the sky blue?" + " And the grass?" * 20
    expected = ours(model, text=text, options=["--logprobs", 3])
    prompt, first = prompt_of(model, text), expected["token_ids"][0]
    sampling = {"temperature": 1.5, "top_k": 30, "top_p": 0.9, "min_p": 0.01, "repetition_penalty": 1.2, "seed": 5}
    schema = {"type": "object", "properties": {"n": {"enum": [1, 2]}}, "required": ["n"], "additionalProperties": False}
    options = [
        GREEDY | {"logprobs": 3},
        GREEDY | sampling,
        GREEDY | {"allowed_token_ids": [7, 8], "logit_bias": {8: 100}},
        GREEDY | {"stop_token_ids": [first], "min_tokens": 2},
        {"temperature": 0, "max_tokens": 99, "schema": schema},
    ]
    output = generate(
        model,
        [(prompt, GREEDY | {"logprob_token_ids": [3]})],
        [(prompt, one) for one in options],
        [({"prompt_token_ids": expected["prompt_token_ids"] + expected["token_ids"]}, GREEDY | {"prompt_logprobs": 1})],
        max_num_batched_tokens=48,
        max_num_seqs=8,
        structured_outputs_config={"backend": "xgrammar", "disable_any_whitespace": True},
    )
    refusal, (greedy, sampled, allowed, lengthened, structured), [scored] = output["rounds"]
    assert "has no logprob_token_ids" in refusal
    assert_same(greedy, expected)
    for found, step in zip(greedy["logprobs"], expected["logprobs"], strict=True):
        assert found == {str(c["id"]): [pytest.approx(c["logprob"], abs=1e-4), i + 1] for i, c in enumerate(step)}
    assert scored["prompt_logprobs"][-20:] == [
        {str(step[0]["id"]): [pytest.approx(step[0]["logprob"], abs=1e-4), 1]} for step in expected["logprobs"]
    ]
    flags = [word for name, value in sampling.items() for word in ("--" + name.replace("_", "-"), value)]
    assert_same(sampled, ours(model, text=text, options=flags))
    assert allowed["token_ids"] == [8] * 20 and first not in lengthened["token_ids"][:2]
    jsonschema.validate(json.loads(structured["text"]), schema)


def test_experts_on_two_ranks_from_orbax_as_maxtext_asks(generate, ours, released, orbax_of):
    model = released("Qwen3-30B-A3B")
    options = {"tensor_parallel": 2, "weights": str(orbax_of(model))}
    output = generate(model, [(prompt_of(model, "Name a town."), GREEDY)], foveal=options, hf_overrides=MAXTEXT)
    assert_same(output["rounds"][0][0], ours(model, text="Name a town.", options=["--tensor-parallel", 2]))


def test_images_and_video_in_chunks_with_prefix_hits_and_preemption(generate, ours, released, tmp_path):
    model = released("Qwen3-VL-2B-Instruct")
    pictures = [picture(tmp_path, seed) for seed in range(3)]
    clip = Clip.video(tmp_path / "a.mkv", 30, 12)
    video = (
        clip.frames,
        {"total_num_frames": 30, "fps": 12.0, "frames_indices": list(range(30)), "do_sample_frames": True},
    )

    def about(number, text, **options):
        path, pixels = pictures[number]
        return prompt_of(model, path, text, multi_modal_data={"image": pixels}), GREEDY | options

    long_question = "What is this? " * 6
    output = generate(
        model,
        [about(0, long_question)],
        [about(0, "Why?")],
        [about(0, long_question + "Why?")],
        [about(number, "What?", max_tokens=90) for number in range(3)],
        [(prompt_of(model, clip, "What happens?", multi_modal_data={"video": [video]}), GREEDY)],
        [(about(0, "Raw?")[0] | {"mm_processor_kwargs": {"do_rescale": False, "do_normalize": False}}, GREEDY)],
        **CRAMPED,
        num_gpu_blocks_override=22,
        hf_overrides=MAXTEXT,
    )
    [first], [inside], [beyond], crowded, [moving], raw = output["rounds"]
    assert "image is not finite floats" in raw
    assert_same(first, ours(model, pictures[0][0], text=long_question))
    assert_same(inside, ours(model, pictures[0][0], text="Why?"))
    assert_same(beyond, ours(model, pictures[0][0], text=long_question + "Why?"))
    assert inside["cached_tokens"] == 80 and beyond["cached_tokens"] == 96  # The image ends at token 84.
    assert output["preemptions"] > 0
    for found, (path, _) in zip(crowded, pictures, strict=True):
        assert_same(found, ours(model, path, text="What?", tokens=90))
    assert_same(moving, ours(model, clip.path, text="What happens?"))


def test_omni(generate, ours, released, tmp_path):
    model = released("Qwen3-Omni-30B-A3B-Instruct")
    path, pixels = picture(tmp_path, 0)
    sound = Clip.sound(tmp_path / "b.wav", 9.3)
    clip = Clip.video(tmp_path / "a.mkv", 6, 2, size=(384, 352), sound=3)
    both = {"video": [clip.frames], "audio": [(clip.samples, RATE)]}
    still = {"image": pixels, "audio": [(sound.samples, RATE)]}
    prompts = [
        prompt_of(model, path, sound, "What?", multi_modal_data=still),
        prompt_of(
            model, clip, "What?", multi_modal_data=both, mm_processor_kwargs={"fps": 2, "use_audio_in_video": True}
        ),
    ]
    output = generate(model, [(prompt, GREEDY) for prompt in prompts], max_num_batched_tokens=100, max_num_seqs=4)
    heard, watched = output["rounds"][0]
    assert_same(heard, ours(model, path, sound.path, text="What?"))
    assert_same(watched, ours(model, clip.path, text="What?"))


def test_vllm_serve(environment, ours, released, tmp_path):
    model = released("Qwen3-VL-2B-Instruct")
    path, _ = picture(tmp_path, 0)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [VENV / "bin/vllm", "serve", model, "--host", "127.0.0.1", "--port", str(port)]
    command += ["--additional-config", '{"foveal": {"precision": "full"}}']
    client = openai.OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key="none", max_retries=0)

    def ask(**options):
        messages = [{"role": "user", "content": [attached(path), {"type": "text", "text": "What?"}]}]
        extra = {"ignore_eos": True, "return_token_ids": True} | options
        return client.chat.completions.create(
            model=str(model), messages=messages, temperature=0, max_tokens=20, extra_body=extra
        )

    log = tmp_path / "log"
    with log.open("w") as file, subprocess.Popen(command, env=environment, stdout=file, stderr=file) as server:
        try:
            deadline = time.monotonic() + 600
            while "Application startup complete" not in log.read_text():
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            with pytest.raises(openai.BadRequestError, match="repetition_penalty"):
                ask(repetition_penalty=500)
            assert ask().choices[0].token_ids == ours(model, path, text="What?")["token_ids"]
        finally:
            server.terminate()


def test_vllm_is_left_alone_unless_asked_and_another_release_is_refused(environment, tiny, tiny_qwen3, tmp_path):
    def python(code, **variables):
        command = [VENV / "bin/python", "-c", code]
        return subprocess.run(command, env=environment | variables, capture_output=True, text=True, timeout=300)

    code = "import sys; from vllm import EngineArgs\n"
    code += f"arguments = EngineArgs({str(tiny_qwen3)!r}, tensor_parallel_size=2)\n"
    unasked = python(
        code + "print('foveal' in sys.modules, hasattr(EngineArgs.create_model_config, '__wrapped__'))", FOVEAL_VLLM=""
    )
    assert unasked.stdout.endswith("False False\n"), unasked.stderr
    assert "has no tensor_parallel_size" in python(code + "arguments.create_model_config()").stderr
    hybrid = python(f"from vllm import LLM; LLM({str(tiny('hybrid'))!r})")
    assert "does not serve qwen3_5, which has recurrent layers" in hybrid.stderr

    (tmp_path / "vllm-0.36.0.dist-info").mkdir()
    (tmp_path / "vllm-0.36.0.dist-info/METADATA").write_text("Name: vllm\nVersion: 0.36.0\n")
    other = python(code, PYTHONPATH=f"{tmp_path}:{environment['PYTHONPATH']}")
    assert other.returncode == 1 and "is for vLLM 0.35, and this is 0.36.0" in other.stderr.splitlines()[-1]

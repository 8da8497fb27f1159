"""--device cuda, with its kernels on the host through tests/cuda_shim."""

import ctypes.util

import numpy as np
import pytest
from chats import PIXEL, ask, question
from clips import Clip, chat_of, reference_inputs
from hub_models import column
from reference import asr_inputs, of_listed_tokens, reference_of
from serving import CHAT, Server, asking
from user import wait_for


@pytest.fixture
def shim(build):
    return {"LD_LIBRARY_PATH": str(build / "tests/cuda_shim")}


ON_CUDA = ["--device", "cuda", "--context", 512, "--ignore-eos"]


def assert_no_worse_than_bfloat16(model, inputs, answer):
    expected = of_listed_tokens(reference_of(model).follow_inputs(inputs, answer), answer)
    rounded = reference_of.__wrapped__(model)
    rounded.model.bfloat16()
    media = {name: inputs[name].bfloat16() for name in ("input_features", "pixel_values") if name in inputs}
    theirs = of_listed_tokens(rounded.follow_inputs(dict(inputs) | media, answer), answer)
    assert np.abs(column(answer, "logprob") - expected).mean() < np.abs(theirs - expected).mean()


@pytest.mark.slow
@pytest.mark.parametrize("ranks", [1, 2])
def test_omni_errs_no_more_than_transformers_in_bfloat16(user, tiny, shim, tmp_path, ranks):
    items = [Clip.sound(tmp_path / "a.wav", 1.5), "What happens?"]
    answer = ask(user, tiny("omni"), chat_of(*items), *ON_CUDA, "--tensor-parallel", ranks, env=shim)
    assert_no_worse_than_bfloat16(tiny("omni"), reference_inputs(reference_of(tiny("omni")).processor, *items), answer)


@pytest.mark.slow
@pytest.mark.parametrize("family", ["qwen3", "llama", "moe", "vl", "vl_moe", "smolvlm"])
def test_each_family_errs_no_more_than_transformers_in_bfloat16(user, tiny, shim, family):
    chat = question(PIXEL, "What is this?") if "vl" in family else question("What is this?")
    answer = ask(user, tiny(family), chat, *ON_CUDA, env=shim)
    assert_no_worse_than_bfloat16(tiny(family), reference_of(tiny(family)).inputs(chat), answer)


@pytest.mark.slow
def test_asr_errs_no_more_than_transformers_in_bfloat16(user, tiny, shim, tmp_path):
    clip, model = Clip.sound(tmp_path / "a.wav", 1.5), tiny("asr_hf")
    answer = ask(user, model, chat_of(clip, ""), *ON_CUDA, env=shim)
    assert_no_worse_than_bfloat16(model, asr_inputs(reference_of(model), clip.samples), answer)


@pytest.mark.parametrize(
    ("family", "options", "name"),
    [("hybrid", [], "Qwen3.5"), ("hybrid_moe", [], "Qwen3.5"), ("speaker", ["--speak", "a.wav"], "to speak")],
)
def test_what_it_lacks_is_refused_by_name(user, tiny, shim, family, options, name):
    assert name in user.error(2, "run", tiny(family), "-p", "Hi", "--device", "cuda", *options, env=shim)


def test_a_server_whose_gpu_has_faulted_asks_to_be_restarted(user, tiny_qwen3, shim, tmp_path):
    fault = tmp_path / "fault"
    body = {"model": str(tiny_qwen3), "messages": asking("Hi"), "max_tokens": 1}
    with Server(
        user, tiny_qwen3, "--device", "cuda", "--context", 64, env=shim | {"FOVEAL_SHIM_FAULT": fault}
    ) as server:
        server.post(CHAT, **body)
        assert server.request("GET", "/health").status == 200
        fault.touch()
        server.refusal(500, body)
        fault.unlink()
        assert "GPU" in server.refusal(503, None, "/health", "GET").message
        server.refusal(500, body)
        wait_for(lambda: "the GPU has failed" in server.logged())


def test_two_gpus_agree_with_the_reference_device(user, tiny_qwen3, shim):
    def first_step(*options):
        return ask(user, tiny_qwen3, question("Hi"), "--context", 64, *options, tokens=1, env=shim)

    found, expected = first_step("--device", "cuda", "--tensor-parallel", 2), first_step("--device", "reference")
    np.testing.assert_allclose(column(found, "logprob"), column(expected, "logprob"), rtol=0, atol=0.05)


def test_what_is_missing_is_named(user, build, tiny_qwen3, shim):
    def refusal(*options, **env):
        return user.error(1, "run", tiny_qwen3, "-p", "Hi", "--device", "cuda", *options, env=env)

    assert "finds no GPU" in refusal(**shim, FOVEAL_SHIM_GPUS="0")
    assert "there are 2; lower --tensor-parallel" in refusal("--tensor-parallel", 3, **shim)
    assert "no memory pools" in refusal(**shim, FOVEAL_SHIM_POOLS="0")
    assert "too little GPU memory" in refusal(**shim, FOVEAL_SHIM_MEGABYTES="1010")
    if (build / "src/libfoveal_cuda.so").exists() and not ctypes.util.find_library("cuda"):
        assert "needs NVIDIA's driver" in refusal()
    elif not (build / "src/libfoveal_cuda.so").exists():
        assert "from source with a CUDA toolkit" in refusal()
    assert "experimental and has not run on a GPU" in " ".join(user.run("run", "--help").stdout.split())

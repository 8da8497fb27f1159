"""--device cuda, with its kernels on the host through tests/cuda_shim."""

import ctypes.util

import numpy as np
import pytest
from chats import ask, question
from clips import Clip, chat_of, reference_inputs
from hub_models import column
from reference import of_listed_tokens, reference_of


@pytest.fixture
def shim(build):
    return {"LD_LIBRARY_PATH": str(build / "tests/cuda_shim")}


@pytest.mark.slow
@pytest.mark.parametrize("ranks", [1, 2])
def test_omni_errs_no_more_than_transformers_in_bfloat16(user, tiny, shim, tmp_path, ranks):
    items = [Clip.sound(tmp_path / "a.wav", 1.5), "What happens?"]
    options = ["--device", "cuda", "--context", 512, "--tensor-parallel", ranks, "--ignore-eos"]
    answer = ask(user, tiny("omni"), chat_of(*items), *options, env=shim)
    exact, rounded = reference_of(tiny("omni")), reference_of.__wrapped__(tiny("omni"))
    inputs = reference_inputs(exact.processor, *items)
    expected = of_listed_tokens(exact.follow_inputs(inputs, answer), answer)
    rounded.model.bfloat16()
    theirs = rounded.follow_inputs(inputs | {"input_features": inputs["input_features"].bfloat16()}, answer)
    assert (
        np.abs(column(answer, "logprob") - expected).mean() < np.abs(of_listed_tokens(theirs, answer) - expected).mean()
    )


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
    assert "too little GPU memory" in refusal(**shim, FOVEAL_SHIM_MEGABYTES="1010")
    if (build / "src/libfoveal_cuda.so").exists() and not ctypes.util.find_library("cuda"):
        assert "needs NVIDIA's driver" in refusal()
    elif not (build / "src/libfoveal_cuda.so").exists():
        assert "install the CUDA toolkit" in refusal()
    assert "experimental and has not run on a GPU" in " ".join(user.run("run", "--help").stdout.split())

"""Tensor parallelism, over threads and over MPI's processes."""

import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from chats import SCENE, prompt_arguments, question
from clips import Clip, chat_of
from hub_models import column
from safetensors.torch import load_file, save_file
from user import PATIENCE, variant_of, wait_for

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--mca", "btl", "self,vader"]
GREEDY = ["--temperature", 0, "--ignore-eos"]


def command_of(user, ranks, *arguments):
    return [*MPIRUN, "-n", str(ranks), user.program, *map(str, arguments)]


def under_mpirun(user, ranks, *arguments):
    how = {"env": user.environment, "cwd": user.home, "stdin": subprocess.DEVNULL, "timeout": PATIENCE}
    return subprocess.run(command_of(user, ranks, *arguments), capture_output=True, text=True, **how)


@pytest.fixture
def asking(tiny, tmp_path):
    """The arguments for every log-probability of three steps."""

    def arguments(family, precision="full"):
        chat = question("Why is the sky blue? " * 3)
        if family == "omni":
            chat = chat_of(SCENE, Clip.video(tmp_path / "a.mkv", 4, 2, sound=2), "What?")
        options = ["--max-video-tokens", 20, "--max-tokens", 3, "--logprobs", 4000, "--prefill-chunk", 50]
        return ["run", tiny(family), *prompt_arguments(chat, tmp_path), *GREEDY, *options, "--precision", precision]

    return arguments


def with_every_expert_chosen(model, folder):
    """Its routers have no near ties, which rounding would decide."""
    config = (model / "config.json").read_text().replace('"num_experts_per_tok": 3', '"num_experts_per_tok": 8')
    return variant_of(model, folder, **json.loads(config))


def by_token(answer):
    return np.take_along_axis(column(answer, "logprob"), column(answer, "id").argsort(), 1)


@pytest.mark.parametrize("device, tolerance", [("reference", 0.001), ("cpu", 0.01)])
@pytest.mark.parametrize("family", ["qwen3", "moe", "omni"])
def test_any_number_of_ranks_gives_one_ranks_answer(user, asking, tmp_path, family, device, tolerance):
    """The models have two KV heads, so three ranks are uneven, and with more each head has copies. Seven ranks test
    the slicing alone: at `full` their rounding can pass the 0.01 that is promised for up to four."""
    arguments = [*asking(family), "--device", device]
    if device == "cpu":
        arguments[1] = with_every_expert_chosen(arguments[1], tmp_path / "model")
    alone = by_token(user.json(*arguments))
    for ranks in (2, 3, 4) if device == "cpu" else (2, 3, 4, 7):
        shared = by_token(user.json(*arguments, "--tensor-parallel", ranks))
        np.testing.assert_allclose(shared, alone, rtol=0, atol=tolerance, err_msg=f"{ranks} ranks")
        assert not np.array_equal(shared, alone)


@pytest.mark.parametrize("family, ranks, precision", [("qwen3", 2, "int4"), ("moe", 3, "int8"), ("omni", 4, "full")])
def test_threads_and_processes_agree_bit_for_bit(user, asking, family, ranks, precision):
    arguments = asking(family, precision)
    processes = under_mpirun(user, ranks, *arguments, "--json", "--no-cache")
    assert processes.returncode == 0, processes.stderr
    assert json.loads(processes.stdout)["logprobs"] == user.json(*arguments, "--tensor-parallel", ranks)["logprobs"]


def test_each_rank_keeps_only_its_slice(user, tiny, orbax_of):
    arguments = ["run", tiny("moe"), "-p", "Hi", "--max-tokens", 2, *GREEDY, "--logprobs", 5]
    cache = user.home / ".cache/foveal"
    user.run(*arguments, "--json")
    whole = next(cache.iterdir()).stat().st_size
    expected = user.json(*arguments, "--tensor-parallel", 2)["logprobs"]
    assert [file.stat().st_size < 0.75 * whole for file in cache.glob("*of2*")] == [True, True]
    assert user.json(*arguments, "--tensor-parallel", 2)["logprobs"] == expected
    assert (
        user.json(*arguments, "--tensor-parallel", 2, "--weights", orbax_of(tiny("moe"), True))["logprobs"] == expected
    )


def test_ranks_that_cannot_be(user, tiny_qwen3):
    assert "among 1 to 8" in user.error(2, "run", tiny_qwen3, "-p", "Hi", "--tensor-parallel", 9)
    result = under_mpirun(user, 2, "run", tiny_qwen3, "-p", "Hi", "--tensor-parallel", 3)
    assert result.returncode != 0 and "mpirun started 2 processes for 3 ranks" in result.stderr


def test_a_failure_while_loading_ends_every_rank(user, tiny_qwen3, tmp_path):
    model = variant_of(tiny_qwen3, tmp_path / "model")
    tensors = load_file(model / "model.safetensors")
    del tensors["model.layers.3.mlp.up_proj.weight"]
    (model / "model.safetensors").unlink()
    save_file(tensors, model / "model.safetensors")
    assert "no tensor model.layers.3" in user.error(2, "run", model, "-p", "Hi", "--tensor-parallel", 3)
    result = under_mpirun(user, 3, "run", model, "-p", "Hi")
    assert result.returncode != 0 and "no tensor model.layers.3" in result.stderr


@pytest.mark.parametrize("victim", [0, 2])
def test_the_job_ends_when_a_rank_dies(user, tiny_qwen3, victim):
    command = command_of(user, 3, "run", tiny_qwen3, "-p", "Hi", *GREEDY)
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=user.environment, **pipes) as job:
        try:
            assert job.stdout.read(1)
            ranks = [int(pid) for pid in Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()]
            os.kill(ranks[victim], signal.SIGKILL)
            job.communicate(timeout=PATIENCE)
            assert job.returncode != 0
            wait_for(lambda: not any(Path(f"/proc/{pid}/exe").exists() for pid in ranks))
        finally:
            job.terminate()

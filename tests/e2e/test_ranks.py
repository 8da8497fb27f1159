"""Tensor parallelism, over threads and over MPI's processes."""

import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from chats import SCENE, prompt_arguments, question
from clips import Clip, chat_of, reference_inputs
from hub_models import column
from reference import reference_of
from router_ties import with_ties_settled
from safetensors.torch import load_file, save_file
from user import PATIENCE, variant_of, wait_for

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--mca", "btl", "self,vader"]
GREEDY = ["--temperature", 0, "--ignore-eos"]


def command_of(user, ranks, *arguments):
    return [*MPIRUN, "-n", str(ranks), user.program, *map(str, arguments)]


def under_mpirun(user, ranks, *arguments):
    how = {"env": user.environment, "cwd": user.home, "stdin": subprocess.DEVNULL, "timeout": PATIENCE}
    return subprocess.run(command_of(user, ranks, *arguments), capture_output=True, text=True, **how)


def items_of(family, folder):
    if family == "omni":
        return [SCENE, Clip.video(folder / "a.mkv", 2, 1, (160, 96), sound=2), "What?"]
    return ["Why is the sky blue? " * 3]


@pytest.fixture
def asking(tiny, tmp_path):
    """The arguments for every log-probability of three steps."""

    def arguments(family, precision="full"):
        items = items_of(family, tmp_path)
        chat = chat_of(*items) if family == "omni" else question(*items)
        options = ["--max-video-tokens", 20, "--max-tokens", 3, "--logprobs", 4000, "--prefill-chunk", 50]
        return ["run", tiny(family), *prompt_arguments(chat, tmp_path), *GREEDY, *options, "--precision", precision]

    return arguments


def by_token(answer):
    return np.take_along_axis(column(answer, "logprob"), column(answer, "id").argsort(), 1)


def reference_and_inputs(model, family, folder):
    reference, items = reference_of(model), items_of(family, folder)
    if family == "omni":
        # Under --max-video-tokens, the two frames are not enlarged.
        size = {"shortest_edge": 1, "longest_edge": 2**20}
        return reference, reference_inputs(reference.processor, *items, fps=1, size=size)
    return reference, reference.inputs(question(*items))


def routed_like(answer, reference, inputs):
    """The reference's log-probabilities, with each near tie of a router going the way that it went in the answer."""

    def errors_of(expected):
        return np.abs(by_token(answer) - expected)

    return with_ties_settled(reference.model, lambda: reference.follow_inputs(inputs, answer), errors_of, tolerance=0)


@pytest.mark.parametrize("device, up_to_four, up_to_eight", [("reference", 0.001, 0.001), ("cpu", 0.01, 0.015)])
@pytest.mark.parametrize("family", ["qwen3", "moe", "omni"])
def test_any_number_of_ranks_gives_one_ranks_answer(
    user, tiny, asking, tmp_path, family, device, up_to_four, up_to_eight
):
    """The models have two KV heads, so three ranks are uneven, and with more each head has copies. On the CPU each
    rank rounds its own slice, so more ranks lie further from one."""
    arguments = [*asking(family), "--device", device]
    alone = user.json(*arguments)
    for ranks in range(2, 9):
        tolerance = up_to_four if ranks <= 4 else up_to_eight
        shared = user.json(*arguments, "--tensor-parallel", ranks)
        difference = by_token(shared) - by_token(alone)
        assert difference.any()
        if np.abs(difference).max() > tolerance:
            # Rounding may have decided a near tie the other way, and the reference tells how much that changes.
            reference, inputs = reference_and_inputs(tiny(family), family, tmp_path)
            difference -= routed_like(shared, reference, inputs) - routed_like(alone, reference, inputs)
        np.testing.assert_allclose(difference, 0, rtol=0, atol=tolerance, err_msg=f"{ranks} ranks")


@pytest.mark.parametrize(
    "family, ranks, precision",
    [("qwen3", 2, "int4"), ("moe", 3, "int8"), ("omni", 4, "full"), ("hybrid_moe", 3, "int8")],
)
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

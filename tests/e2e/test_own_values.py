"""By default, a quantised file's weights are not rounded again, and an adapter is merged into their values."""

import numpy as np
import pytest
from adapters import Adapted
from chats import ask, question
from gguf_files import write_model
from quantized_models import Scheme, write
from test_packed_cache import packed_files

CHAT = question("Why is the sky blue by day, and red at sunset?")
SHUFFLED = Scheme(symmetric=False, shuffled=True)
FILES = {
    "Q4_0": lambda tiny, folder: write_model(tiny("qwen3"), folder / "a.gguf", "Q4_0"),
    "Q5_1": lambda tiny, folder: write_model(tiny("qwen3"), folder / "a.gguf", "Q5_1"),
    "awq": lambda tiny, folder: write(tiny("qwen3"), folder, "awq", Scheme(group=128, symmetric=False))[0],
    "experts_in_activation_order": lambda tiny, folder: write(tiny("moe"), folder, "gptq", SHUFFLED)[0],
}


def logprobs(user, model, precision, *options):
    answer = ask(user, model, CHAT, *options, precision=precision, tokens=1, logprobs=200)
    return {entry["id"]: entry["logprob"] for entry in answer["logprobs"][0]}


def distance(one, other):
    return np.sqrt(np.mean([(one[token] - other[token]) ** 2 for token in one.keys() & other.keys()]))


@pytest.mark.parametrize("name", FILES)
def test_the_weights_are_rounded_only_once(user, tiny, tmp_path, name):
    model = FILES[name](tiny, tmp_path)
    kept = logprobs(user, model, "auto")
    [packed] = packed_files(user)
    size = packed.stat().st_size
    assert logprobs(user, model, "auto", "--threads", 1, "--prefill-chunk", 1, "--no-cache") == kept

    # These kernels hardly round their inputs, so what error remains is that of the weights.
    user.environment["FOVEAL_ISA"] = "portable"
    packed.unlink()
    rounded = logprobs(user, model, "int8")
    assert size < 0.85 * packed_files(user)[0].stat().st_size
    exact = logprobs(user, model, "full")
    assert distance(logprobs(user, model, "auto"), exact) < distance(rounded, exact) / 2


def test_an_adapter_on_quantised_weights(user, tiny_qwen3, tmp_path):
    model, plain = write(tiny_qwen3, tmp_path, "gptq", SHUFFLED)
    adapted = Adapted(plain, tmp_path / "adapter", target_modules=["q_proj", "up_proj", "down_proj"], use_dora=True)
    adapted.check_answer(user, CHAT, model=model)
    kept, exact = (logprobs(user, model, precision, "--lora", adapted.folder) for precision in ("auto", "full"))
    assert distance(kept, exact) < distance(logprobs(user, model, "full"), exact) / 4

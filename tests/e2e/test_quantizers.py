"""Files from GPTQModel, llm-compressor and auto-round, against transformers on the weights that those tools mean."""

import os
import subprocess

import pytest
from chats import ROOT, STRIP, ask, question
from conftest import RELEASES
from reference import Reference, assert_close

pytestmark = pytest.mark.slow

TEXT = question("What is the capital of France?")
PICTURE = question(STRIP, "Read this.")
SEEING = {"vl", "vl_moe", "omni", "hybrid", "hybrid_moe"}
OF_FAMILIES = [
    ("qwen3", "w4a16-gptq"),
    ("vl", "w8a16-with-tower"),
    ("moe", "gptq-asymmetric"),
    ("vl_moe", "w4a16-asymmetric"),
    ("omni", "w4a16"),
    ("hybrid", "w8a8"),
    ("hybrid_moe", "w4a16"),
    ("next", "w4a16"),  # The tool cannot unpack its own zero points for a matrix of only eight rows.
]
OF_TINY = [("tiny", recipe) for recipe in ("awq", "awq-int8", "gptq", "gptq-v2-int8", "auto-round")]
OF_TRAINED = [("smollm", "gptq"), ("smolvlm", "w4a16-asymmetric")]


@pytest.fixture(scope="module")
def made(request, tiny, smollm, smolvlm, tmp_path_factory):
    """The folder with a subfolder for each model and recipe. One process makes all, since the tools start slowly."""
    models = {"tiny": tiny("qwen3"), "smollm": smollm, "smolvlm": smolvlm}
    has_releases = "FOVEAL_HUB_METADATA" in os.environ
    for family, release in RELEASES.items():
        models[family] = request.getfixturevalue("standin")(release, "--tiny") if has_releases else tiny(family)
    out = tmp_path_factory.mktemp("quantizers")
    command = [ROOT / "build/quantizer-venv/bin/python", ROOT / "tests/tools/quantize.py"]
    for name, recipe in OF_FAMILIES + OF_TINY + OF_TRAINED:
        command += [recipe, models[name], out / f"{name}-{recipe}"]
    subprocess.run(command, env=os.environ | {"HF_HUB_OFFLINE": "1"}, cwd=out, check=True)
    return out


@pytest.mark.parametrize("name, recipe", OF_FAMILIES + OF_TINY + OF_TRAINED[:1])
def test_a_file_gives_the_answer_of_its_dequantised_weights(user, made, name, recipe):
    folder, chat = made / f"{name}-{recipe}", PICTURE if name in SEEING else TEXT
    assert user.json("info", folder / "quantized")["model"]["quantization"]
    answer = ask(user, folder / "quantized", chat, "--ignore-eos", tokens=4)
    reference = Reference(folder / "plain")
    reference.check(reference.inputs(chat), answer)


def test_smolvlm_reads_a_picture(user, made):
    folder = made / "smolvlm-w4a16-asymmetric"
    answer = ask(user, folder / "quantized", PICTURE, "--max-image-tokens", 192, tokens=4)
    assert_close(answer, Reference(folder / "plain").follow(PICTURE, answer, size={"longest_edge": 1024}))

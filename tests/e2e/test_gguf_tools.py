"""Files from llama.cpp's own converter and quantiser, against transformers on their dequantised weights."""

import json
import shutil

import foveal
import gguf
import guessing
import llama_cpp_tools as tools
import numpy as np
import pytest
import retrievers
import standin as standin_tool
from adapters import Adapted
from chats import SCENE, STRIP, ask, question, turn
from clips import Clip, chat_of
from conftest import RELEASES
from gguf_files import QUANTIZED_TYPES, read_json
from hub_models import column
from reference import Reference, assert_close
from safetensors.torch import load_file, save_file
from test_transcribe import check_asr
from user import variant_of

pytestmark = pytest.mark.slow

TEXT_CHAT = [turn("system", "Be brief."), turn("user", "Grüße aus Köln! 為什麼? What is  9:41 + 0:19?")]
IMAGE_CHAT = question(SCENE, "What is it?")
TEXTS = ["The capital of China is Beijing.", "Grüße aus Köln 😀"]
SEEING = ["vl", "vl_moe", "omni", "hybrid", "hybrid_moe"]
LLAMA3_ROPE = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}


def conversions(model, out, sees=False):
    text = [model, "--outtype", "bf16", "--outfile", out / "model-BF16.gguf"]
    return [text, [model, "--mmproj", "--outtype", "bf16", "--outfile", out / "mmproj-BF16.gguf"]][: 1 + sees]


def matrices_in(file):
    """Each tensor's type and values. An expert's matrix counts alone."""
    for tensor in gguf.GGUFReader(file).tensors:
        values = gguf.dequantize(tensor.data, tensor.tensor_type)
        for index, matrix in enumerate(values if values.ndim == 3 else [values]):
            yield (tensor.name, index), (tensor.tensor_type.name, matrix)


def dequantized_reference(model, original, quantized):
    """transformers with the quantised file's values, and the types that those had.

    It knows nothing of the converter's names and orders. Each row of a weight is looked up by its content in the BF16
    file, and replaced by the row at that place of the quantised one. Where rows do not match, columns do.
    """
    rounded, by_row, by_column, unused = dict(matrices_in(quantized)), {}, {}, set()
    for key, (_, exact) in matrices_in(original):
        kind, values = rounded[key]
        if kind not in QUANTIZED_TYPES:
            continue
        unused.add(key)
        by_row |= {hash(row.tobytes()): (key, new) for row, new in zip(exact, values, strict=True)}
        if "ssm_out" in key[0]:
            by_column |= {hash(one.tobytes()): (key, new) for one, new in zip(exact.T, values.T, strict=True)}

    reference = Reference(model)
    for parameter in reference.model.parameters():
        weights = parameter.detach().numpy()
        for lines, known in (weights.reshape(-1, weights.shape[-1]), by_row), (weights.T, by_column):
            if lines.ndim != 2 or hash(lines[0].tobytes()) not in known:
                continue
            for line in lines:
                key, line[:] = known[hash(line.tobytes())]
                unused.discard(key)
    # transformers has no draft head, which the converter puts after the last layer.
    draft_head = f"blk.{reference.model.config.get_text_config().num_hidden_layers}."
    assert not [name for name, _ in unused if not name.startswith(draft_head)]
    return reference, {kind for kind, _ in rounded.values()}


@pytest.fixture(scope="module")
def originals(tiny, tmp_path_factory):
    models = {family: tiny(family) for family in [*RELEASES, "llama"]}
    root = tmp_path_factory.mktemp("originals")
    rope = LLAMA3_ROPE | {"original_max_position_embeddings": 64}
    models["llama3"] = variant_of(tiny("llama"), root / "llama3", rope_scaling=rope)
    yarn = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 64}
    models["yarn"] = variant_of(tiny("qwen3"), root / "yarn", rope_scaling=yarn)
    # Only this token tells Omni's file from Qwen3-VL's, and our tiny vocabulary always has it.
    models["vl_moe"] = shutil.copytree(tiny("vl_moe"), root / "vl_moe")
    for file in models["vl_moe"].glob("*.json"):
        file.write_text(file.read_text().replace("<|audio_pad|>", "<|spare_pad|>"))
    models["embedder"] = root / "embedder"
    retrievers.make_embedder(tiny("qwen3"), models["embedder"])
    return models


@pytest.fixture(scope="module")
def converted(originals, shared_folder):
    """A folder with a subfolder for each of the originals."""

    def fill(root):
        jobs = []
        for family, model in originals.items():
            (root / family).mkdir()
            jobs += conversions(model, root / family, family in SEEING)
        joined = [originals["hybrid_moe"], "--fuse-gate-up-exps", "--outtype", "bf16"]
        tools.convert(*jobs, [*joined, "--outfile", root / "hybrid_moe/joined.gguf"])

    return shared_folder("gguf-converted", fill)


def check_quantized(user, model, folder, chat, kind="Q4_K_M", tensor_types=None, options=()):
    """Gives the types that the file has."""
    file = user.home / f"model-{kind}.gguf"
    tools.quantize(folder / "model-BF16.gguf", file, kind, tensor_types)
    for mmproj in folder.glob("mmproj*"):
        (user.home / mmproj.name).symlink_to(mmproj)
    reference, types = dequantized_reference(model, folder / "model-BF16.gguf", file)
    answer = ask(user, file, chat, "--ignore-eos", *options)
    assert answer["notices"] == []
    reference.check(reference.inputs(chat), answer)
    return types


@pytest.mark.parametrize("family", [*RELEASES, "llama", "llama3", "yarn"])
def test_each_family(user, originals, converted, family):
    chat = IMAGE_CHAT if family in SEEING else TEXT_CHAT
    types = check_quantized(user, originals[family], converted / family, chat)
    assert "Q5_0" in types and types & {"Q4_K", "Q5_K"}


@pytest.mark.parametrize("family", ["vl", "hybrid"])
def test_a_release_with_its_own_tokenizer_and_template(user, standin, family):
    model, folder = standin(RELEASES[family], "--tiny"), user.home / "converted"
    folder.mkdir()
    tools.convert(*conversions(model, folder, sees=True))
    chat = [*TEXT_CHAT, turn("assistant", "สวัสดี"), *IMAGE_CHAT]
    assert_same(ask(user, folder / "model-BF16.gguf", chat), ask(user, model, chat))


def assert_same(found, expected):
    assert (found["prompt_token_ids"], found["token_ids"]) == (expected["prompt_token_ids"], expected["token_ids"])
    np.testing.assert_allclose(column(found, "logprob"), column(expected, "logprob"), rtol=0, atol=0.005)


def test_smollm_with_every_type(user, smollm, tmp_path):
    tools.convert(*conversions(smollm, tmp_path))
    # Only the rows of the down projection are whole super-blocks.
    chosen = {rf"blk\.{layer}\.ffn_down": kind for layer, kind in enumerate(QUANTIZED_TYPES, 12)}
    assert check_quantized(user, smollm, tmp_path, TEXT_CHAT, "Q8_0", chosen) == {"F32", *QUANTIZED_TYPES}
    answer = user.json("run", tmp_path / "model-Q8_0.gguf", "-p", "What is the capital of France?")
    assert "Paris" in answer["text"] and answer["finish_reason"] == "stop"


def test_smolvlm(user, smolvlm, tmp_path):
    tools.convert(*conversions(smolvlm, tmp_path, sees=True))
    original, file = tmp_path / "model-BF16.gguf", tmp_path / "model-Q8_0.gguf"
    tools.quantize(original, file, "Q8_0")
    chat = question(STRIP, "Describe this image.")
    answer = ask(user, file, chat, "--max-image-tokens", 192)
    reference, _ = dequantized_reference(smolvlm, original, file)
    assert_close(answer, reference.follow(chat, answer, size={"longest_edge": 1024}))


@pytest.mark.parametrize("family", ["llama", "vl_moe", "hybrid"])
def test_an_adapter_meets_the_rows_that_the_converter_reordered(user, originals, converted, tmp_path, family):
    targets = r".*\.([qko]_proj|in_proj_\w+|out_proj|qkv)"
    experts = ["experts.gate_up_proj"] if family == "vl_moe" else None
    adapted = Adapted(originals[family], tmp_path / "adapter", target_modules=targets, target_parameters=experts)
    chat = IMAGE_CHAT if family in SEEING else TEXT_CHAT
    adapted.check_answer(user, chat, model=converted / family / "model-BF16.gguf")


def test_ranks_cut_reordered_heads_and_whole_super_blocks(user, originals, converted):
    check_quantized(
        user, originals["hybrid_moe"], converted / "hybrid_moe", TEXT_CHAT, options=["--tensor-parallel", 2]
    )


def test_experts_with_their_gates_joined(user, originals, converted):
    joined = converted / "hybrid_moe/joined.gguf"
    assert any("gate_up_exps" in tensor.name for tensor in gguf.GGUFReader(joined).tensors)
    assert_same(ask(user, joined, TEXT_CHAT), ask(user, originals["hybrid_moe"], TEXT_CHAT))


@pytest.mark.parametrize("options", [[], ["--no-tensor-first-split"]])
def test_a_split_file(user, converted, tmp_path, options):
    whole = converted / "moe/model-BF16.gguf"
    tools.split(whole, tmp_path / "model", "--split-max-tensors", 20, *options)
    parts = sorted(tmp_path.glob("model-*.gguf"))
    assert len(parts) > 2
    assert ask(user, parts[1], TEXT_CHAT)["logprobs"] == ask(user, whole, TEXT_CHAT)["logprobs"]


@pytest.mark.parametrize("family", ["vl", "omni"])
def test_video_and_sound(user, originals, converted, tmp_path, family):
    chat = chat_of(Clip.video(tmp_path / "a.mkv", 30, 10, sound=3.37), "What happens?")
    assert_same(ask(user, converted / family / "model-BF16.gguf", chat), ask(user, originals[family], chat))


@pytest.mark.parametrize("maker, arguments", [("tiny", ["asr"]), ("standin", ["Qwen3-ASR-0.6B", "--tiny"])])
def test_speech_to_text(user, request, tmp_path, maker, arguments):
    model, golden, folder = tmp_path / "model", tmp_path / "golden", tmp_path / "converted"
    shutil.copytree(request.getfixturevalue(maker)(*arguments), model)
    config = read_json(model / "config.json")
    # The converter takes the numbers of the three convolutions for those of layers.
    config["thinker_config"]["audio_config"] |= {"encoder_layers": 4, "num_hidden_layers": 4}
    (model / "config.json").write_text(json.dumps(config))
    standin_tool.write_weights(model, seed=0, outliers=False)
    standin_tool.to_asr_hf_layout(shutil.copytree(model, golden))
    folder.mkdir()
    tools.convert(*conversions(model, folder, sees=True))
    file = folder / "model-BF16.gguf"
    check_asr(user, file, golden, 17.3)

    def heard(model, *options):
        return user.json("transcribe", model, "a.wav", "--precision", "full", "--max-tokens", 9, *options)["segments"]

    for options in [], ["--language", "de", "--prompt", "Köln", "--piece-seconds", 8]:
        assert heard(file, *options) == heard(model, *options)
    tools.quantize(file, folder / "model-Q4_K_M.gguf", "Q4_K_M")
    assert user.json("transcribe", folder / "model-Q4_K_M.gguf", "a.wav", "--max-tokens", 9)["segments"][0]["end"] > 17
    (folder / "mmproj-BF16.gguf").unlink()
    assert "no mmproj" in user.error(2, "transcribe", file, "a.wav")


@pytest.mark.parametrize("family", ["omni", "hybrid"])
def test_a_model_without_its_mmproj_reads_text(user, originals, converted, tmp_path, family):
    (tmp_path / "alone.gguf").symlink_to(converted / family / "model-BF16.gguf")
    assert_same(ask(user, "alone.gguf", TEXT_CHAT), ask(user, originals[family], TEXT_CHAT))
    assert "no mmproj" in user.error(2, "run", "alone.gguf", SCENE, "-p", "Hi")


@pytest.mark.parametrize("family", ["hybrid_moe", "next"])
def test_the_draft_head_makes_the_same_guesses(build, originals, converted, family):
    request = {"body": guessing.chat("What is this?", temperature=0, max_tokens=12), "asked": 2}
    found, expected = (
        guessing.probe(build, model, [request], draft="mtp", is_reference=True)[0]["guesses"]
        for model in (converted / family / "model-BF16.gguf", originals[family])
    )
    assert len(expected) > 5 and found == expected


def test_an_embedder(originals, converted):
    with (
        foveal.Model(converted / "embedder/model-BF16.gguf") as found,
        foveal.Model(originals["embedder"], precision="full") as expected,
    ):
        for query in False, True:
            np.testing.assert_allclose(found.embed(TEXTS, query=query), expected.embed(TEXTS, query=query), atol=1e-4)


def test_a_reranker_whose_head_is_cut_to_two_rows(standin, tmp_path):
    # The converter knows a reranker by its folder's name.
    model = shutil.copytree(standin("Qwen3-0.6B", "--tiny"), tmp_path / "Qwen3-Reranker")
    config, tensors = read_json(model / "config.json"), load_file(model / "model.safetensors")
    (model / "config.json").write_text(json.dumps(config | {"tie_word_embeddings": False}))
    tensors["lm_head.weight"] = tensors["model.embed_tokens.weight"].flip(0)
    save_file(tensors, model / "model.safetensors", {"format": "pt"})
    tools.convert(*conversions(model, tmp_path))
    with (
        foveal.Model(tmp_path / "model-BF16.gguf") as found,
        foveal.Model(model, precision="full", task="rerank") as expected,
    ):
        np.testing.assert_allclose(found.rerank("Where?", TEXTS), expected.rerank("Where?", TEXTS), atol=1e-4)
        with pytest.raises(foveal.InputError, match="can only rerank"):
            found.generate("Hi")

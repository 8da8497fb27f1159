"""GGUF files that the `gguf` package writes: their types, their metadata, their mmproj, and what is wrong with some."""

import struct
import subprocess

import gguf
import numpy as np
import pytest
from chats import PIXEL, ask, question
from gguf import GGMLQuantizationType as Type
from gguf_files import QUANTIZED_TYPES, read_json, write_as_ollama, write_gguf, write_mmproj, write_model

CHAT = question("Grüße aus Köln! <think> 為什麼?")
PICTURE = question(PIXEL, "Which colour?")


@pytest.fixture(scope="module")
def text_file(tiny_qwen3, tmp_path_factory):
    return write_model(tiny_qwen3, tmp_path_factory.mktemp("text") / "tiny.gguf", "Q8_0")


@pytest.fixture
def vl_file(tiny_vl, tmp_path):
    return write_model(tiny_vl, tmp_path / "models/tiny-BF16.gguf", "BF16")


def numbers(user, model, chat, *options):
    answer = ask(user, model, chat, *options, tokens=2, logprobs=5)
    return answer["prompt_token_ids"], answer["logprobs"]


@pytest.mark.parametrize("first_column", [0, 304])
def test_every_type_decodes_exactly_as_the_gguf_package_does(build, tmp_path, first_column):
    """Any bytes are a block, so random ones reach every field."""
    random, tensors = np.random.default_rng(0), {}
    for name in ["F32", "F16", "BF16", *QUANTIZED_TYPES]:
        weights, size = gguf.GGML_QUANT_SIZES[Type[name]]
        tensors[name] = random.integers(0, 256, (33, 768 // weights * size), np.uint8), Type[name]
    write_gguf(tmp_path / "types.gguf", "llama", {}, tensors, alignment=128)
    subprocess.run([build / "gguf_probe", tmp_path / "types.gguf", tmp_path, str(first_column)], check=True)
    for name, (data, kind) in tensors.items():
        with np.errstate(invalid="ignore"):
            expected = gguf.dequantize(data, kind)[1:, first_column:]
        assert np.isfinite(expected).mean() > 0.8
        np.testing.assert_array_equal(np.fromfile(tmp_path / name, np.float32), expected.ravel(), err_msg=name)


def test_plain_numbers_run_at_full_precision_as_the_folder_does(user, tiny_qwen3, tmp_path):
    file = write_model(tiny_qwen3, tmp_path / "no extension", "BF16")
    assert numbers(user, file, CHAT, "--precision", "auto") == numbers(user, tiny_qwen3, CHAT)


def test_version_2_and_split_files_give_the_same_answer(user, tiny_qwen3, text_file, tmp_path):
    expected = numbers(user, text_file, CHAT)
    (tmp_path / "merged-00001-of-00002.GGUF").write_bytes(b"GGUF\2" + text_file.read_bytes()[5:])
    assert numbers(user, "merged-00001-of-00002.GGUF", CHAT) == expected

    write_model(tiny_qwen3, tmp_path / "tiny.gguf", "Q8_0", split_max_tensors=20)
    assert numbers(user, "tiny-00002-of-00003.gguf", CHAT) == expected
    (tmp_path / "tiny-00003-of-00003.gguf").rename(tmp_path / "third.gguf")
    assert "tiny-00003-of-00003.gguf is missing" in user.error(2, "run", "tiny-00001-of-00003.gguf", "-p", "Hi")
    assert "holds part 3 of 3" in user.error(2, "run", "third.gguf", "-p", "Hi")


def test_sampling_defaults_come_from_the_metadata(user, tiny_qwen3, tmp_path):
    sampling = {"general.sampling.temp": 0.7, "general.sampling.top_k": 20, "general.sampling.top_p": 0.8}
    file = write_model(tiny_qwen3, tmp_path / "tiny.gguf", metadata=sampling | {"general.sampling.mirostat": 2})
    options = ["-p", "Hi", "--precision", "full", "--seed", 1, "--max-tokens", 12]
    answer = user.json("run", file, *options)
    assert answer["token_ids"] == user.json("run", tiny_qwen3, *options)["token_ids"]
    assert answer["token_ids"] != user.json("run", file, *options, "--temperature", 0)["token_ids"]
    assert "general.sampling.mirostat" in answer["notices"][0]


def test_an_answer_also_ends_at_an_end_token_that_the_metadata_does_not_name(user, tiny_qwen3, tmp_path):
    config = read_json(tiny_qwen3 / "config.json")
    # With the layers silenced and every embedding alike, the output head alone chooses.
    head = np.zeros((config["vocab_size"], 128), np.float32)
    tensors = {"token_embd.weight": head + 1, "output.weight": head}
    head[config["bos_token_id"]] = 1
    for layer in range(4):
        tensors |= {f"blk.{layer}.{norm}_norm.weight": np.zeros(128, np.float32) for norm in ("attn", "ffn")}
    answer = user.json(
        "run", write_model(tiny_qwen3, tmp_path / "a.gguf", tensors=tensors), "-p", "Hi", "--max-tokens", 3
    )
    assert (answer["text"], answer["finish_reason"]) == ("", "stop")


def test_the_mmproj_is_found_or_given(user, tiny_vl, vl_file, tmp_path):
    expected = numbers(user, tiny_vl, PICTURE)
    assert numbers(user, vl_file, CHAT) == numbers(user, tiny_vl, CHAT)
    assert "no mmproj file lies beside" in user.error(2, "run", vl_file, PIXEL, "-p", "Hi")

    other = write_mmproj(tiny_vl, tmp_path / "other.gguf", gain=2)
    write_mmproj(tiny_vl, vl_file.with_name("mmproj-F32.gguf"))
    assert numbers(user, vl_file, PICTURE) == expected
    # The packed weights of the first tower are in the cache by now.
    assert numbers(user, vl_file, PICTURE, "--mmproj", other) != expected

    (vl_file.parent / "BF16").mkdir()
    assert numbers(user, vl_file.rename(vl_file.parent / "BF16" / vl_file.name), PICTURE) == expected


def test_a_file_of_ollama_has_its_own_tower(user, tiny_vl, tmp_path):
    blob = write_as_ollama(tiny_vl, tmp_path / "sha256-0123")
    assert numbers(user, blob, PICTURE) == numbers(user, tiny_vl, PICTURE)
    assert user.json("run", blob, "-p", "Hi", "--max-tokens", 1)["notices"] == []


def test_among_the_mmproj_files_of_several_models(user, tiny_vl, vl_file):
    for name in "one", "two":
        write_mmproj(tiny_vl, vl_file.with_name(f"mmproj-{name}-F32.gguf"), {"general.name": name}, gain=2)
    assert "could both be the mmproj" in user.error(2, "run", vl_file, "-p", "Hi")
    write_mmproj(tiny_vl, vl_file.with_name("Tiny.mmproj-f32.gguf"), {"general.name": None})
    assert numbers(user, vl_file, PICTURE) == numbers(user, tiny_vl, PICTURE)


@pytest.mark.parametrize(
    "metadata, cause",
    [
        ({"clip.vision.projection_dim": 256}, "width 256 and not 128"),
        ({"clip.projector_type": "gemma3"}, "another family"),
        ({"clip.vision.is_deepstack_layers": None}, "0 DeepStack layers and not 3"),
    ],
)
def test_the_mmproj_of_another_model(user, tiny_vl, vl_file, metadata, cause):
    mmproj = write_mmproj(tiny_vl, vl_file.with_name("mmproj.gguf"), metadata)
    assert cause in user.error(2, "run", vl_file, "--mmproj", mmproj, "-p", "Hi")
    assert cause in user.error(2, "run", vl_file, PIXEL, "-p", "Hi")
    assert cause in user.json("run", vl_file, "-p", "Hi", "--max-tokens", 1)["notices"][0]


def test_an_mmproj_in_the_wrong_place(user, tiny_vl, text_file, tmp_path):
    mmproj = write_mmproj(tiny_vl, tmp_path / "mmproj.gguf")
    assert "only a model's encoders" in user.error(2, "run", mmproj, "-p", "Hi")
    assert "reads only text" in user.error(2, "run", text_file, "--mmproj", mmproj, "-p", "Hi")
    assert "is no GGUF file" in user.error(2, "run", tiny_vl, "--mmproj", mmproj, "-p", "Hi")


@pytest.mark.parametrize(
    "changes, cause",
    [
        ({"architecture": "gemma3"}, 'the architecture "gemma3"'),
        ({"endianess": gguf.GGUFEndian.BIG}, "big-endian"),
        ({"metadata": {"general.type": "adapter"}}, "LoRA adapter"),
        ({"metadata": {"tokenizer.ggml.model": "llama"}}, "byte-level BPE"),
        ({"metadata": {"tokenizer.ggml.pre": "tekken"}}, 'the pre-tokenizer "tekken"'),
        ({"metadata": {"tokenizer.ggml.eos_token_id": 9999}}, "one of the tokens"),
        ({"metadata": {"qwen3.block_count": None}}, 'lacks "qwen3.block_count"'),
        ({"metadata": {"qwen3.block_count": 5}}, "lacks blk.4.attn_norm.weight"),
        ({"metadata": {"qwen3.feed_forward_length": 512}}, "[256, 128] where the metadata means [512, 128]"),
        ({"metadata": {"qwen3.attention.causal": False}}, "must be true"),
        ({"tensors": {"blk.0.ffn_down.weight": (np.zeros((128, 66), np.uint8), Type.IQ2_XXS)}}, "as IQ2_XXS"),
    ],
)
def test_a_file_that_cannot_run(user, tiny_qwen3, tmp_path, changes, cause):
    assert cause in user.error(2, "run", write_model(tiny_qwen3, tmp_path / "tiny.gguf", **changes), "-p", "Hi")


def test_a_tensor_that_nothing_uses_is_reported(user, tiny_qwen3, tmp_path):
    file = write_model(tiny_qwen3, tmp_path / "a.gguf", tensors={"blk.0.attn_sinks.weight": np.ones(8, np.float32)})
    assert "blk.0.attn_sinks.weight" in user.json("run", file, "-p", "Hi", "--max-tokens", 1)["notices"][0]


def test_a_damaged_file(user, text_file, tmp_path):
    whole = text_file.read_bytes()
    shape = whole.index(b"blk.1.ffn_up.weight") + len(b"blk.1.ffn_up.weight") + 4

    def patched(place, number):
        return whole[:place] + struct.pack("<Q", number) + whole[place + 8 :]

    for content, cause in [
        (b"", "does not start as a GGUF"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"GGUF\1" + whole[5:], "version 1"),
        (whole[:5000], "cut off inside its header"),
        (whole[:-100_000], "cut off, 100 kB short"),
        (patched(8, 1 << 60), "tensors, and the limit is"),
        (patched(whole.index(b"tokenizer.ggml.tokens") + 29, 1 << 40), "items in a list"),
        (patched(shape, 1 << 62), "impossible shape"),
        (patched(shape, 100), "not whole blocks"),
        (patched(shape + 20, 0), "overlaps"),
        (patched(shape + 20, 7), "not aligned"),
    ]:
        (tmp_path / "tiny.gguf").write_bytes(content)
        assert cause in user.error(2, "run", "tiny.gguf", "-p", "Hi")


@pytest.mark.parametrize("kind, is_kept", [("Q8_0", True), ("Q4_0", False)])
def test_a_plain_tower_stays_in_16_bits_only_beside_an_8_bit_model(user, tiny_vl, tmp_path, kind, is_kept):
    model = write_model(tiny_vl, tmp_path / "models/tiny.gguf", kind)
    write_mmproj(tiny_vl, tmp_path / "models/mmproj.gguf")
    report = user.run("bench", model, PIXEL, "--rounds", 1, "--max-tokens", 2, "--profile").stdout
    formats = {line.split()[2] for line in report.splitlines() if line.startswith("matmul ")}
    assert formats == {"grouped", "tower"} | (set() if is_kept else {"int8"})

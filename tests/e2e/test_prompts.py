"""Prompt ids, patches and positions against transformers' processors."""

import copy
import functools
import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from transformers import AutoConfig, AutoModel, AutoProcessor

QUESTION = "What is in the picture?"
CALL = {"type": "function", "function": {"name": "weather", "arguments": {"city": "Köln <3", "days": [1, 2.5]}}}
CHATS = [
    [{"role": "user", "content": "Hello"}],
    [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": " Is 1 < 2?\n\n"},
        {"role": "assistant", "content": "Yes.", "reasoning_content": "One is less."},
        {"role": "user", "content": "<b>Why</b>, 為什麼?"},
    ],
    [
        {"role": "user", "content": "Will it rain?"},
        {"role": "assistant", "content": "Let me look.", "reasoning_content": "I need data.", "tool_calls": [CALL] * 2},
        {"role": "tool", "content": "dry"},
        {"role": "tool", "content": "wet"},
    ],
]

load_processor = functools.cache(AutoProcessor.from_pretrained)


@pytest.fixture(params=["tiny", pytest.param("released", marks=pytest.mark.slow)])
def qwen_vl(request):
    fixture = request.getfixturevalue
    return fixture("tiny_vl") if request.param == "tiny" else fixture("standin")("Qwen3-VL-2B-Instruct", "--tiny")


@pytest.fixture(params=["tiny_qwen3", "smollm", pytest.param("released", marks=pytest.mark.slow)])
def text_model(request):
    fixture = request.getfixturevalue
    return fixture("standin")("Qwen3-0.6B", "--tiny") if request.param == "released" else fixture(request.param)


@pytest.fixture
def picture(tmp_path):
    """Gives a message's part for a new picture of noise."""
    random = np.random.default_rng(0)

    def make(width, height):
        path = tmp_path / f"{random.integers(1 << 62)}.png"
        Image.frombytes("RGB", (width, height), random.bytes(width * height * 3)).save(path, compress_level=0)
        return {"type": "image", "path": str(path)}

    return make


def turn(role, *parts):
    return {"role": role, "content": [{"type": "text", "text": p} if isinstance(p, str) else p for p in parts]}


def with_parts(chat):
    return [message | turn(message["role"], message["content"]) for message in chat]


def conversation(picture):
    return [
        turn("system", "Be brief."),
        turn("user", "Look: ", picture(90, 300), QUESTION),
        turn("assistant", "Noise."),
        turn("user", picture(200, 70), "And ", "here?"),
    ]


def reference_inputs(model, messages, **options):
    return load_processor(model).apply_chat_template(
        copy.deepcopy(messages),
        add_generation_prompt=True,
        tokenize=True,
        return_dict=True,
        return_tensors="pt",
        processor_kwargs=options,
    )


def assert_spans_cover_placeholders(prompt, model):
    covered = [span["offset"] + i for span in prompt.spans for i in range(span["tokens"])]
    assert covered == np.flatnonzero(np.equal(prompt.ids, load_processor(model).image_token_id)).tolist()
    assert sum(media[-1] for media in prompt.media) == len(covered)


def assert_positions_count_up(prompt):
    assert prompt.positions == [[i] * 3 for i in range(len(prompt.ids))]
    assert prompt.next_position == len(prompt.ids)


@functools.cache
def weightless(model):
    with torch.device("meta"):
        return AutoModel.from_config(AutoConfig.from_pretrained(model))


def assert_matches_qwen(prompt, model, inputs):
    assert prompt.ids == inputs["input_ids"][0].tolist()
    assert_spans_cover_placeholders(prompt, model)
    if "pixel_values" not in inputs:
        return assert_positions_count_up(prompt)
    assert [span["grid"] for span in prompt.spans] == inputs["image_grid_thw"][:, 1:].tolist()
    assert np.array_equal(prompt.patches, inputs["pixel_values"].flatten())
    positions, delta = weightless(model).get_rope_index(
        inputs["input_ids"], inputs["mm_token_type_ids"], inputs["image_grid_thw"]
    )
    assert prompt.positions == positions[:, 0].T.tolist()
    assert prompt.next_position == len(prompt.ids) + delta.item()


def assert_matches_smolvlm(prompt, model, inputs):
    assert prompt.ids == inputs["input_ids"][0].tolist()
    assert_spans_cover_placeholders(prompt, model)
    assert_positions_count_up(prompt)
    if "pixel_values" in inputs:
        tiles = inputs["pixel_values"][0]
        assert [span["grid"] for span in prompt.spans] == [[32, 32]] * len(tiles)
        assert np.array_equal(prompt.patches, torch.nn.functional.unfold(tiles, 16, stride=16).mT.flatten())


def test_text_models_give_the_references_ids(build_prompts, text_model):
    cases = [(chat, think) for chat in CHATS for think in (None, True, False)]
    requests = [{"messages": with_parts(chat)} | ({} if think is None else {"think": think}) for chat, think in cases]
    for (chat, think), prompt in zip(cases, build_prompts(text_model, requests), strict=True):
        options = {} if think is None else {"enable_thinking": think}
        expected = load_processor(text_model).apply_chat_template(chat, add_generation_prompt=True, **options)
        assert prompt.ids == expected["input_ids"]
        assert_positions_count_up(prompt)


def test_qwen_vl_gives_the_references_ids_patches_and_positions(build_prompts, qwen_vl, picture):
    sizes = [(640, 536), (305, 30), (30, 305), (1, 1), (400, 720), (432, 336), (2000, 10), (16, 16), (512, 256)]
    chats = [[turn("user", picture(*size), QUESTION)] for size in sizes]
    chats += [[turn("user", picture(320, 240), picture(320, 240))], conversation(picture), *map(with_parts, CHATS)]
    for chat, prompt in zip(chats, build_prompts(qwen_vl, [{"messages": chat} for chat in chats]), strict=True):
        assert_matches_qwen(prompt, qwen_vl, reference_inputs(qwen_vl, chat))


def test_a_bound_on_qwen_vls_tokens_acts_as_the_references_pixel_limit(build_prompts, qwen_vl, picture):
    chat = [turn("user", picture(900, 700), QUESTION)]
    bounds = [1, 7, 64, 300]
    prompts = build_prompts(qwen_vl, [{"messages": chat, "max_image_tokens": bound} for bound in bounds])
    for bound, prompt in zip(bounds, prompts, strict=True):
        size = {"shortest_edge": 1, "longest_edge": bound * 32 * 32}
        assert_matches_qwen(prompt, qwen_vl, reference_inputs(qwen_vl, chat, size=size))
        assert "`max_image_tokens`" in prompt.notices[0]


def test_settings_as_transformers_saves_them_are_read(build_prompts, tiny_vl, picture, tmp_path):
    model = tmp_path / "saved"
    options = {
        "min_pixels": 4096,
        "max_pixels": 50000,
        "image_mean": [0.48, 0.46, 0.41],
        "image_std": [0.27, 0.26, 0.3],
    }
    AutoProcessor.from_pretrained(tiny_vl, **options).save_pretrained(model)
    shutil.copy(tiny_vl / "config.json", model)
    assert "image_processor" in json.loads((model / "processor_config.json").read_text())
    chat = [turn("user", picture(500, 300), picture(20, 30), QUESTION)]
    (prompt,) = build_prompts(model, [{"messages": chat}])
    assert_matches_qwen(prompt, model, reference_inputs(model, chat))
    assert prompt.media == [[500, 300, 288, 160, 45], [20, 30, 64, 96, 6]]


def test_a_raw_prompt_gives_the_references_ids(build_prompts, qwen_vl, picture):
    text = "<|im_start|>a<|vision_start|><|image_pad|><|vision_end|>b<|vision_start|><|image_pad|><|vision_end|>"
    parts = [picture(100, 300), picture(300, 100)]
    (prompt,) = build_prompts(qwen_vl, [{"messages": [turn("user", *parts, text)], "raw": True}])
    images = [Image.open(part["path"]) for part in parts]
    assert_matches_qwen(prompt, qwen_vl, load_processor(qwen_vl)(text=text, images=images, return_tensors="pt"))


def test_smolvlm_gives_the_references_ids_and_patches(build_prompts, smolvlm, picture):
    sizes = [(640, 536), (305, 30), (1, 1), (333, 1000), (2500, 626), (4100, 1)]
    chats = [[turn("user", picture(*size), QUESTION)] for size in sizes]
    chats += [conversation(picture), with_parts(CHATS[1])]
    for chat, prompt in zip(chats, build_prompts(smolvlm, [{"messages": chat} for chat in chats]), strict=True):
        assert_matches_smolvlm(prompt, smolvlm, reference_inputs(smolvlm, chat))


def test_a_bound_on_smolvlms_tokens_acts_as_a_shorter_longest_edge(build_prompts, smolvlm, picture):
    chat = [turn("user", picture(1200, 700), QUESTION)]
    edges = {64: 512, 319: 512, 320: 1024, 831: 1536, 832: 2048}
    prompts = build_prompts(smolvlm, [{"messages": chat, "max_image_tokens": bound} for bound in edges])
    for edge, prompt in zip(edges.values(), prompts, strict=True):
        assert_matches_smolvlm(prompt, smolvlm, reference_inputs(smolvlm, chat, size={"longest_edge": edge}))
        assert len(prompt.notices) == (edge < 1200)


@pytest.mark.parametrize("changes", [{"do_image_splitting": False}, {"size": {"longest_edge": 700}, "resample": 3}])
def test_smolvlms_other_settings_are_followed(build_prompts, smolvlm, picture, tmp_path, changes):
    model = shutil.copytree(smolvlm, tmp_path / "model", ignore=shutil.ignore_patterns("*.safetensors"))
    settings = model / "preprocessor_config.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | changes))
    chat = [turn("user", picture(301, 555), QUESTION)]
    (prompt,) = build_prompts(model, [{"messages": chat}])
    assert_matches_smolvlm(prompt, model, reference_inputs(model, chat))


def test_quoted_markers_are_tokenised_as_text(build_prompts, smolvlm):
    text = "Is <image> or <end_of_utterance> special?"
    (prompt,) = build_prompts(smolvlm, [{"messages": [turn("user", text)]}])
    encode = load_processor(smolvlm).tokenizer.encode
    inside = encode(f"User: {text}", split_special_tokens=True)
    assert prompt.ids == encode("<|im_start|>") + inside + encode("<end_of_utterance>\nAssistant:")

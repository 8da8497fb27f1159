"""Video and sound against transformers: the prompts, and the answers of tiny random models."""

import json
from fractions import Fraction

import numpy as np
import pytest
from chats import SCENE, ask
from clips import Clip, chat_of, reference_inputs
from marks import STANDIN_IS_SLOW
from reference import TOLERANCE, reference_of

CASES = {
    "video": lambda folder: [Clip.video(folder / "a.mkv", 30, 12)],
    "two_rates": lambda folder: [
        Clip.video(folder / "a.mkv", 75, Fraction(30000, 1001)),
        Clip.video(folder / "b.mkv", 10, 5, size=(64, 130)),
    ],
    "31_seconds": lambda folder: [Clip.sound(folder / "a.wav", 31)],
    "video_with_sound": lambda folder: [Clip.video(folder / "a.mkv", 30, 10, sound=3.37)],
    "image_and_video_with_sound": lambda folder: [SCENE, Clip.video(folder / "a.mkv", 20, 5, sound=2.5)],
}


def check_clips(user, model, items, *options, tolerance=TOLERANCE):
    answer = ask(user, model, chat_of(*items, "What happens?"), "--ignore-eos", *options)
    reference = reference_of(model)
    inputs = reference_inputs(reference.processor, *items, "What happens?")
    reference.check(inputs, answer, tolerance)


@pytest.mark.parametrize("case", ["video", "two_rates", "image_and_video_with_sound"])
@pytest.mark.parametrize("family", ["vl", "vl_moe"])
@STANDIN_IS_SLOW
def test_qwen3_vl(user, model_of, tmp_path, family, case):
    check_clips(user, model_of(family), CASES[case](tmp_path))


@pytest.mark.parametrize("case", CASES)
@STANDIN_IS_SLOW
def test_omni(user, model_of, tmp_path, case):
    check_clips(user, model_of("omni"), CASES[case](tmp_path))


@pytest.mark.parametrize("seconds", [0.53, 1.09, 8.3])
def test_the_reference_device_hears_within_float32s_rounding(user, tiny, tmp_path, seconds):
    """Less than a chunk, a short last chunk, and a window of only that chunk."""
    check_clips(user, tiny("omni"), [Clip.sound(tmp_path / "a.wav", seconds)], "--device", "reference", tolerance=1e-4)


@pytest.mark.parametrize(
    "count, rate, size, fps, most",
    [(75, 30, (200, 150), 2, 768), (50, 25, (20, 90), 3, 768), (3, 24, (64, 64), 2, 768), (90, 9, (70, 50), 2, 7)],
)
def test_qwen3_vl_takes_the_references_frames(build_prompts, tiny_vl, tmp_path, count, rate, size, fps, most):
    clip = Clip.video(tmp_path / "a.mkv", count, rate, size)
    [prompt] = build_prompts(tiny_vl, [{"messages": chat_of("Look: ", clip, "?"), "fps": fps, "max_frames": most}])
    processor = reference_of(tiny_vl).processor
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(processor.video_processor, "max_frames", most)
        expected = reference_inputs(processor, "Look: ", clip, "?", fps=fps)
    assert prompt.ids == expected["input_ids"][0].tolist()
    np.testing.assert_array_equal(prompt.patches, expected["pixel_values_videos"].flatten())


@pytest.mark.parametrize(
    "count, rate, fps, sound",
    [(53, 10, 2, None), (40, 10, 3, 9.5), (60, 5, 0.5, 3), (20, 10, 2, 1.15), (12, 12, 2, 1)],
    ids=["silent", "sound_goes_on", "sound_ends_first", "columns_reach_furthest", "fewer_than_four"],
)
def test_omni_takes_the_references_frames_and_positions(build_prompts, tiny, tmp_path, count, rate, fps, sound):
    model = tiny("omni")
    clip = Clip.video(tmp_path / "a.mkv", count, rate, (400, 40), sound)
    [prompt] = build_prompts(model, [{"messages": chat_of(clip, "?"), "fps": fps}])
    reference = reference_of(model)
    expected = reference_inputs(reference.processor, clip, "?", fps=fps)
    assert prompt.ids == expected["input_ids"][0].tolist()
    np.testing.assert_array_equal(prompt.patches, expected["pixel_values_videos"].flatten())

    positions, delta = reference.model.get_rope_index(
        expected["input_ids"],
        video_grid_thw=expected["video_grid_thw"],
        attention_mask=expected["attention_mask"],
        use_audio_in_video=bool(sound),
        audio_seqlens=sound and expected["feature_attention_mask"].sum(-1),
        second_per_grids=expected["video_second_per_grid"],
    )
    np.testing.assert_allclose(prompt.positions, positions[:, 0].T, rtol=1e-6)
    assert prompt.next_position == pytest.approx(len(prompt.ids) + delta.item())


@pytest.mark.parametrize("samples", [201, 479, 16000, 16161, 40000])
def test_mel_frames(build_prompts, tiny, tmp_path, samples):
    clip = Clip.sound(tmp_path / "a.wav", samples / 16000)
    [prompt] = build_prompts(tiny("omni"), [{"messages": chat_of(clip)}])
    expected = reference_inputs(reference_of(tiny("omni")).processor, clip)
    assert prompt.ids == expected["input_ids"][0].tolist()
    frames = expected["input_features"][0].T
    # The reference's own float32 transform errs by this much in the quietest bins.
    np.testing.assert_allclose(prompt.mel[: len(frames)], frames, rtol=0, atol=1e-4)
    assert not prompt.mel[len(frames) :].any()


@pytest.mark.parametrize("precision", ["full", "int8", "int4"])
def test_threads_and_chunks_change_no_bit(user, tiny, tmp_path, precision):
    model = tiny("omni")
    vocabulary = json.loads((model / "config.json").read_text())["thinker_config"]["text_config"]["vocab_size"]
    chat = chat_of(Clip.video(tmp_path / "a.mkv", 20, 2, sound=10), "?")

    def steps(threads, chunk):
        options = ["--threads", threads, "--prefill-chunk", chunk, "--max-frames", 6, "--max-video-tokens", 50]
        return ask(user, model, chat, *options, "--ignore-eos", precision=precision, tokens=3, logprobs=vocabulary)

    expected = steps(1, 0)["logprobs"]
    assert [steps(threads, chunk)["logprobs"] == expected for threads, chunk in [(2, 1), (7, 7), (2, 64)]] == [True] * 3

"""SmolVLM2 as it is published, against transformers in float32. It is the one trained model that takes video."""

from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest
import torch
import transformers
from chats import HOUSE, SCENE, STRIP, ask, question
from clips import Clip, chat_of, ffmpeg
from PIL import Image
from reference import assert_close, reference_of
from user import variant_of


def video_inputs(processor, *items, **options):
    """What the model gets for a question of texts and one clip."""
    (clip,) = (item for item in items if isinstance(item, Clip))
    text = processor.apply_chat_template(chat_of(*items), add_generation_prompt=True, tokenize=False)
    count = len(clip.frames)
    metadata = {"total_num_frames": count, "fps": float(clip.rate), "duration": count / float(clip.rate)}
    options |= {"video_metadata": [[metadata]], "do_sample_frames": True}
    return processor(text=text, videos=[[clip.frames]], videos_kwargs=options, return_tensors="pt")


@pytest.fixture(scope="module")
def small_frames(smolvlm2, tmp_path_factory):
    """The published files, but for a first resizing that is quicker."""
    folder = tmp_path_factory.mktemp("smolvlm2") / "model"
    return variant_of(smolvlm2, folder, "preprocessor_config.json", size={"longest_edge": 128})


CLIPS = {
    "one frame": (1, 30, {}, {}),
    "half a frame is rounded to even": (25, 10, {}, {}),
    "an odd rate": (100, Fraction(30000, 1001), {}, {}),
    "long enough to lose its ends": (150, 2, {"max_frames": 21}, {"num_frames": 21}),
    "more frames asked for than it has": (7, 2, {"fps": 5}, {"fps": 5}),
    "a budget": (40, 2, {"max_video_tokens": 200}, {"num_frames": 3}),
    "over an hour": (75, Fraction(1, 50), {"max_frames": 4}, {"num_frames": 4}),
}


@pytest.mark.parametrize("case", CLIPS)
def test_a_video_gives_the_references_ids_and_patches(build_prompts, small_frames, tmp_path, case):
    count, rate, ours, theirs = CLIPS[case]
    clip = Clip.video(tmp_path / "clip.mov", count, rate, size=(54, 96))
    processor = transformers.AutoProcessor.from_pretrained(small_frames)
    questions = [(clip, "Describe it."), ("Watch this:\n", clip, "\nWhat happens?")]
    prompts = build_prompts(small_frames, [{"messages": chat_of(*items)} | ours for items in questions])
    for items, prompt in zip(questions, prompts, strict=True):
        inputs = video_inputs(processor, *items, **theirs)
        assert prompt.ids == inputs["input_ids"][0].tolist()
        assert prompt.positions == [[place] * 3 for place in range(len(prompt.ids))]
        patches = torch.nn.functional.unfold(inputs["pixel_values"][0], 16, stride=16).mT.flatten()
        assert np.array_equal(prompt.patches, patches)


@pytest.mark.parametrize("count", [40, 113, 1001, 1120])
def test_the_frames_are_counted_in_words(build_prompts, tiny, tmp_path, count):
    model = variant_of(tiny("smolvlm"), tmp_path / "model", "preprocessor_config.json", size={"longest_edge": 8})
    clip = Clip.video(tmp_path / "clip.mkv", count, 1, size=(8, 8))
    (prompt,) = build_prompts(model, [{"messages": chat_of(clip, "Why?"), "max_frames": count}])
    processor = transformers.AutoProcessor.from_pretrained(model)
    metadata = transformers.video_utils.VideoMetadata(count, fps=1, duration=count, frames_indices=list(range(count)))
    expected = processor.replace_video_token({"pixel_values": np.empty((1, count)), "video_metadata": [metadata]}, 0)
    assert expected in processor.tokenizer.decode(prompt.ids)


def test_pictures_and_videos_keep_their_places(build_prompts, tiny, tmp_path):
    clips = [Clip.video(tmp_path / f"{count}.mkv", count, 1) for count in (2, 3)]
    files = [clips[0], SCENE, clips[1]]
    together, *alone = build_prompts(tiny("smolvlm"), [{"messages": chat_of(*items)} for items in (files, *zip(files))])
    assert np.array_equal(together.patches, np.concatenate([prompt.patches for prompt in alone]))


def test_a_raw_prompt_marks_a_video_as_in_transformers(build_prompts, small_frames, tmp_path):
    clip = Clip.video(tmp_path / "clip.mkv", 2, 1)
    processor = transformers.AutoProcessor.from_pretrained(small_frames)
    text = processor.apply_chat_template(chat_of(clip, "Why?"), add_generation_prompt=True, tokenize=False)
    (prompt,) = build_prompts(small_frames, [{"messages": chat_of(text, clip), "raw": True}])
    assert "<video>" in text and prompt.ids == video_inputs(processor, clip, "Why?")["input_ids"][0].tolist()


def test_a_raw_prompt_gives_each_marker_a_file_of_its_kind(user, build_prompts, tiny, tmp_path):
    model, clip = tiny("smolvlm"), Clip.video(tmp_path / "clip.mkv", 2, 1)
    requests = [
        {"messages": chat_of("<video> A <image> B", *files), "raw": True} for files in permutations([clip, SCENE])
    ]
    in_order, swapped = build_prompts(model, requests)
    assert in_order.ids == swapped.ids and np.array_equal(in_order.patches, swapped.patches)
    assert "too few of <video>" in user.error(2, "run", model, clip.path, SCENE, "--raw", "-p", "<image>")


def test_a_budget_below_one_frame_is_refused(user, tiny, tmp_path):
    clip = Clip.video(tmp_path / "clip.mkv", 2, 1)
    line = user.error(2, "run", tiny("smolvlm"), clip.path, "-p", "Why?", "--max-video-tokens", 3)
    assert "takes 4 tokens in this model, but --max-video-tokens is 3" in line


def test_a_picture(user, smolvlm2):
    chat = question(STRIP, "Describe this image.")
    answer = ask(user, smolvlm2, chat, "--max-image-tokens", 192, tokens=12)
    assert_close(answer, reference_of(smolvlm2).follow(chat, answer, size={"longest_edge": 1024}))


def pan_over(picture, path, count):
    whole = np.asarray(Image.open(picture).convert("RGB"))
    frames = np.stack([whole[:, 16 * step : 16 * step + 560] for step in range(count)])
    source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"560x{len(whole)}", "-r", 2, "-i", "-"]
    ffmpeg(*source, "-c:v", "ffv1", "-pix_fmt", "bgr0", path, input=frames.tobytes())
    return Clip(path, frames, 2)


def test_a_video(user, smolvlm2, tmp_path):
    items = pan_over(HOUSE, tmp_path / "pan.mkv", 4), "What does the sign say?"
    answer = ask(user, smolvlm2, chat_of(*items), tokens=16)
    reference = reference_of(smolvlm2)
    reference.check(video_inputs(reference.processor, *items), answer)
    assert "for sale" in answer["text"].lower()

"""Video and sound as people save them, the options that choose from them, and what is refused."""

import base64
import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from chats import SCENE
from clips import RATE, Clip, babble, ffmpeg
from PIL import Image

MEDIA = Path(__file__).resolve().parents[1] / "data/media"
MANIFEST = json.loads((MEDIA / "manifest.json").read_text())
CLIP, SPEECH = MEDIA / "reference/clip.mp4", MEDIA / "reference/speech.wav"
SMALL = ["--max-video-tokens", 64, "--max-tokens", 2, "--temperature", 0]


def each_in_manifest(kind):
    entries = [entry for entry in MANIFEST if entry["kind"] == kind]
    return pytest.mark.parametrize("entry", entries, ids=lambda entry: Path(entry["file"]).name)


@pytest.fixture
def read(build_prompts):
    def one(model, file, **options):
        [prompt] = build_prompts(model, [{"messages": [{"role": "user", "content": [{"path": str(file)}]}]} | options])
        return prompt

    return one


@pytest.fixture
def omni(tiny):
    return tiny("omni")


def frames_of(prompt):
    """Undoes the cutting into patches."""
    rows, columns = (side // 2 for side in prompt.spans[0]["grid"])
    patches = prompt.patches.reshape(-1, rows, columns, 2, 2, 3, 2, 16, 16)
    return (
        patches.transpose(0, 6, 1, 3, 7, 2, 4, 8, 5).reshape(-1, 32 * rows, 32 * columns, 3) * 127.5 + 127.5
    ).round()


def all_frames(file, size=(160, 96)):
    data = ffmpeg("-i", file, "-fps_mode", "passthrough", "-pix_fmt", "rgb24", "-f", "rawvideo", "-")
    return np.frombuffer(data, np.uint8).reshape(-1, size[1], size[0], 3).astype(np.float32)


@each_in_manifest("video")
def test_a_saved_video_reads_as_its_reference(read, tiny_vl, entry):
    prompt = read(tiny_vl, MEDIA / entry["file"])
    if entry["reference"].endswith(".png"):
        expected = np.array([Image.open(MEDIA / entry["reference"]).convert("RGB")] * 2, np.float32)
    else:
        assert prompt.ids == read(tiny_vl, MEDIA / entry["reference"]).ids
        expected = all_frames(CLIP)[[0, 5, 9, 14, 18, 23]]
    frames = frames_of(prompt)
    if entry["match"] == "exact":
        np.testing.assert_array_equal(frames, expected)
    error, *flipped = (np.abs(np.flip(frames, axes) - expected).mean(axis=(1, 2, 3)) for axes in [(), 1, 2, (1, 2)])
    assert (error < np.min(flipped, axis=0) / 4).all()
    if len(frames) > 2:
        assert np.abs(frames - expected).mean() < np.abs(np.roll(frames, 1, 0) - expected).mean() / 2


@each_in_manifest("audio")
def test_a_saved_sound_reads_as_its_reference(read, omni, entry):
    found, expected = (read(omni, MEDIA / entry[key]) for key in ("file", "reference"))
    assert found.notices == []
    if entry["match"] == "exact":
        np.testing.assert_array_equal(found.mel, expected.mel)
    assert abs(len(found.ids) - len(expected.ids)) <= 1  # AAC ends in padding.

    def error(shift):
        """In the audible bins under 3.5 kHz, in units of 40 dB."""
        ours, theirs = np.roll(found.mel, shift, 0)[:140, :90], expected.mel[:140, :90]
        return np.abs(ours - theirs)[theirs > 0].mean()

    assert error(0) < 0.05
    assert error(0) < min(error(1), error(-1)) / 2


CONTAINERS = {
    "a.mp4": "-c:v libx264 -bf 3 -g 12",
    "a.mov": "-c:v mjpeg -q 2",
    "a.mkv": "-c:v libx264 -bf 3 -g 12 -x264-params open-gop=1",
    "a.avi": "-c:v libx264 -bf 3",
    "a.ts": "-c:v libx264 -bf 3",
    "a.m2ts": "-c:v libx264",
    "a.mpg": "-c:v mpeg2video -q 2 -bf 2",
    "a.flv": "-c:v libx264",
    "a.wmv": "-c:v wmv2 -q 2",
    "a.ogv": "-c:v libtheora -q 9",
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_every_container_gives_the_frames_asked_for(read, tiny_vl, tmp_path, name):
    file = tmp_path / name
    ffmpeg("-f", "lavfi", "-i", "testsrc2=160x96:25:4", "-pix_fmt", "yuvj420p" if "mov" in name else "yuv420p",
           *CONTAINERS[name].split(), file)  # fmt: skip
    expected = all_frames(file)
    for options, taken in [({"fps": 1}, [0, 33, 66, 99]), ({"start": 1.6, "end": 3.24, "fps": 3.1}, range(40, 81, 10))]:
        prompt = read(tiny_vl, file, **options)
        np.testing.assert_array_equal(frames_of(prompt)[: len(taken)], expected[list(taken)])
        assert len(prompt.notices) == 1


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_frames_far_apart_are_found_by_seeking(read, tiny_vl, tmp_path, name):
    """Each second has a grey of its own, and a key frame."""
    source = "color=black:16x16:25:40,geq=r='6*floor(T)':g='6*floor(T)':b='6*floor(T)',scale=640:480"
    ffmpeg("-f", "lavfi", "-i", source, "-pix_fmt", "yuv420p", "-preset", "ultrafast", "-g", 25, tmp_path / name)
    frames = frames_of(read(tiny_vl, tmp_path / name, max_frames=4, max_video_tokens=8))
    assert (frames.mean(axis=(1, 2, 3)) / 6).round().tolist() == [0, 13, 26, 39]


def test_joined_streams_are_seen_one_after_the_other(read, tiny_vl, tmp_path):
    parts = [ffmpeg("-f", "lavfi", "-i", f"color={c}:64x64:10:3", "-f", "mpegts", "-") for c in ("black", "white")]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    prompt = read(tiny_vl, tmp_path / "a.ts", max_frames=4)
    assert (frames_of(prompt).mean(axis=(1, 2, 3)) > 128).tolist() == [False, False, True, True]
    assert "from 0.0 to 6.0 s" in prompt.notices[0]


def test_h264_copied_into_avi_keeps_its_length(read, tiny_vl, tmp_path):
    ffmpeg("-f", "lavfi", "-i", "testsrc2=160x96:30:4", "-pix_fmt", "yuv420p", tmp_path / "a.mp4")
    ffmpeg("-i", tmp_path / "a.mp4", "-c", "copy", tmp_path / "a.avi")
    assert read(tiny_vl, tmp_path / "a.avi").ids == read(tiny_vl, tmp_path / "a.mp4").ids


def test_sound_that_gains_channels_is_cut_by_time_and_keeps_its_centre(read, omni, tmp_path):
    sources = ["anullsrc=r=48000:cl=stereo:d=3", "sine=r=48000:d=3,pan=5.1|FC=c0"]
    parts = [ffmpeg("-f", "lavfi", "-i", source, "-c", "ac3", "-f", "mpegts", "-") for source in sources]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    mel = read(omni, tmp_path / "a.ts", start=4, end=5).mel
    assert len(mel) == 100 and np.ptp(mel) > 1


def test_a_trimmed_copy_starts_where_it_was_trimmed(read, tiny_vl, tmp_path):
    ffmpeg("-ss", 1, "-i", CLIP, "-c", "copy", tmp_path / "a.mp4")
    np.testing.assert_array_equal(frames_of(read(tiny_vl, tmp_path / "a.mp4")), all_frames(CLIP)[[8, 13, 18, 23]])


@pytest.mark.parametrize("family", ["vl", "omni"])
@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_clip_of_few_frames_is_answered(user, tiny, tmp_path, family, count):
    answer = user.json(
        "run", tiny(family), Clip.video(tmp_path / "a.mkv", count, 30).path, "-p", "?", "--max-tokens", 2
    )
    assert (answer["media"][0]["kind"], answer["media"][0]["frames"]) == ("video", count)
    assert answer["token_ids"]


@pytest.mark.parametrize("channels", [2, 3, 6, 11])
def test_channels_are_averaged(read, omni, tmp_path, channels):
    samples = np.stack([babble(1, seed) for seed in range(channels)], 1)
    for name, values in [("all.wav", samples), ("mean.wav", samples.mean(1, keepdims=True))]:
        source = ["-f", "f32le", "-ar", RATE, "-ac", values.shape[1], "-i", "-"]
        ffmpeg(*source, "-c", "pcm_f32le", tmp_path / name, input=values.tobytes())
    np.testing.assert_allclose(read(omni, tmp_path / "all.wav").mel, read(omni, tmp_path / "mean.wav").mel, atol=1e-4)


def test_start_and_end_cut_the_sound_to_the_sample(read, omni, tmp_path):
    whole = Clip.video(tmp_path / "a.mkv", 50, 10, sound=5)
    part = whole.samples[24000:64000].tobytes()
    ffmpeg("-f", "f32le", "-ar", RATE, "-i", "-", "-c", "pcm_f32le", tmp_path / "part.wav", input=part)
    for file, notice in [("a.wav", "is heard from 1.5 to 4.0 s"), ("a.mkv", "is seen from 1.5 to 4.0 s as 4 frames")]:
        prompt = read(omni, tmp_path / file, start=1.5, end=4)
        np.testing.assert_array_equal(prompt.mel, read(omni, tmp_path / "part.wav").mel)
        assert notice in prompt.notices[0]


def test_a_track_that_starts_late_keeps_its_place(read, omni, tmp_path):
    video, sound = Clip.video(tmp_path / "a.mkv", 30, 10), Clip.sound(tmp_path / "a.wav", 1)
    ffmpeg("-i", video.path, "-itsoffset", 2, "-i", sound.path, "-c", "copy", tmp_path / "late.mkv")
    mel = read(omni, tmp_path / "late.mkv").mel
    assert np.ptp(mel[:198]) == 0
    np.testing.assert_allclose(mel[202:], read(omni, sound.path).mel[2:], atol=1e-6)


def test_a_songs_cover_is_no_video(user, omni, tmp_path):
    ffmpeg("-i", SPEECH, "-i", SCENE, "-map", 0, "-map", 1, "-c:v", "copy", tmp_path / "song.mp3")
    assert user.json("run", omni, tmp_path / "song.mp3", "-p", "?", *SMALL)["media"][0]["kind"] == "audio"


def test_what_is_taken_of_a_video_with_sound(user, omni, tiny_vl):
    def taken(model, file, *options):
        answer = user.json("run", model, file, "-p", "?", *SMALL, *options)
        [media] = answer["media"]
        return media["kind"], media["frames"], media["audio_tokens"], "cannot hear" in " ".join(answer["notices"])

    assert taken(omni, CLIP, "--fps", 2) == ("video", 6, 19, False)
    assert taken(omni, CLIP, "--fps", 4, "--no-audio") == ("video", 12, 0, False)
    assert taken(omni, CLIP, "--no-video") == ("audio", 0, 19, False)
    assert taken(omni, CLIP, "--start", "0:02", "--max-frames", 2) == ("video", 2, 0, False)
    assert taken(omni, MEDIA / "video/no_sound.mp4", "--fps", 2) == ("video", 6, 0, False)
    assert taken(tiny_vl, CLIP) == ("video", 6, 0, True)
    assert taken(tiny_vl, CLIP, "--no-audio") == ("video", 6, 0, False)


def test_a_long_video_keeps_to_the_default_budget(user, tiny_vl, tmp_path):
    ffmpeg("-f", "lavfi", "-i", "color=gray:640x360:2:120", "-preset", "ultrafast", tmp_path / "a.mp4")
    answer = user.json("run", tiny_vl, tmp_path / "a.mp4", "-p", "?", "--max-tokens", 1)
    [media], [notice] = answer["media"], answer["notices"]
    assert (media["frames"], media["seconds"]) == (64, 120) and 3000 < media["tokens"] <= 4096
    assert re.search("from 0.0 to 120.0 s as 64 frames of .*raise --max-video-tokens", notice)


def test_silence_is_heard(user, omni, tmp_path):
    ffmpeg("-f", "lavfi", "-i", "anullsrc=d=2", tmp_path / "a.wav")
    assert user.json("run", omni, tmp_path / "a.wav", "-p", "?", *SMALL)["media"][0]["tokens"] == 26


@pytest.mark.slow
def test_sound_past_40_minutes_gets_a_notice(read, omni, tmp_path):
    ffmpeg("-f", "lavfi", "-i", "sine=r=8000:d=2406", "-c", "pcm_u8", tmp_path / "a.wav")
    prompt = read(omni, tmp_path / "a.wav")
    assert prompt.media[0][-1] == 2406 * 13
    assert "40.1 minutes of sound, and the model's makers vouch for 40" in prompt.notices[0]


def test_a_name_a_pipe_or_a_data_url_changes_nothing(user, omni, tmp_path):
    """The index of this file is at its end."""
    file = MEDIA / "video/phone_rotated.mp4"

    def logprobs(*arguments, **options):
        return user.json("run", omni, *arguments, *SMALL, "--logprobs", 3, **options)["logprobs"]

    expected = logprobs(file, SPEECH, SCENE, "-p", "?")
    odd_name = shutil.copy(file, tmp_path / "concat:-i %d 'a|b'.JPG")
    assert logprobs(odd_name.name, SPEECH, SCENE, "-p", "?") == expected
    assert logprobs("/dev/stdin", SPEECH, SCENE, "-p", "?", input=file.read_bytes()) == expected
    video, sound = (base64.b64encode(path.read_bytes()).decode() for path in (file, SPEECH))
    for parts in [
        [{"type": "video", "video": str(file)}, {"type": "audio_url", "audio_url": {"url": SPEECH.as_uri()}}],
        [
            {"type": "video_url", "video_url": {"url": f"data:video/mp4;base64,{video}"}},
            {"type": "input_audio", "input_audio": {"data": sound, "format": "wav"}},
        ],
    ]:
        content = [*parts, {"type": "image", "path": str(SCENE)}, {"type": "text", "text": "?"}]
        (tmp_path / "chat.json").write_text(json.dumps([{"role": "user", "content": content}]))
        assert logprobs("--messages", "chat.json") == expected


def test_chat_takes_clips(user, omni):
    said = user.run("chat", omni, *SMALL, input=f"/attach {CLIP} {SPEECH}\nWhat?\n").stdout
    assert said == user.run("run", omni, CLIP, SPEECH, "-p", "What?", *SMALL).stdout


def test_memory_follows_the_frames_taken_and_not_the_file(user, tiny_vl, tmp_path):
    def peak(minutes):
        file = tmp_path / "a.avi"
        ffmpeg("-f", "lavfi", "-i", f"testsrc2=160x96:5:{60 * minutes}", "-c", "rawvideo", file)
        return user.json("bench", tiny_vl, file, "--max-frames", 16, "--rounds", 1, "--no-cache")["peak_memory_bytes"]

    assert peak(10) < 1.1 * peak(1)


@pytest.fixture
def refusal(user, omni):
    return lambda file, *options, model=omni, status=2, **how: user.error(
        status, "run", model, file, "-p", "?", *options, **how
    )


@pytest.mark.parametrize(
    "name",
    [
        "reference/clip.mp4",
        "video/phone_rotated.mp4",
        "video/clip.webm",
        "reference/speech.wav",
        "audio/speech.mp3",
        "audio/speech.flac",
        "audio/voice_memo.m4a",
    ],
)
def test_a_cut_off_file(refusal, tmp_path, name):
    whole = (MEDIA / name).read_bytes()
    for length in (30, len(whole) // 2, len(whole) * 9 // 10):
        (tmp_path / "part").write_bytes(whole[:length])
        assert "part is a cut-off or damaged recording" in refusal("part"), length


@pytest.mark.parametrize("words", ["a.wma", "a.caf", "a.au", "-rf64 always a.wav"])
def test_other_containers_that_give_their_length(read, omni, refusal, tmp_path, words):
    *options, name = words.split()
    ffmpeg("-i", SPEECH, *options, file := tmp_path / name)
    assert read(omni, file).notices == []
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    assert "it ends early" in refusal(name)


def test_a_video_without_frames(refusal, tmp_path):
    for name in ("a.mp4", "a.avi"):
        ffmpeg("-f", "lavfi", "-i", "testsrc2", "-frames:v", 0, tmp_path / name)
        assert f"{name} has no frames" in refusal(name)


def test_a_sound_too_short_to_hear(refusal, tmp_path):
    assert "a.wav has no sound, or too little" in refusal(Clip.sound(tmp_path / "a.wav", 200 / RATE).path)


def test_samples_that_are_no_numbers(refusal, tmp_path):
    file = Clip.sound(tmp_path / "a.wav", 1).path
    file.write_bytes(file.read_bytes()[:-4] + np.float32("nan").tobytes())
    assert "some samples are not numbers" in refusal(file)


def test_a_missing_codec(refusal, tmp_path):
    ffmpeg("-i", CLIP, "-an", "-c:v", "mpeg4", tmp_path / "a.avi")
    (tmp_path / "a.avi").write_bytes((tmp_path / "a.avi").read_bytes().replace(b"FMP4", b"QXYZ"))
    assert "a.avi needs the codec QXYZ" in refusal("a.avi")


def test_a_missing_ffmpeg(user, omni, tmp_path):
    (tmp_path / "bin").mkdir()
    for program, missing in [("env", "ffprobe"), ("ffprobe", "ffmpeg")]:
        os.symlink(shutil.which(program), tmp_path / "bin" / program)
        line = user.error(1, "run", omni, CLIP, "-p", "?", env={"PATH": str(tmp_path / "bin")})
        assert re.search(f"clip.mp4.* {missing}, which is not on the PATH; install ffmpeg", line)


def test_a_playlist_opens_no_other_file(refusal, tmp_path):
    ffmpeg("-i", CLIP, "-c", "copy", tmp_path / "other.ts")
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{tmp_path}/other.ts\n#EXT-X-ENDLIST\n".encode()
    for content, cause in [
        (playlist, "is a playlist"),
        (b"ffconcat version 1.0\nfile other.ts\n", "is a playlist"),
        (b"ID3\4\0\0\0\0\0\0" + playlist, "in a container that foveal does not read|damaged recording"),
    ]:
        (tmp_path / "a.mp4").write_bytes(content)
        assert re.search(cause, refusal("a.mp4"))


def test_what_would_overflow_the_context(refusal, tiny_vl, tmp_path):
    assert re.search("45 of them for video.*--max-video-tokens", refusal(CLIP, "--context", 60, model=tiny_vl))
    long_sound = Clip.sound(tmp_path / "a.wav", 20).path
    assert re.search("a.wav has more sound than the 7 s .*--start and --end", refusal(long_sound, "--context", 100))
    assert re.search("260 of them for sound.*--start and --end", refusal(long_sound, "--context", 265))


def test_a_model_that_cannot_take_the_file(refusal, tiny_vl, tiny_qwen3, smolvlm):
    assert re.search("cannot hear.*speech.wav.*Omni", refusal(SPEECH, model=tiny_vl))
    assert re.search("reads only text.*clip.mp4", refusal(CLIP, model=tiny_qwen3))
    assert re.search("takes no video.*clip.mp4", refusal(CLIP, "--no-cache", model=smolvlm))


@pytest.mark.parametrize(
    "file, options, cause",
    [
        (CLIP, "--start 3", "--start is 3, but .*clip.mp4 ends at 3.0 s"),
        (SPEECH, "--start 1:00:00", "speech.wav has no sound between --start and --end"),
        (CLIP, "--start 2 --end 1", "--end is 1, but must be after"),
        (CLIP, "--start 1:70", "--start must be"),
        (CLIP, "--fps 0", "--fps must be"),
        (CLIP, "--max-frames 0", "--max-frames must be"),
        (CLIP, "--no-audio --no-video", "would leave nothing"),
        (MEDIA / "video/no_sound.mp4", "--no-video", "has no sound, so --no-video"),
    ],
)
def test_options_that_leave_nothing(refusal, file, options, cause):
    assert re.search(cause, refusal(file, *options.split()))

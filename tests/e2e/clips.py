"""Videos and sounds that lose nothing when they are saved, and what transformers makes of their content."""

import subprocess
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np
import torch
from PIL import Image

RATE = 16000


def ffmpeg(*arguments, input=None):
    command = ["ffmpeg", "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, input=input or b"", stdout=subprocess.PIPE, check=True).stdout


def babble(seconds, seed=0):
    """A rising tone in noise whose loudness swings, so that no two moments are alike."""
    time = np.arange(round(seconds * RATE)) / RATE
    noise = np.random.default_rng(seed).normal(size=len(time)) * np.sin(2 * time) ** 4
    return (0.3 * np.sin(900 * time + 150 * time**2) + 0.1 * noise).astype(np.float32)


@dataclass
class Clip:
    path: Path
    frames: np.ndarray | None = None
    rate: Fraction | int = 1
    samples: np.ndarray | None = None

    @classmethod
    def sound(cls, path, seconds):
        samples = babble(seconds)
        ffmpeg("-f", "f32le", "-ar", RATE, "-i", "-", "-c", "pcm_f32le", "-f", "wav", path, input=samples.tobytes())
        return cls(path, samples=samples)

    @classmethod
    def video(cls, path, count, rate, size=(96, 64), sound=None):
        blocks = np.random.default_rng(count).integers(0, 256, (count, size[1] // 2, size[0] // 2, 3), np.uint8)
        frames = blocks.repeat(2, 1).repeat(2, 2)
        track = cls.sound(path.with_suffix(".wav"), sound) if sound else None
        source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{size[0]}x{size[1]}", "-r", rate, "-i", "-"]
        source += ["-i", track.path, "-c:a", "copy"] if track else []
        ffmpeg(*source, "-c:v", "ffv1", "-pix_fmt", "bgr0", path, input=frames.tobytes())
        return cls(path, frames, rate, track and track.samples)


def part_of(item):
    if isinstance(item, str):
        return {"type": "text", "text": item}
    if isinstance(item, Clip):
        return {"type": "audio" if item.frames is None else "video", "path": str(item.path)}
    return {"type": "image", "path": str(item)}


def chat_of(*items):
    return [{"role": "user", "content": [part_of(item) for item in items]}]


def reference_inputs(processor, *items, fps=2, **video_options):
    """What the model gets for a question of texts, clips and paths of images."""
    text = processor.apply_chat_template(chat_of(*items), add_generation_prompt=True, tokenize=False)
    clips = [item for item in items if isinstance(item, Clip)]
    videos = [clip for clip in clips if clip.frames is not None]
    hears = hasattr(processor, "feature_extractor")
    media = {
        "images": [Image.open(item).convert("RGB") for item in items if isinstance(item, Path)],
        "videos": [clip.frames for clip in videos],
        "audio": [clip.samples for clip in clips if hears and clip.samples is not None],
    }
    options = {name: values for name, values in media.items() if values}
    with_sound = hears and any(clip.samples is not None for clip in videos)
    if videos:
        metadata = [{"total_num_frames": len(clip.frames), "fps": float(clip.rate)} for clip in videos]
        options["videos_kwargs"] = {"video_metadata": metadata, "do_sample_frames": True, "fps": fps} | video_options
        if hears:
            options["videos_kwargs"]["use_audio_in_video"] = with_sound
    inputs = dict(processor(text=text, return_tensors="pt", **options))
    return inputs | {"use_audio_in_video": with_sound} if hears else without_outer_markers(processor, inputs)


def without_outer_markers(processor, inputs):
    """Those are a start that no placeholder follows, and an end that none precedes."""
    ids = inputs["input_ids"][0]
    is_placeholder = torch.isin(ids, torch.tensor([processor.image_token_id, processor.video_token_id]))
    outer = (ids == processor.vision_start_token_id) & ~is_placeholder.roll(-1)
    outer |= (ids == processor.vision_end_token_id) & ~is_placeholder.roll(1)
    return inputs | {name: inputs[name][:, ~outer] for name in ("input_ids", "attention_mask", "mm_token_type_ids")}

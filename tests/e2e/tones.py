"""A tiny Qwen3-ASR that is trained to hear a phrase in each of a few tones, so that its transcripts can be read."""

import shutil

import numpy as np
import torch
import transformers
from clips import RATE, ffmpeg

# Each has its pitch, its language and its words.
PHRASES = {
    "house": (300, "English", "The house is red."),
    "sky": (700, "English", "Why is the sky blue?"),
    "markup": (1300, "English", "<i>a & b</i>\n\n--> c"),
    "japanese": (2200, "Japanese", "日本語のテキスト"),
    "loop": (3600, "English", "Hello," + " world" * 16),
    "silence": (0, "None", ""),
}
TONE_SECONDS = 2.0
PAUSE_SECONDS = 0.3
# With these pieces, each holds one tone.
PIECES = ["--piece-seconds", 3]


def pause(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


def tone(name, seconds=TONE_SECONDS):
    return (0.3 * np.sin(2 * np.pi * PHRASES[name][0] * np.arange(round(seconds * RATE)) / RATE)).astype(np.float32)


def speech(*names):
    parts = [part for name in names for part in (pause(PAUSE_SECONDS), tone(name))]
    return np.concatenate(parts[1:])


def save(path, samples, *options):
    path.parent.mkdir(parents=True, exist_ok=True)
    ffmpeg("-f", "f32le", "-ar", RATE, "-i", "-", *options, path, input=samples.astype(np.float32).tobytes())
    return path


def varied_sounds(name, random):
    for noise in [0, 0, 1e-5, 1e-3] * 2:
        before, after = (pause(random.uniform(0, 0.3)) for _ in range(2))
        sound = np.concatenate([before, tone(name, random.uniform(1.6, 2.5)), after])
        yield sound + random.normal(0, noise, len(sound)).astype(np.float32)


@torch.no_grad()
def fit_projector(model, processor, random):
    """Makes each phrase's sound point in a direction of its own. Gives the features of some sounds of each."""
    last, inputs = model.model.multi_modal_projector.linear_2, []
    with last.register_forward_pre_hook(lambda _, given: inputs.append(given[0])):
        for name in PHRASES:
            for sound in varied_sounds(name, random):
                model(**processor(text="<|audio_pad|>", audio=sound), logits_to_keep=1)
    groups = list(np.reshape(range(len(inputs)), (len(PHRASES), -1)))
    directions = torch.tensor(random.normal(size=(len(PHRASES), last.out_features)))
    x = torch.cat(inputs).double()
    y = torch.cat(
        [way.expand(len(inputs[i]), -1) for way, group in zip(directions, groups, strict=True) for i in group]
    )
    last.weight[:] = torch.linalg.solve(x.T @ x + 1e-4 * len(x) * torch.eye(x.shape[1]), x.T @ y).T
    last.bias.zero_()
    return [[last(inputs[i]) for i in group] for group in groups]


def train(untrained, out):
    shutil.copytree(untrained, out, dirs_exist_ok=True)
    processor = transformers.AutoProcessor.from_pretrained(out)
    model = transformers.Qwen3ASRForConditionalGeneration.from_pretrained(out, dtype=torch.float32)
    random, steps = np.random.default_rng(0), 120
    features = fit_projector(model, processor, random)

    def ids_of(text):
        return torch.tensor(processor.tokenizer.encode(text))

    chat = [{"role": "user", "content": [{"type": "audio"}]}]
    prompt = processor.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
    before, after = map(ids_of, prompt.split("<|audio_pad|>"))
    answers = [
        ids_of(f"language {language}<asr_text>{words}" + "<|im_end|>" * (name != "loop"))
        for name, (_, language, words) in PHRASES.items()
    ]
    decoder, pad = model.model.language_model, torch.nn.utils.rnn.pad_sequence
    optimizer = torch.optim.Adam(decoder.parameters(), 1e-3)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.05, steps)
    for _ in range(steps):
        rows, labels = [], []
        for sounds, answer in zip(features, answers, strict=True):
            sound = sounds[random.integers(len(sounds))]
            rows.append(
                torch.cat([decoder.embed_tokens(before), sound, decoder.embed_tokens(torch.cat([after, answer[:-1]]))])
            )
            labels.append(torch.cat([torch.full([len(rows[-1]) - len(answer)], -100), answer]))
        logits = model.lm_head(decoder(inputs_embeds=pad(rows, True)).last_hidden_state)
        torch.nn.functional.cross_entropy(logits.flatten(0, 1), pad(labels, True, -100).flatten()).backward()
        torch.nn.utils.clip_grad_norm_(decoder.parameters(), 1)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    model.bfloat16().save_pretrained(out)

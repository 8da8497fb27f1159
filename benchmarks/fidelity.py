"""Measures how far each precision's next tokens lie from float32's on trained weights, for docs/performance.md."""

import argparse
import itertools
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import ggml_formats
import pypdfium2
import torch
import transformers
from document import replace_section, table
from hub_models import column, download, load_model
from processes import say
from safetensors.torch import load_file, save_file
from standin import plant_outliers
from work import FOVEAL, ROOT

LISTED = 256
ANSWER_TOKENS = 160
PEERS = {"int8": "Q8_0", "int4": "Q4_0"}
QUESTIONS = [
    "Explain how vaccines work.",
    "Write a Python class for a queue, with tests.",
    "Tell a story about a lighthouse keeper.",
    "How do I change a bicycle tyre?",
    "Why did the Roman Empire fall?",
    "Write a letter of complaint about a late parcel.",
    "A train goes 180 km in 2.5 hours. Work out its speed, step by step.",
    "Plan three days in Lisbon.",
]
PICTURES = [ROOT / "examples/house.jpg", *sorted((ROOT / "tests/data/media/reference").glob("[ps]*.png"))]
PICTURE_QUESTIONS = ["Describe this image in detail.", "Write a long story about this image.", "List all that you see."]


class Subject:
    """A model, as transformers runs it in float32 or with its decoder rounded."""

    def __init__(self, name: str, pictures: Sequence[Path | None], questions: list[str]) -> None:
        self.pictures, self.questions = pictures, questions
        self.folder = download(name)
        self.processor = transformers.AutoProcessor.from_pretrained(self.folder)
        self.exact = load_model(self.folder)
        self.features: dict[Path, torch.Tensor] = {}

    def requests(self) -> Iterator[tuple[Path | None, str]]:
        return zip(itertools.cycle(self.pictures), itertools.cycle(self.questions))

    def follow(self, model: Any, picture: Path | None, answer: dict[str, Any]) -> torch.Tensor:
        """The probabilities of the tokens that foveal listed, at each step of its answer."""
        ids = torch.tensor([answer["prompt_token_ids"] + answer["token_ids"][:-1]])
        embeddings = model.get_input_embeddings()(ids)
        if picture:
            if picture not in self.features:
                pixels = self.processor.image_processor(str(picture), size={"longest_edge": 512}, return_tensors="pt")
                self.features[picture] = self.exact.model.get_image_features(pixels["pixel_values"]).pooler_output
            embeddings[ids == model.config.image_token_id] = self.features[picture].flatten(0, -2)
        logits = model(inputs_embeds=embeddings, logits_to_keep=len(answer["token_ids"])).logits[0]
        return logits.double().softmax(-1).gather(1, torch.from_numpy(column(answer, "id")))


def divergences(expected: torch.Tensor, found: torch.Tensor) -> list[float]:
    """The KL divergence at each step, with all tokens that are not listed taken as one."""
    p, q = (torch.cat([x, (1 - x.sum(1, keepdim=True)).clamp(min=1e-7)], 1) for x in (expected, found))
    values: list[float] = (p * (p / q).log() - p + q).sum(1).tolist()
    return values


def measure(subject: Subject, folder: Path, precision: str, tokens: int) -> list[str]:
    rounded = load_model(subject.folder)
    ggml_formats.simulate(rounded, PEERS[precision])
    ours: list[float] = []
    theirs: list[float] = []
    with tempfile.TemporaryDirectory() as cache:
        for seed, (picture, question) in enumerate(subject.requests()):
            if len(ours) >= tokens:
                break
            options = f"--precision {precision} --temperature 0.8 --seed {seed} --max-tokens {ANSWER_TOKENS}"
            options += f" --max-image-tokens 64 --logprobs {LISTED} --json --quiet"
            files = [picture] if picture else []
            command: list[str | Path] = [
                FOVEAL,
                "run",
                folder,
                *files,
                "-p",
                question,
                "--draft",
                "off",
                *options.split(),
            ]
            run = subprocess.run(command, env=os.environ | {"FOVEAL_CACHE": cache}, capture_output=True, check=True)
            answer = json.loads(run.stdout)
            expected = subject.follow(subject.exact, picture, answer)
            ours += divergences(expected, torch.from_numpy(column(answer, "logprob")).exp())
            theirs += divergences(expected, subject.follow(rounded, picture, answer))
        our_bytes = sum(file.stat().st_size for file in Path(cache).iterdir())

    formats = ggml_formats.formats_of(rounded, PEERS[precision])
    layers = [layer for layer in rounded.modules() if isinstance(layer, torch.nn.Linear | torch.nn.Conv2d)]
    their_bytes = sum(layer.weight.numel() * ggml_formats.BITS.get(formats.get(layer, ""), 16) / 8 for layer in layers)
    our_mean, their_mean = sum(ours) / len(ours), sum(theirs) / len(theirs)
    figures = [f"{our_mean:.4f}", f"{PEERS[precision]}: {their_mean:.4f}", f"{our_mean / their_mean:.2f}"]
    return [f"`{precision}`", f"{len(ours):,}", *figures, f"{our_bytes / their_bytes:.2f}"]


def with_outliers(folder: Path, out: Path) -> Path:
    shutil.copytree(folder, out, dirs_exist_ok=True)
    tensors = {name: tensor.clone() for name, tensor in load_file(folder / "model.safetensors").items()}
    for name, tensor in tensors.items():
        plant_outliers(name, tensor)
    save_file(tensors, out / "model.safetensors", {"format": "pt"})
    return out


def parts_of_a_page(out: Path) -> list[Path]:
    """Each is small enough to be legible in one tile."""
    page = pypdfium2.PdfDocument(ROOT / "examples/survey.pdf")[0].render(scale=1.5).to_pil()
    parts = []
    for left, top in itertools.product([60, 200], range(60, 600, 90)):
        parts.append(out / f"part-{left}-{top}.png")
        page.crop((left, top, left + 640, top + 512)).save(parts[-1])
    return parts


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run fidelity", description=__doc__)
    parser.add_argument("--tokens", type=int, default=2000, help="the least that each row is measured on")
    tokens = parser.parse_args().tokens
    rows = []
    with torch.inference_mode(), tempfile.TemporaryDirectory() as temporary:
        text = Subject("HuggingFaceTB/SmolLM2-135M-Instruct", [None], QUESTIONS)
        vision = Subject("HuggingFaceTB/SmolVLM-256M-Instruct", PICTURES, PICTURE_QUESTIONS)
        pages = Subject(
            "ibm-granite/granite-docling-258M", parts_of_a_page(Path(temporary)), ["Convert this page to docling."]
        )
        for title, subject, folder in [
            ("SmolLM2-135M", text, text.folder),
            ("SmolLM2-135M with outliers", text, with_outliers(text.folder, Path(temporary))),
            ("SmolVLM-256M", vision, vision.folder),
            ("granite-docling-258M", pages, pages.folder),
        ]:
            for precision in PEERS:
                rows.append([title, *measure(subject, folder, precision, tokens)])
                say(" ".join(rows[-1]))
    heading = ["Model", "Precision", "Tokens", "KL, foveal", "KL, llama.cpp's format", "Ratio", "Ratio of bytes"]
    replace_section("fidelity", table(heading, rows))


if __name__ == "__main__":
    main()

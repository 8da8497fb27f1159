"""Measures how far foveal's and llama.cpp's next tokens lie from float32's on trained weights, for the manual."""

import argparse
import itertools
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pypdfium2
import torch
import transformers
from document import replace_section, table
from engines.llama_cpp import GgufFiles
from engines.llama_cpp_logits import LlamaCppDecoder
from hub_models import column, download, load_model
from processes import made, say
from safetensors.torch import load_file, save_file
from standin import plant_outliers
from work import FOVEAL, ROOT

LISTED = 256
ANSWER_TOKENS = 160
PEERS = {"int8": ["Q8_0"], "int4": ["Q4_0", "Q4_K_M"]}
SHARED_FILES = ["Q8_0", "Q4_K_M", "Q4_0"]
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


@dataclass
class Answer:
    """One of foveal's, with the probabilities of the tokens that it listed at each step."""

    ids: list[int]
    features: torch.Tensor | None
    listed: torch.Tensor
    expected: torch.Tensor
    found: torch.Tensor


def listed_probabilities(logits: torch.Tensor, listed: torch.Tensor) -> torch.Tensor:
    return logits.double().softmax(-1).gather(1, listed)


class Subject:
    """A model, as transformers runs it in float32."""

    def __init__(self, name: str, pictures: Sequence[Path | None], questions: list[str]) -> None:
        self.pictures, self.questions = pictures, questions
        self.folder = download(name)
        self.processor = transformers.AutoProcessor.from_pretrained(self.folder)
        self.exact = load_model(self.folder)
        self.image_token: int | None = getattr(self.exact.config, "image_token_id", None)
        self.features: dict[Path | None, torch.Tensor | None] = {None: None}

    def requests(self) -> Iterator[tuple[Path | None, str]]:
        return zip(itertools.cycle(self.pictures), itertools.cycle(self.questions))

    def follow(self, picture: Path | None, reply: dict[str, Any]) -> Answer:
        if picture not in self.features:
            pixels = self.processor.image_processor(str(picture), size={"longest_edge": 512}, return_tensors="pt")
            features = self.exact.model.get_image_features(pixels["pixel_values"]).pooler_output
            self.features[picture] = features.flatten(0, -2)
        ids = reply["prompt_token_ids"] + reply["token_ids"][:-1]
        embeddings = self.exact.get_input_embeddings()(torch.tensor(ids))
        if picture:
            embeddings[torch.tensor(ids) == self.image_token] = self.features[picture]
        logits = self.exact(inputs_embeds=embeddings[None], logits_to_keep=len(reply["token_ids"])).logits[0]
        listed, found = torch.from_numpy(column(reply, "id")), torch.from_numpy(column(reply, "logprob")).exp()
        return Answer(ids, self.features[picture], listed, listed_probabilities(logits, listed), found)


def divergence(answers: list[Answer], found: list[torch.Tensor]) -> float:
    """The mean KL divergence of a step, with all tokens that are not listed taken as one."""
    both = torch.cat([answer.expected for answer in answers]), torch.cat(found)
    p, q = (torch.cat([x, (1 - x.sum(1, keepdim=True)).clamp(min=1e-7)], 1) for x in both)
    return float((p * (p / q).log() - p + q).sum(1).mean())


def ask_foveal(subject: Subject, model: Sequence[str | Path], tokens: int) -> tuple[list[Answer], int]:
    """Its answers, and the bytes of its packed weights."""
    answers: list[Answer] = []
    with tempfile.TemporaryDirectory() as cache:
        for seed, (picture, question) in enumerate(subject.requests()):
            if sum(len(answer.listed) for answer in answers) >= tokens:
                break
            options = f"--temperature 0.8 --seed {seed} --max-tokens {ANSWER_TOKENS} --draft off"
            options += f" --max-image-tokens 64 --logprobs {LISTED} --json --quiet"
            command = [FOVEAL, "run", *model, *filter(None, [picture]), "-p", question, *options.split()]
            run = subprocess.run(command, env=os.environ | {"FOVEAL_CACHE": cache}, capture_output=True, check=True)
            answers.append(subject.follow(picture, json.loads(run.stdout)))
        return answers, sum(file.stat().st_size for file in Path(cache).iterdir())


def compare(subject: Subject, answers: list[Answer], files: GgufFiles, quantization: str) -> list[str]:
    """How many tokens the answers have, and each engine's divergence on them."""
    with LlamaCppDecoder(files, quantization) as peer:
        found = [
            listed_probabilities(peer.logits(a.ids, subject.image_token, a.features, len(a.listed)), a.listed)
            for a in answers
        ]
    ours, theirs = divergence(answers, [answer.found for answer in answers]), divergence(answers, found)
    return [f"{sum(map(len, found)):,}", f"{ours:.4f}", f"{theirs:.4f}", f"{ours / theirs:.2f}"]


def own_precision_rows(subject: Subject, files: GgufFiles, tokens: int) -> Iterator[list[str]]:
    tower_bytes = files.tower("f16").stat().st_size if subject.image_token else 0
    for precision, quantizations in PEERS.items():
        answers, our_bytes = ask_foveal(subject, [files.model, "--precision", precision], tokens)
        for quantization in quantizations:
            sizes = our_bytes / (files.decoder(quantization).stat().st_size + tower_bytes)
            yield [f"`{precision}`", quantization, *compare(subject, answers, files, quantization), f"{sizes:.2f}"]


def shared_file_rows(subject: Subject, files: GgufFiles, tokens: int) -> Iterator[list[str]]:
    tower: list[str | Path] = ["--mmproj", files.tower("f16")] if subject.image_token else []
    for quantization in SHARED_FILES:
        answers, _ = ask_foveal(subject, [files.decoder(quantization), *tower], tokens)
        yield [quantization, *compare(subject, answers, files, quantization)]


def add_outliers(folder: Path, out: Path) -> None:
    shutil.copytree(folder, out, dirs_exist_ok=True)
    tensors = {name: tensor.clone() for name, tensor in load_file(folder / "model.safetensors").items()}
    for name, tensor in tensors.items():
        plant_outliers(name, tensor)
    save_file(tensors, out / "model.safetensors", {"format": "pt"})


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
    parser.add_argument("folder", type=Path, help="for llama.cpp, as for `speed`, and the files that it makes")
    parser.add_argument("--tokens", type=int, default=2000, help="the least that each row is measured on")
    arguments = parser.parse_args()
    tools = arguments.folder.resolve()
    own = tools / "fidelity"
    own.mkdir(parents=True, exist_ok=True)
    text = Subject("HuggingFaceTB/SmolLM2-135M-Instruct", [None], QUESTIONS)
    vision = Subject("HuggingFaceTB/SmolVLM-256M-Instruct", PICTURES, PICTURE_QUESTIONS)
    pages = Subject("ibm-granite/granite-docling-258M", parts_of_a_page(own), ["Convert this page to docling."])
    precisions, shared = [], []
    for title, subject, model in [
        ("SmolLM2-135M", text, text.folder),
        ("SmolLM2-135M with outliers", text, made(own / "outliers", lambda out: add_outliers(text.folder, out))),
        ("SmolVLM-256M", vision, vision.folder),
        ("granite-docling-258M", pages, pages.folder),
    ]:
        say(title)
        files = GgufFiles(tools, made(own / title, Path.mkdir), model)
        precisions += [[title, *row] for row in own_precision_rows(subject, files, arguments.tokens)]
        if model == subject.folder:
            shared += [[title, *row] for row in shared_file_rows(subject, files, arguments.tokens)]
    figures = ["Tokens", "KL, foveal", "KL, llama.cpp", "Ratio"]
    replace_section("fidelity", table(["Model", "foveal", "llama.cpp", *figures, "Ratio of bytes"], precisions))
    replace_section("fidelity of files", table(["Model", "File", *figures], shared))


if __name__ == "__main__":
    with torch.inference_mode():
        main()

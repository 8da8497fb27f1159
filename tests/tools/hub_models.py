"""What the tests and the benchmarks share about checkpoints and foveal's answers."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from huggingface_hub import snapshot_download


def download(model: str) -> Path:
    return Path(snapshot_download(model, allow_patterns=["*.json", "*.txt", "*.jinja", "model.safetensors"]))


def load_model(folder: Path, dtype: torch.dtype = torch.float32) -> Any:
    architecture = transformers.AutoConfig.from_pretrained(folder).architectures[0]
    return getattr(transformers, architecture).from_pretrained(folder, dtype=dtype)


def column(answer: dict[str, Any], key: str) -> Any:
    """One field of the tokens that `--logprobs` listed, with a row for each step."""
    return np.array([[candidate[key] for candidate in step] for step in answer["logprobs"]])

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def build():
    """The folder of the built command and probes."""
    return Path(os.environ.get("FOVEAL_BUILD", ROOT / "build/release"))


@pytest.fixture(scope="session")
def released_metadata():
    """A folder with the JSON files of Qwen's releases, one subfolder for each model."""
    folder = os.environ.get("FOVEAL_HUB_METADATA")
    if not folder:
        pytest.skip("FOVEAL_HUB_METADATA does not name a folder of Qwen's released metadata")
    return Path(folder)


def download(model):
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(model, allow_patterns=["*.json", "*.txt", "*.jinja", "model.safetensors"]))


@pytest.fixture(scope="session")
def smolvlm():
    return download("HuggingFaceTB/SmolVLM-256M-Instruct")


@pytest.fixture(scope="session")
def smollm():
    return download("HuggingFaceTB/SmolLM2-135M-Instruct")

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from filelock import FileLock
from user import User

ROOT = Path(__file__).resolve().parents[2]
RELEASES = {
    "qwen3": "Qwen3-0.6B",
    "vl": "Qwen3-VL-2B-Instruct",
    "moe": "Qwen3-30B-A3B",
    "vl_moe": "Qwen3-VL-30B-A3B-Instruct",
    "omni": "Qwen3-Omni-30B-A3B-Instruct",
    "hybrid": "Qwen3.5-2B",
    "hybrid_moe": "Qwen3.5-35B-A3B",
    "next": "Qwen3-Next-80B-A3B-Instruct",
}

# There is a worker on each core already, and torch's threads spin while they wait.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def build():
    """The folder of the built command and probes."""
    return Path(os.environ.get("FOVEAL_BUILD", ROOT / "build/release"))


@pytest.fixture(scope="session", autouse=True)
def packed_cache(tmp_path_factory):
    """Keeps the models that tests load in this process out of the developer's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FOVEAL_CACHE", str(tmp_path_factory.mktemp("packed")))
        yield


@pytest.fixture
def user(build, tmp_path):
    return User(build, tmp_path)


@pytest.fixture(scope="module")
def module_user(build, tmp_path_factory):
    """For a server that a module's tests share."""
    return User(build, tmp_path_factory.mktemp("home"))


@pytest.fixture
def bucket(user):
    """The user's Cloud Storage. A gcloud that nobody is signed in to hides any that the machine has."""
    from mock_storage import Storage

    gcloud = user.home / "bin/gcloud"
    gcloud.parent.mkdir()
    gcloud.write_text("#!/bin/sh\nexit 1\n")
    gcloud.chmod(0o755)
    with Storage() as storage:
        user.environment |= storage.environment | {"PATH": f"{gcloud.parent}:{user.environment['PATH']}"}
        yield storage
        storage.shutdown()


@pytest.fixture(scope="session")
def released_metadata():
    """A folder with the JSON files of Qwen's releases, one subfolder for each model."""
    folder = os.environ.get("FOVEAL_HUB_METADATA")
    if not folder:
        pytest.skip("FOVEAL_HUB_METADATA does not name a folder of Qwen's released metadata")
    return Path(folder)


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    """shared_folder(name, fill) is a folder that fill(folder) writes once for all workers. Copy it to change it."""
    root = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        root = root.parent

    def get(name, fill):
        folder, partial = root / name, root / f"{name}.partial"
        with FileLock(root / f"{name}.lock"):
            if not folder.exists():
                shutil.rmtree(partial, ignore_errors=True)
                partial.mkdir()
                fill(partial)
                partial.rename(folder)
        return folder

    return get


@pytest.fixture(scope="session")
def tiny(shared_folder):
    """tiny(family, **options) is the folder of a tiny random checkpoint. See make_tiny for both."""
    from tiny_models import make_tiny

    def get(family, **options):
        name = "-".join(["tiny", family, *(f"{key}_{value}" for key, value in sorted(options.items()))])
        return shared_folder(name, lambda folder: make_tiny(folder, family, **options))

    return get


@pytest.fixture(scope="session")
def orbax_of(shared_folder):
    """orbax_of(model, scanned=False) is the `items` folder of the model's weights, as MaxText would convert them."""

    def get(model, scanned=False):
        import to_orbax

        def fill(folder):
            to_orbax.save(to_orbax.convert(model, scanned), folder / "0/items")

        return shared_folder(f"orbax-{model.name}-{scanned}", fill) / "0/items"

    return get


@pytest.fixture(scope="session")
def tiny_qwen3(tiny):
    return tiny("qwen3")


@pytest.fixture(scope="session")
def tiny_vl(tiny):
    return tiny("vl")


@pytest.fixture(scope="session")
def standin(released_metadata, shared_folder):
    """standin("Qwen3-0.6B", "--tiny") is the folder that tests/tools/standin.py builds from those arguments."""
    import standin as tool

    def get(name, *flags):
        flags = [str(flag) for flag in flags]
        kind = tool.vocabulary_of(name)
        vocabulary = shared_folder(f"{kind}-vocabulary", lambda folder: tool.write_vocabulary(folder, kind))

        def fill(folder):
            tool.main([name, str(folder), *flags, "--vocabulary", str(vocabulary)])

        return shared_folder("_".join(["standin", name, *flags]), fill)

    return get


@pytest.fixture(params=["tiny", "standin"])
def model_of(request):
    """model_of(family, **options) is our own tiny model, or one with a release's config, tokenizer and template."""
    make = request.getfixturevalue(request.param)

    def standin(family, outliers=False, tower_head=None):
        flags = ["--outliers"] * outliers + (["--tower-head", tower_head] if tower_head else [])
        return make(RELEASES[family], "--tiny", *flags)

    return make if request.param == "tiny" else standin


@pytest.fixture
def build_prompts(build, tmp_path):
    """build_prompts(model, requests) gives what tests/probes/prompt_probe.cpp says of each request."""

    def run(model, requests):
        command = [build / "prompt_probe", model, tmp_path]
        done = subprocess.run(command, input=json.dumps(requests), capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        prompts = [SimpleNamespace(**json.loads(line)) for line in done.stdout.splitlines()]
        for number, prompt in enumerate(prompts):
            assert not hasattr(prompt, "refusal"), prompt.refusal
            prompt.patches = np.fromfile(tmp_path / str(number), np.float32)
            prompt.mel = np.fromfile(tmp_path / f"{number}.mel", np.float32).reshape(-1, 128)
        return prompts

    return run


@pytest.fixture(scope="session")
def wheel(shared_folder):
    """Built from the sdist."""

    def fill(folder):
        subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True)

    return next(shared_folder("dist", fill).glob("*.whl"))


@pytest.fixture(scope="session")
def installed_wheel(wheel, shared_folder):
    """A folder for another environment's PYTHONPATH."""

    def fill(folder):
        subprocess.run([sys.executable, "-m", "pip", "install", "--no-deps", "--target", folder, wheel], check=True)

    return shared_folder("installed-wheel", fill)


def download(model):
    import hub_models  # Here, since torch is slow to import.

    return hub_models.download(model)


@pytest.fixture(scope="session")
def smolvlm():
    return download("HuggingFaceTB/SmolVLM-256M-Instruct")


@pytest.fixture(scope="session")
def smolvlm2():
    return download("HuggingFaceTB/SmolVLM2-256M-Video-Instruct")


@pytest.fixture(scope="session")
def smollm():
    return download("HuggingFaceTB/SmolLM2-135M-Instruct")


@pytest.fixture(scope="session")
def granite():
    return download("ibm-granite/granite-docling-258M")

"""llama.cpp's converter, quantiser and splitter, where `scripts/test full` installs them."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).parents[2] / "build/llama-cpp/vendor/llama.cpp"
PROGRAMS = SOURCE / "build-native/bin"


def run(*command: object) -> None:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stderr[-3000:]


def convert(*jobs: list[object]) -> None:
    """Each job is the converter's arguments. They share a process, since it takes longer to start than to run."""
    run(sys.executable, __file__, json.dumps(jobs, default=str))


def quantize(original: Path, out: Path, kind: str, tensor_types: dict[str, str] | None = None) -> None:
    """`tensor_types` gives some tensors another type than their mix has. Its keys are patterns."""
    chosen = [word for name, own in (tensor_types or {}).items() for word in ("--tensor-type", f"{name}={own}")]
    run(PROGRAMS / "llama-quantize", *chosen, original, out, kind, 2)


def split(original: Path, stem: Path, *options: object) -> None:
    run(PROGRAMS / "llama-gguf-split", *options, original, stem)


def convert_here(jobs: list[list[str]]) -> None:
    sys.path[:0] = [str(SOURCE), str(SOURCE / "gguf-py")]
    from conversion.base import TextModel
    from conversion.qwen3vl import Qwen3VLVisionModel

    # The converter knows a pre-tokenizer by the ids of a sample text, so it cannot know that of a tiny vocabulary.
    recognise = TextModel.get_vocab_base_pre
    TextModel.get_vocab_base_pre = lambda model, found: "qwen2" if len(found) < 1000 else recognise(model, found)
    # In this version, Omni's converter gives the names of its tower a prefix that Qwen3-VL's then does not expect.
    modify = Qwen3VLVisionModel.modify_tensors
    Qwen3VLVisionModel.modify_tensors = lambda model, data, name, block: modify(
        model, data, name.removeprefix("model."), block
    )
    for arguments in jobs:
        sys.argv[1:] = arguments
        runpy.run_path(str(SOURCE / "convert_hf_to_gguf.py"), run_name="__main__")


if __name__ == "__main__":
    convert_here(json.loads(sys.argv[1]))

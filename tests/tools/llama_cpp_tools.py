"""llama.cpp's converter, quantiser and splitter.

FOVEAL_LLAMA_CPP names a folder of llama.cpp's source, which has the converter. The two programs come from its
build/bin or from PATH, where conda-forge's llama.cpp package puts them.
"""

import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path


def source() -> Path:
    return Path(os.environ["FOVEAL_LLAMA_CPP"])


def find_program(name: str) -> str | None:
    return shutil.which(name, path=os.pathsep.join([str(source() / "build/bin"), os.environ["PATH"]]))


def are_installed() -> bool:
    return "FOVEAL_LLAMA_CPP" in os.environ and all(map(find_program, ["llama-quantize", "llama-gguf-split"]))


def run(*command: object) -> None:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stderr[-3000:]


def convert(*jobs: list[object]) -> None:
    """Each job is the converter's arguments. They share a process, since it takes longer to start than to run."""
    run(sys.executable, __file__, json.dumps(jobs, default=str))


def quantize(original: Path, out: Path, kind: str, tensor_types: dict[str, str] | None = None) -> None:
    """`tensor_types` gives some tensors another type than their mix has. Its keys are patterns."""
    chosen = [word for name, own in (tensor_types or {}).items() for word in ("--tensor-type", f"{name}={own}")]
    run(find_program("llama-quantize"), *chosen, original, out, kind, 2)


def split(original: Path, stem: Path, *options: object) -> None:
    run(find_program("llama-gguf-split"), *options, original, stem)


def convert_here(jobs: list[list[str]]) -> None:
    sys.path[:0] = [str(source()), str(source() / "gguf-py")]
    from conversion.base import TextModel

    # The converter knows a pre-tokenizer by the ids of a sample text, so it cannot know that of a tiny vocabulary.
    recognise = TextModel.get_vocab_base_pre
    TextModel.get_vocab_base_pre = lambda model, found: "qwen2" if len(found) < 1000 else recognise(model, found)
    for arguments in jobs:
        sys.argv[1:] = arguments
        runpy.run_path(str(source() / "convert_hf_to_gguf.py"), run_name="__main__")


if __name__ == "__main__":
    convert_here(json.loads(sys.argv[1]))

"""The `foveal` command, which is a program of its own beside the compiled module."""

import os
import sys
from pathlib import Path

from foveal import _core


def program() -> str:
    return str(Path(_core.__file__).with_name("foveal"))


def environment() -> dict[str, str]:
    """`foveal check` then finds the transformers of this Python, whether or not its environment is activated."""
    return {"FOVEAL_PYTHON": sys.executable, **os.environ}

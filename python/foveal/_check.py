"""`foveal check`, from Python."""

import json
import os
import subprocess
from collections.abc import Sequence
from typing import Any

from foveal import _arguments, _command
from foveal._loading import Precision
from foveal.errors import InputError


def check(
    model: str | os.PathLike[str],
    files: Sequence[str | os.PathLike[str]] = (),
    *,
    prompt: str | None = None,
    precision: Precision = "full",
    tolerance: float | None = None,
    reference: str | os.PathLike[str] | None = None,
) -> dict[str, Any]:
    """Compares the model with transformers, and gives the verdict of `foveal check --json`."""
    if not isinstance(files, list | tuple):
        raise _arguments.wrong_type("files", files, "a list")
    options = {"--prompt": prompt, "--precision": precision, "--tolerance": tolerance, "--reference": reference}
    words = [f"{flag}={value}" for flag, value in options.items() if value is not None]
    places = [_arguments.path("model", model), *(os.path.abspath(_arguments.path("files", file)) for file in files)]
    done = subprocess.run(
        [_command.program(), "check", *places, *words, "--json", "--quiet"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env=_command.environment(),
    )
    if not done.stdout:
        raise InputError(done.stderr.decode(errors="replace").strip().rpartition("\n")[2].removeprefix("foveal: "))
    verdict: dict[str, Any] = json.loads(done.stdout)
    return verdict

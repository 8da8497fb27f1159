"""Running other programs."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from work import ROOT, THREADS, Sample, Work


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def call(*command: str | Path, cwd: Path | None = None) -> None:
    """Shows the output only if the command fails."""
    result = subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if result.returncode != 0:
        sys.exit(f"{result.stdout.decode(errors='replace')[-4000:]}\n{' '.join(map(str, command))} failed")


def made(path: Path, make: Callable[[Path], object]) -> Path:
    """The path, which `make` writes unless an earlier run did. A marker tells a whole one from an interrupted one."""
    marker = path.with_name(f".{path.name}.done")
    if not (marker.exists() and path.exists()):
        say(f"making {path}")
        make(path)
        marker.touch()
    return path


def standin(folder: Path, name: str, *flags: str) -> Path:
    """Made in another process, since Linux counts this one's peak memory towards each of its children's."""
    return made(folder, lambda out: call(sys.executable, ROOT / "tests/tools/standin.py", name, out, *flags))


def environment(folder: Path, *packages: str) -> Path:
    """The programs of a virtual environment with these packages."""

    def make(path: Path) -> None:
        call(sys.executable, "-m", "venv", path)
        call(path / "bin/pip", "install", "--no-compile", *packages)

    return made(folder, make) / "bin"


def peak_bytes(process: subprocess.Popen[bytes]) -> int:
    """Waits for the process, and gives the most memory that it held."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_maxrss * 1024


def measure_script(python: str | Path, script: str, model: Path, work: Work) -> Sample:
    """Runs one of the scripts in engines/, which prints its figures as JSON."""
    arguments = [model, work.image, work.text, work.new_tokens, THREADS]
    command = [python, Path(__file__).parent / "engines" / script, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        output = process.stdout.read()
        peak = peak_bytes(process)
    if process.returncode != 0:
        sys.exit(f"{script} failed")
    return Sample(**json.loads(output.splitlines()[-1]), peak_bytes=peak)

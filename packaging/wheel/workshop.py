"""The folder in which the wheel is built, with conda-forge's compilers for glibc 2.28."""

import hashlib
import json
import os
import platform
import shutil
import subprocess
import sys
import urllib.request
from collections.abc import Callable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WORK = ROOT / "build/package"
CPU = platform.machine()
JOBS = str(len(os.sched_getaffinity(0)))

TOOLS = WORK / "tools"  # The compilers, and Python 3.12 for its stable ABI.
OLD_PYTHON = WORK / "python3.11"
CONDA_LIBRARIES = WORK / "libraries"
OWN_LIBRARIES = WORK / "built"
VIPS_PARTS = WORK / "vips-parts"  # Only for their headers and their licences.


def say(text: str) -> None:
    print(f"foveal: {text}", file=sys.stderr)


def environment() -> dict[str, str]:
    """Nothing of the host's is found, so that the wheel cannot come to need it."""
    triple = f"{CPU}-conda-linux-gnu"
    prefixes = [OWN_LIBRARIES, CONDA_LIBRARIES]
    folders = [f"{prefix}/lib" for prefix in prefixes]
    tools = {"CC": "gcc", "CXX": "g++", "AR": "ar", "NM": "nm", "RANLIB": "ranlib", "STRIP": "strip"}
    return os.environ | {
        **{name: str(TOOLS / f"bin/{triple}-{tool}") for name, tool in tools.items()},
        "PATH": f"{TOOLS}/bin:{os.environ['PATH']}",
        "CFLAGS": f"-O2 -fPIC -isystem {CONDA_LIBRARIES}/include",
        "CXXFLAGS": f"-fPIC -isystem {CONDA_LIBRARIES}/include",
        # Another libstdc++ may be in the process, such as torch's, and an old system's lacks what ours has.
        "LDFLAGS": "-static-libstdc++ -static-libgcc -pthread "
        + " ".join(f"-L{folder} -Wl,-rpath,{folder},-rpath-link,{folder}" for folder in folders),
        "CMAKE_PREFIX_PATH": ":".join(map(str, prefixes)),
        "CMAKE_GENERATOR": "Ninja",
        "CMAKE_BUILD_PARALLEL_LEVEL": JOBS,
        "PKG_CONFIG_LIBDIR": ":".join(f"{prefix}/{part}/pkgconfig" for prefix in prefixes for part in ("lib", "share")),
        "PKG_CONFIG_PATH": "",
        "MAMBA_ROOT_PREFIX": str(WORK / "mamba"),
    }


def run(*command: object, folder: Path = WORK) -> None:
    """Shows the output only if the command fails."""
    done = subprocess.run(
        list(map(str, command)), cwd=folder, env=environment(), stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    if done.returncode != 0:
        sys.stderr.buffer.write(done.stdout[-20_000:])
        sys.exit(f"foveal: {command[0]} failed in {folder}")


def once(name: str, recipe: object, make: Callable[[], None]) -> None:
    """Skips what has been made by the same recipe before."""
    stamp = WORK / "made" / name
    if stamp.exists() and stamp.read_text() == repr(recipe):
        return
    say(f"making {name}")
    stamp.parent.mkdir(parents=True, exist_ok=True)
    stamp.unlink(missing_ok=True)
    make()
    stamp.write_text(repr(recipe))


def conda(prefix: Path, packages: Sequence[str], *options: str) -> None:
    def create() -> None:
        shutil.rmtree(prefix, ignore_errors=True)
        run("micromamba", "create", "-y", "-p", prefix, "--override-channels", "-c", "conda-forge", *options, *packages)

    once(prefix.name, (packages, options), create)


def conda_records(prefix: Path) -> list[dict[str, str]]:
    return [json.loads(file.read_text()) for file in sorted((prefix / "conda-meta").glob("*.json"))]


def download(url: str, sha256: str) -> Path:
    file = WORK / "downloads" / url.rpartition("/")[2]
    if not file.exists() or hashlib.sha256(file.read_bytes()).hexdigest() != sha256:
        with urllib.request.urlopen(url) as response:
            content = response.read()
        if hashlib.sha256(content).hexdigest() != sha256:
            sys.exit(f"foveal: {url} does not have its checksum")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    return file

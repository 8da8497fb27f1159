"""Builds the wheel of `scripts/package`."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from bundle import add_bundle, add_licences
from libraries import cmake_search_options, prepare_libraries
from workshop import CPU, OLD_PYTHON, ROOT, TOOLS, WORK, environment, run, say

PLATFORM = f"manylinux_2_28_{CPU}"


def configure(python: Path, stable_abi: bool) -> None:
    """Both Pythons share one build folder, so only the bindings are compiled twice."""
    options = {
        "FOVEAL_PYTHON": "ON",
        "FOVEAL_STANDALONE": "ON",
        "FOVEAL_STABLE_ABI": stable_abi,
        "FOVEAL_CUDA": "OFF",
        "CMAKE_UNITY_BUILD": "ON",
        "CMAKE_UNITY_BUILD_BATCH_SIZE": 12,
        "CMAKE_CXX_SCAN_FOR_MODULES": "OFF",
        "Python_EXECUTABLE": python / "bin/python",
        "nanobind_ROOT": Path(sysconfig.get_path("purelib"), "nanobind/cmake"),
    }
    defines = [f"-D{name}={value}" for name, value in options.items()]
    run("cmake", "--fresh", "-S", ROOT, "-B", WORK / "foveal", *defines, *cmake_search_options())


def build_package(tree: Path) -> None:
    """The stable ABI has all that the bindings need from Python 3.12 on. 3.11 finds a module of its own beside that."""
    for python, stable_abi in [(TOOLS, True), (OLD_PYTHON, False)]:
        say(f"building foveal for {'Python 3.12 and later' if stable_abi else 'Python 3.11'}")
        configure(python, stable_abi)
        run("cmake", "--build", WORK / "foveal", "--target", "_core", "foveal_command", "--", "-k0")
        run("cmake", "--install", WORK / "foveal", "--prefix", tree, "--strip")


def start_wheel(folder: Path) -> Path:
    """Gives an unpacked wheel that has the Python sources and the metadata."""
    settings = ["wheel.cmake=false", "wheel.platlib=true"]
    pip = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", folder]
    run(*pip, *(f"--config-settings={setting}" for setting in settings), ROOT)
    [bare] = folder.glob("*.whl")
    run(sys.executable, "-m", "wheel", "unpack", "--dest", folder, bare)
    bare.unlink()
    [tree] = folder.iterdir()
    [description] = tree.glob("*.dist-info/WHEEL")
    fields = [line for line in description.read_text().splitlines() if line and not line.startswith("Tag:")]
    description.write_text("\n".join([*fields, f"Tag: cp311-abi3-{PLATFORM}", ""]))
    return tree


def main() -> None:
    prepare_libraries()
    folder = WORK / "wheel"
    shutil.rmtree(folder, ignore_errors=True)
    tree = start_wheel(folder)
    build_package(tree)
    [metadata] = tree.glob("*.dist-info")
    add_licences(add_bundle(tree / "foveal"), metadata / "licenses")
    run(sys.executable, "-m", "wheel", "pack", "--dest-dir", folder, tree)

    [wheel] = folder.glob("*.whl")
    audit = subprocess.run(
        [sys.executable, "-m", "auditwheel", "show", wheel], capture_output=True, text=True, env=environment()
    )
    if f'platform tag: "{PLATFORM}"' not in " ".join(audit.stdout.split()):
        sys.exit(f"{audit.stdout}{audit.stderr}foveal: auditwheel does not find the wheel fit for {PLATFORM}")
    (ROOT / "dist").mkdir(exist_ok=True)
    print(shutil.copy(wheel, ROOT / "dist"))


if __name__ == "__main__":
    main()

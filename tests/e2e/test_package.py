"""The installed command, headers and library."""

import shutil
import subprocess

import pytest
from user import PHOTO, User

pytestmark = pytest.mark.slow


def run(*command):
    result = subprocess.run(command, capture_output=True)
    assert result.returncode == 0, (result.stdout + result.stderr).decode()
    return result.stdout.decode()


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    """An installation that has been moved since, so that no path in it can be absolute."""
    root = tmp_path_factory.mktemp("package")
    run("cmake", "--install", build, "--prefix", root / "first")
    return (root / "first").rename(root / "moved")


def test_the_example_answers_as_the_command_does(prefix, tiny_vl, tmp_path, monkeypatch):
    monkeypatch.setenv("FOVEAL_CACHE", str(tmp_path / "packed"))
    source = shutil.copytree(PHOTO.parent / "ask", tmp_path / "ask")
    run("cmake", "-S", source, "-B", tmp_path / "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path / "build")
    user = User(prefix / "bin", tmp_path)
    text = user.json("run", tiny_vl, PHOTO, "-p", "What is this?", "--max-tokens", 64, "--temperature", 0)["text"]
    assert text and run(tmp_path / "build/ask", tiny_vl, "What is this?", PHOTO) == text + "\n"

    failed = subprocess.run([tmp_path / "build/ask", tiny_vl, "hi", "gone.jpg"], capture_output=True, text=True)
    assert failed.returncode == 1 and "cannot open gone.jpg" in failed.stderr


def test_each_header_stands_alone(prefix):
    run("c++", "-std=c++20", "-fsyntax-only", "-I", prefix / "include", "-x", "c++", *prefix.glob("include/foveal/*.h"))

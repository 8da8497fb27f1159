"""Each way to install: CMake's, the .deb, the wheel and a git URL."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from chats import ROOT
from user import PHOTO, User

pytestmark = pytest.mark.slow


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, **options)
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


def answer_of(program_folder, model, home):
    options = ["-p", "What is this?", "--max-tokens", 16, "--temperature", 0]
    return User(program_folder, home).json("run", model, PHOTO, *options)["token_ids"]


def test_the_deb(build, tiny_vl, tmp_path):
    run("cpack", "--config", build / "CPackConfig.cmake", "-B", tmp_path)
    [deb] = tmp_path.glob("*.deb")
    needs = run("dpkg-deb", "--field", deb, "Depends")
    assert all(name in needs for name in ("libvips42", "ffmpeg", "fonts-wqy-microhei")) and "-dev" not in needs
    run("apt-get", "install", "--simulate", deb)
    run("dpkg-deb", "--extract", deb, tmp_path / "root")
    assert answer_of(tmp_path / "root/usr/bin", tiny_vl, tmp_path) == answer_of(build, tiny_vl, tmp_path)
    run(
        tmp_path / "root/usr/bin/foveal",
        "ocr",
        tiny_vl,
        ROOT / "examples/survey.pdf",
        "--max-tokens",
        "1",
        "--no-cache",
    )


def git_url(folder):
    """Of the working tree, whatever is committed."""
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0")[:-1]:
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    for words in [["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=test", "commit", "-m", "test"]]:
        run("git", *words, cwd=folder)
    return f"git+file://{folder}"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip_gives_the_package_and_the_command(source, request, build, tiny_vl, tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    run(
        python,
        "-m",
        "pip",
        "install",
        request.getfixturevalue("wheel") if source == "wheel" else git_url(tmp_path / "git"),
    )
    expected = answer_of(build, tiny_vl, tmp_path)
    assert answer_of(python.parent, tiny_vl, tmp_path) == expected
    (tmp_path / "ask.py").write_text(
        "import sys, foveal\n"
        "model = foveal.Model(sys.argv[1])\n"
        "print(model.generate('What is this?', media=[sys.argv[2]], max_tokens=16, temperature=0).token_ids)\n"
    )
    assert run(python, "ask.py", tiny_vl, PHOTO, cwd=tmp_path) == f"{expected}\n"
    assert "torch" not in run(python, "-m", "pip", "list")
    if source == "git":
        return

    run(python, "-m", "pip", "install", "--requirement", ROOT / "scripts/lint-requirements.txt")
    run(python, "-m", "mypy", "--strict", "--package", "foveal", cwd=tmp_path)
    run(python, "-m", "mypy", "--strict", "ask.py", cwd=tmp_path)

    [module] = (tmp_path / "venv").glob("lib/*/site-packages/foveal/_core*.so")
    whole = module.read_bytes()
    for library, package in [(rb"(libvips-cpp\.so\.)42", "libvips42"), (rb"(libpcre2-8\.so\.)0", "libpcre2-8-7")]:
        module.write_bytes(re.sub(library, lambda name: name[1].ljust(len(name[0]), b"7"), whole))
        failed = subprocess.run([python, "-c", "import foveal"], capture_output=True, text=True, cwd=tmp_path)
        assert failed.stderr.endswith(f"apt-get install {package}\n")


def test_a_build_names_the_packages_that_it_lacks(tmp_path):
    command = ["cmake", "-S", ROOT, "-B", tmp_path, "-G", "Ninja", "-DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON"]
    failed = subprocess.run(command, env=os.environ | {"PKG_CONFIG_LIBDIR": tmp_path}, capture_output=True, text=True)
    assert failed.returncode == 1 and re.search("apt-get install libfmt-dev .*libvips-dev", failed.stderr)


def test_an_old_system_is_sent_to_the_wheel_before_anything_is_installed(tmp_path):
    programs = {
        "dpkg-query": "true",
        "apt-cache": 'echo "  Candidate: $([ $2 = libvips-dev ] && echo 8.12.1-1 || echo 9:99)"',
        "apt-get": f'echo "$@" >>{tmp_path}/calls',
    }
    for name, body in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    command = ["bash", "-c", "source scripts/setup.sh; install_build_packages"]
    path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    failed = subprocess.run(command, cwd=ROOT, env=os.environ | path, capture_output=True, text=True)
    assert failed.returncode == 1 and "libvips-dev 8.13 (it has 8.12.1-1)" in failed.stderr and "wheel" in failed.stderr
    assert not (tmp_path / "calls").exists()


@pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no CUDA toolkit")
@pytest.mark.parametrize("refused", ["*", "*kernels/*"], ids=["the_compiler", "the_kernels"])
def test_a_toolkit_that_fails_leaves_the_rest_of_the_build(tmp_path, refused):
    host = tmp_path / "g++"
    host.write_text(f'#!/bin/sh\ncase "$*" in {refused}) exit 1;; esac\nexec g++ "$@"\n')
    host.chmod(0o755)
    variables = os.environ | {"NVCC_PREPEND_FLAGS": f"-ccbin {host}"}
    run("cmake", "-S", ROOT, "-B", tmp_path / "build", "-G", "Ninja", env=variables)
    targets = run("ninja", "-C", tmp_path / "build", "-t", "targets", "all")
    assert ("foveal_cuda_kernels" in targets) == (refused != "*")
    if refused != "*":
        built = run("ninja", "-C", tmp_path / "build", "foveal_cuda_kernels", env=variables)
        assert "--device cuda is left out" in built

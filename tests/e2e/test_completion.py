"""The scripts of `foveal completion`, each in its own shell."""

import os
import pty
import re
import select
import subprocess

import pytest
from user import PATIENCE

CASES = [
    ("foveal tra", ["transcribe"]),
    ("foveal run m --prec", ["--precision"]),
    ("foveal run m --precision int", ["int4", "int8"]),
    ("foveal run Owner/", ["Owner/Small"]),
    ("foveal completion z", ["zsh"]),
]


@pytest.fixture
def shell(user):
    snapshot = user.cache / "models--Owner--Small/snapshots" / ("a" * 40)
    snapshot.mkdir(parents=True)
    (snapshot / "config.json").write_text("{}")
    (user.cache / "models--Owner--$(touch ran)/snapshots" / ("a" * 40)).mkdir(parents=True)
    yield {"env": user.environment | {"PATH": f"{user.program.parent}:{user.environment['PATH']}"}, "cwd": user.home}
    assert not (user.home / "ran").exists()


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, **options)
    assert done.stderr == ""
    return done.stdout


@pytest.mark.parametrize("line, expected", [*CASES, ("foveal run m --schema ", []), ("foveal run m ", [])])
def test_bash(shell, line, expected):
    """Where it offers nothing, bash completes files."""
    script = 'source <(foveal completion bash); COMP_LINE=$1 COMP_POINT=${#1}; _foveal; echo "${COMPREPLY[@]}"'
    assert sorted(output_of("bash", "-c", script, "bash", line, **shell).split()) == expected


@pytest.mark.slow
@pytest.mark.parametrize("line, expected", CASES)
def test_fish(shell, line, expected):
    offered = output_of("fish", "-c", "foveal completion fish | source; complete -C $argv[1]", line, **shell)
    assert sorted(offer.split("\t")[0] for offer in offered.splitlines()) == expected


@pytest.mark.slow
@pytest.mark.parametrize("line, expected", [*CASES[:2], ("foveal run m --device re", ["reference"]), *CASES[3:]])
def test_zsh(shell, line, expected):
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs, "start_new_session": True}
    with subprocess.Popen(["zsh", "-f", "-i"], **streams, **shell) as zsh:
        setup = "autoload compinit; compinit -u; source <(foveal completion zsh)"
        os.write(ours, f"{setup}\n{line}\t\x01print -r -- line=\x05=end\n".encode())
        seen = b""
        while not (found := re.search(rb"\nline=(.*)=end\r", seen)):
            assert select.select([ours], [], [], PATIENCE)[0], seen
            seen += os.read(ours, 65536)
        zsh.kill()
    assert found[1].decode().split()[-1:] == expected


def test_an_unknown_shell_is_refused(user):
    assert "use bash, zsh or fish" in user.error(2, "completion", "tcsh")

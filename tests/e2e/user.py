"""Drives the foveal command as a user does: from a shell, or at a terminal."""

import fcntl
import json
import os
import pty
import select
import struct
import subprocess
import termios
import time
from pathlib import Path

PATIENCE = 60  # Seconds before a hang fails a test.
PHOTO = Path(__file__).resolve().parents[2] / "examples/house.jpg"


class User:
    """Has a home folder of their own, no Hugging Face settings, and no network until a test names an endpoint."""

    def __init__(self, build, home):
        self.program = (build / "foveal").resolve()
        self.home = home
        self.cache = home / ".cache/huggingface/hub"
        kept = {name: value for name, value in os.environ.items() if name == "PATH" or name.endswith("SAN_OPTIONS")}
        self.environment = kept | {"HOME": str(home), "TERM": "xterm", "HF_HUB_OFFLINE": "1"}

    def use_hub(self, hub):
        self.environment |= {"HF_ENDPOINT": hub.url, "HF_HUB_OFFLINE": "0"}

    def failing(self, under, calls="", number=0):
        """The variables under which these system calls fail in a folder, or only the call of this number."""
        library = self.program.parent / "tests/libfailing_calls.so"
        return {"LD_PRELOAD": str(library), "FAIL_UNDER": str(under), "FAIL_CALLS": calls, "FAIL_NUMBER": str(number)}

    def start(self, *arguments, env=None, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        # A test run in a shell's background would pass on that Ctrl-C is ignored.
        command = ["env", "--default-signal=INT", self.program, *map(str, arguments)]
        return subprocess.Popen(command, env=self.environment | (env or {}), cwd=self.home, **pipes | options)

    def attempt(self, *arguments, input=b"", **options):
        with self.start(*arguments, **options) as process:
            try:
                out, err = process.communicate(input.encode() if isinstance(input, str) else input, PATIENCE)
            finally:
                process.kill()
        return subprocess.CompletedProcess(arguments, process.returncode, (out or b"").decode(), err.decode())

    def run(self, *arguments, **options):
        result = self.attempt(*arguments, **options)
        assert result.returncode == 0, result.stderr
        return result

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def error(self, status, *arguments, **options):
        """The one line with which the command fails."""
        result = self.attempt(*arguments, **options)
        assert (result.returncode, result.stdout) == (status, ""), result.stderr
        lines = [line for line in result.stderr.splitlines() if not line.startswith(("Downloading ", "note: "))]
        assert len(lines) == 1 and lines[0].startswith("foveal: "), result.stderr
        return lines[0]

    def at_terminal(self, *arguments, **options):
        return Terminal(self, arguments, options)


class Terminal:
    def __init__(self, user, arguments, options):
        self.master, device = pty.openpty()
        fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 24, 200, 0, 0))
        streams = {"stdin": device, "stdout": device, "stderr": device}
        self.process = user.start(
            *arguments,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
            **streams | options,
        )
        os.close(device)
        self.unread = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.master)

    def type(self, keys):
        os.write(self.master, keys.encode())

    def read(self):
        """Waits for more output, and says whether there was any."""
        assert select.select([self.master], [], [], PATIENCE)[0], f"stuck after {self.unread[-500:]}"
        try:
            self.unread += os.read(self.master, 65536)
        except OSError:
            return False
        return True

    def expect(self, text):
        """Everything up to and including `text`."""
        while text.encode() not in self.unread:
            assert self.read(), f"{text!r} is not in {self.unread[-500:]}"
        before, _, self.unread = self.unread.partition(text.encode())
        return before.decode() + text

    def wait_until_editing(self):
        """Keys typed before the editor has the terminal would be handled by the kernel."""
        wait_for(lambda: not termios.tcgetattr(self.master)[3] & termios.ICANON)

    def finish(self):
        """The exit status and the rest of the output."""
        while self.read():
            pass
        return self.process.wait(PATIENCE), self.unread.decode()


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def variant_of(model, folder, name="config.json", **fields):
    """The model with some fields of one of its JSON files replaced."""
    folder.mkdir()
    for file in model.iterdir():
        if file.name != name:
            (folder / file.name).symlink_to(file)
    (folder / name).write_text(json.dumps(json.loads((model / name).read_text()) | fields))
    return folder

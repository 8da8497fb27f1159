"""Spreads a job of `foveal batch`, `ocr` or `transcribe` over a Ray cluster.

The command itself lists the items and keeps the results, as it does on one machine. Ray Data streams the items through
workers, each of which runs the same command with one model loaded. src/jobs/link.h describes the lines between them.
"""

from __future__ import annotations

import argparse
import contextlib
import importlib
import logging
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from foveal import _command
from foveal.errors import Error, InputError

COMMANDS = ("batch", "ocr", "transcribe")
MOST_GROUP_ITEMS = 32  # Their results come together, so a worker that is lost costs at most so many.
TRIES = 3


class _Command:
    """The command as a process of ours, with a socket to it."""

    def __init__(self, words: Sequence[str], role: str, **options: Any) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            variables = os.environ | {f"FOVEAL_{role}_SOCKET": str(theirs.fileno())}
            self.process = subprocess.Popen(
                [_command.program(), *words],
                stdin=subprocess.DEVNULL,
                env=variables,
                pass_fds=[theirs.fileno()],
                **options,
            )
            self._link = ours.makefile("rwb")

    def send(self, lines: Iterable[bytes]) -> None:
        self._link.writelines(lines)
        self._link.flush()

    def receive(self) -> list[bytes] | None:
        """A group of lines, or None if the process has ended."""
        lines: list[bytes] = []
        for line in self._link:
            if line == b"\n":
                return lines
            lines.append(line)
        return None

    def close(self) -> int:
        with contextlib.suppress(OSError):
            self._link.close()
        return self.process.wait()


class _Worker:
    """Ray keeps one in each of its actors, and starts another if that is lost."""

    def __init__(self, words: Sequence[str], folder: str, opening: list[bytes]) -> None:
        self._words, self._folder, self._opening = words, folder, opening
        self._command: _Command | None = None
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (it lasts as long as the actor)

    def __call__(self, batch: dict[str, Any]) -> dict[str, list[str]]:
        """A worker that cannot go on says why in place of its results, which spares the user Ray's traceback."""
        items = [item.encode() for item in batch["item"]]
        cause = ""
        for _ in range(TRIES):
            try:
                if (results := self._answer(items)) is not None:
                    return {"result": [result.decode() for result in results]}
            except (FileNotFoundError, NotADirectoryError, PermissionError):
                return {"result": [f"it cannot enter {self._folder}; the machines must share their files"]}
            status, cause = self._end()
            if status > 0:  # It has named a cause, which would come again. One that was killed may do better.
                break
        return {"result": [cause]}

    def _answer(self, items: list[bytes]) -> list[bytes] | None:
        with contextlib.suppress(ConnectionError):
            if self._command is None:
                streams = {"stdout": subprocess.DEVNULL, "stderr": self._errors}
                self._command = _Command(self._words, "WORKER", cwd=self._folder, **streams)
                self._command.send([*self._opening, b"\n"])
            self._command.send([*items, b"\n"])
            return self._command.receive()
        return None

    def _end(self) -> tuple[int, str]:
        status = self._command.close() if self._command else 1
        self._command = None
        if status < 0:
            return status, f"it was ended by signal {-status} {TRIES} times, perhaps for want of memory"
        self._errors.seek(0)
        return status, self._errors.read().decode(errors="replace").strip().rpartition("\n")[2].removeprefix("foveal: ")


def _divide_cluster(ray: Any, workers: int | None) -> tuple[int, int, bool]:
    """Gives the workers, the CPUs of each, and whether several will share a machine."""
    machines = [int(cpus) for node in ray.nodes() if node["Alive"] and (cpus := node["Resources"].get("CPU", 0)) >= 1]
    count = len(machines) if workers is None else workers
    if not 1 <= count <= sum(machines):
        raise InputError(f"{count} workers were asked for, but the cluster's CPUs allow 1 to {sum(machines)}")
    each = max(cpus for cpus in range(1, max(machines) + 1) if sum(own // cpus for own in machines) >= count)
    return count, each, 2 * each <= max(machines)


def _results(
    ray: Any, words: list[str], opening: list[bytes], items: list[bytes], workers: int | None
) -> Iterator[bytes]:
    count, cpus, shares_machines = _divide_cluster(ray, workers)
    if shares_machines:
        words = [words[0], "--threads", str(cpus), *words[1:]]  # The user's own comes later, and wins.
    # A small job still gives each worker several groups, so that they end together.
    groups = max(min(len(items), 4 * count), -(-len(items) // MOST_GROUP_ITEMS))
    dataset = ray.data.from_items([item.decode() for item in items], override_num_blocks=groups)
    dataset.context.enable_progress_bars = False
    dataset.context.print_on_execution_start = False
    answered = dataset.map_batches(
        _Worker,
        fn_constructor_args=(words, os.getcwd(), opening),
        compute=ray.data.ActorPoolStrategy(size=min(count, groups), max_tasks_in_flight_per_actor=1),
        batch_size=None,
        num_cpus=cpus,
    )
    for block in answered.iter_batches(batch_size=None, prefetch_batches=0):
        for result in block["result"]:
            if not result.endswith("\n"):
                raise Error(f"a worker failed: {result}")
            yield result.encode()


def run(words: Sequence[str | os.PathLike[str]], *, workers: int | None = None, address: str | None = None) -> int:
    """Does the job that `foveal *words` would do, and gives its exit status. By default each machine has one worker.

    It uses the cluster that Ray is connected to, or else the one at `address`, or else what `ray.init` finds or starts.
    """
    try:
        ray = importlib.import_module("ray")  # By name, so that type checkers do not need the extra.
    except ImportError:
        raise Error("a job on a cluster needs Ray; install foveal[ray]") from None
    own_words = [os.fspath(word) for word in words]
    if not own_words or own_words[0] not in COMMANDS:
        raise InputError(f"the job must start with one of {', '.join(COMMANDS)}")

    coordinator = _Command(own_words, "COORDINATOR")
    try:
        # If there is nothing to do, or the job is refused, no cluster is needed.
        if (opening := coordinator.receive()) and (items := coordinator.receive()):
            if not ray.is_initialized():
                os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
                ray.init(address, logging_level=logging.WARNING)
                logging.getLogger("ray.data").setLevel(logging.ERROR)
            with contextlib.suppress(ConnectionError):  # The coordinator has stopped, and has said why.
                for result in _results(ray, own_words, opening, items, workers):
                    coordinator.send([result])
    except BaseException:
        coordinator.process.terminate()
        raise
    finally:
        status = coordinator.close()
    return status


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m foveal.ray",
        description="Spreads a job over a Ray cluster, whose machines share the inputs under the same paths.",
        epilog='Example: python -m foveal.ray batch Qwen/Qwen3-VL-2B-Instruct scans/ -p "Who wrote this?" -o out.jsonl',
    )
    parser.add_argument("--workers", type=int, metavar="N", help="each has one model (default: one for each machine)")
    parser.add_argument("--address", help="of the cluster, as for ray.init")
    parser.add_argument("command", choices=COMMANDS)
    parser.add_argument("words", nargs=argparse.REMAINDER, metavar="...", help="all that the command itself takes")
    arguments = parser.parse_args()
    try:
        return run([arguments.command, *arguments.words], workers=arguments.workers, address=arguments.address)
    except (Error, ConnectionError) as error:
        print(f"foveal: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())

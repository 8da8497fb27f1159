"""Runs a job on a Ray cluster of its own, in a network namespace, and kills one of its two workers, once or more."""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import foveal.ray
import ray


def foveal_workers() -> list[int]:
    """Those that work in this folder."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if b"FOVEAL_WORKER_SOCKET=" in (process / "environ").read_bytes() and (process / "cwd").samefile("."):
                found.append(int(process.name))
        except OSError:
            continue
    return found


def kill_workers(output: Path, with_actor: bool, times: int) -> None:
    written = 0
    for _ in range(times):
        while not (output.exists() and output.stat().st_size > written and (workers := foveal_workers())):
            time.sleep(0.01)
        actor = int(Path(f"/proc/{workers[0]}/stat").read_text().split()[3])
        for process in [actor] * with_actor + [workers[0]]:
            os.kill(process, signal.SIGKILL)
        print(f"killed after {len(output.read_text().splitlines())} results", flush=True)
        time.sleep(0.2)  # The rest of a group's results arrive meanwhile, so that the next loss waits for new work.
        written = output.stat().st_size


def main() -> int:
    assert subprocess.run(["ip", "route"], capture_output=True).stdout == b"", "there must be no route out"
    victim, times, *words = sys.argv[1:]
    ray.init(num_cpus=2, include_dashboard=False, object_store_memory=200 << 20, _node_ip_address="127.0.0.1")
    output = Path(words[words.index("-o") + 1])
    threading.Thread(target=kill_workers, args=(output, victim == "actor", int(times)), daemon=True).start()
    return foveal.ray.run(words, workers=2)


if __name__ == "__main__":
    sys.exit(main())

"""A Debian system in a folder, with nothing but what debootstrap puts there. Entering it takes root."""

import os
import shutil
import subprocess
from pathlib import Path

from chats import ROOT

AUTHORITIES = "/etc/ssl/certs/ca-certificates.crt"


def bootstrapped(release):
    """It is kept between runs, and tests work on copies."""
    folder = ROOT / "build/debian" / release
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        subprocess.run(["debootstrap", "--variant=minbase", release, partial], check=True, stdout=subprocess.DEVNULL)
        partial.rename(folder)
    return folder


class BareDebian:
    def __init__(self, release, folder):
        subprocess.run(["cp", "--archive", bootstrapped(release), folder], check=True)
        self.folder = folder
        for name in ("resolv.conf", "hosts"):
            shutil.copy(Path("/etc", name), folder / "etc")
        self.put(Path(AUTHORITIES), "/etc/host-authorities.crt")  # For pip, behind a proxy that has its own.

    def put(self, source, place):
        target = self.folder / place.lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if source.is_dir() else shutil.copy)(source, target)

    def command(self, *words, user="0", env=None):
        """Its mounts and its processes end with it."""
        enter = (
            'mount -t proc proc "$0/proc" && mount --rbind /dev "$0/dev" && mount --rbind /sys "$0/sys" && exec "$@"'
        )
        variables = {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/root", "LANG": "C.UTF-8"}
        variables |= {"PIP_CERT": "/etc/host-authorities.crt", "DEBIAN_FRONTEND": "noninteractive"}
        variables |= {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")} | (
            env or {}
        )
        isolate = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-c", enter, self.folder]
        inside = ["chroot", f"--userspec={user}", self.folder, "env", "-i"]
        return [*isolate, *inside, *(f"{name}={value}" for name, value in variables.items()), *map(str, words)]

    def attempt(self, *words, **options):
        return subprocess.run(self.command(*words, **options), capture_output=True, text=True, stdin=subprocess.DEVNULL)

    def run(self, *words, **options):
        done = self.attempt(*words, **options)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout

    def install(self, *packages):
        self.run("apt-get", "update")
        self.run("apt-get", "install", "--yes", "--no-install-recommends", *packages)

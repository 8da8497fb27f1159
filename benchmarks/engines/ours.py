import itertools
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from work import FOVEAL, THREADS, Sample, Work


class Foveal:
    def __init__(self, folder: Path, model: Path, precision: str, isa: str = "") -> None:
        self.name = f"foveal {precision}" + (f", {isa}" if isa else "")
        self.command: list[str | Path] = [FOVEAL, "bench", model, "--precision", precision, "--threads", str(THREADS)]
        self.variables = os.environ | {"FOVEAL_CACHE": str(folder / "packed"), "FOVEAL_ISA": isa}

    def prepare(self) -> None:
        self.measure(Work("filling the cache", words=1, new_tokens=2))

    def measure(self, work: Work) -> Sample:
        options = ["--prompt-tokens", str(work.words), "--max-tokens", str(work.new_tokens), "--max-image-tokens", "0"]
        command = [*self.command, work.image or "--no-image", *options, "--rounds", "1", "--profile", "--json", "-v"]
        began = time.perf_counter()
        with subprocess.Popen(command, env=self.variables, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            assert process.stderr
            loading = list(itertools.takewhile(lambda line: not line.startswith(b"Loaded"), process.stderr))
            start_s = time.perf_counter() - began
            output, errors = process.communicate()
        if process.returncode != 0:
            sys.exit(b"".join([*loading, errors]).decode())
        report = json.loads(output)
        return Sample(
            prompt_tokens=report["prompt_tokens"],
            start_s=start_s,
            first_token_s=report["timings"]["first_token_ms"] / 1000,
            tokens_per_s=report["timings"]["decode_tokens_per_s"],
            peak_bytes=report["peak_memory_bytes"],
            profile=report["profile"],
            prefill_s=report["timings"]["prefill_ms"] / 1000,
            new_tokens=work.new_tokens,
        )

import dataclasses
import os
import re
import subprocess
import sys
from pathlib import Path

from processes import made, peak_bytes
from work import THREADS, Engine, Sample, Work

from engines.llama_cpp import LlamaCpp


class IkLlamaCpp:
    def __init__(self, programs: Path, llama: LlamaCpp) -> None:
        """It is in no package registry, so `programs` names a build. It reads the files that were made for `llama`."""
        self.name = f"ik_llama.cpp {llama.quantization}"
        self.programs, self.llama = programs, llama

    def prepare(self) -> None:
        """Keeps the tower's format that reaches the trial's first token soonest."""

        def seconds(tower: Path) -> float:
            self.tower = tower
            return self.measure(Work("trial", self.llama.trial.image, new_tokens=2)).first_token_s

        def choose(out: Path) -> None:
            out.symlink_to(min(self.llama.folder.glob("mmproj-*.gguf"), key=seconds))

        if self.llama.trial.image:
            self.tower = made(self.llama.folder / "ik-tower.gguf", choose)

    def measure(self, work: Work) -> Sample:
        command: list[object]
        if work.image:
            command = [self.programs / "llama-mtmd-cli", "--mmproj", self.tower, "--jinja", "--image", work.image]
        else:
            # This program applies no template, so it gets as many more words as one would add tokens.
            command, work = [self.programs / "llama-cli"], dataclasses.replace(work, words=work.words + 8)
        options = ["-m", self.llama.decoder, "-rtr", "-p", work.text, "-n", work.new_tokens, "-t", THREADS, "-c", 4096]
        options += ["--temp", 0, "--ignore-eos"]
        arguments = [*map(str, command), *map(str, options)]
        # It leaves a log in the folder that it runs in.
        with subprocess.Popen(
            arguments, cwd=self.llama.folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        ) as process:
            assert process.stderr
            log = process.stderr.read().decode(errors="replace")
            peak = peak_bytes(process)
        prompt = re.search(r"prompt eval time = +([\d.]+) ms / +(\d+)", log)
        decode = re.search(r": +eval time = .* ([\d.]+) tokens per second", log)
        if not (prompt and decode):
            sys.exit(f"{log[-4000:]}\n{self.name} failed")
        return Sample(int(prompt[2]), 0, float(prompt[1]) / 1000, float(decode[1]), peak)


def ik_beside(*llamas: LlamaCpp) -> list[Engine]:
    """One for each, if BENCHMARK_IK_LLAMA names the folder of its programs."""
    programs = os.environ.get("BENCHMARK_IK_LLAMA")
    return [IkLlamaCpp(Path(programs).resolve(), llama) for llama in llamas] if programs else []

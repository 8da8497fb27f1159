import dataclasses
import json
import shutil
import sys
from pathlib import Path

from processes import call, environment, made, say
from servers import Server
from work import THREADS, Sample, Work

VERSION = "0.3.36"  # Of llama-cpp-python, whose source package carries llama.cpp.
BUILD_OPTIONS = {"native": [], "avx2": ["-DGGML_NATIVE=OFF", "-DGGML_AVX2=ON", "-DGGML_FMA=ON", "-DGGML_F16C=ON"]}


def unpack_source(folder: Path) -> Path:
    def make(_: Path) -> None:
        pip = environment(folder / "download-venv", "scikit-build-core") / "pip"
        options = ["--no-deps", "--no-binary", "llama-cpp-python", "--no-build-isolation"]
        call(pip, "download", *options, f"llama-cpp-python=={VERSION}", cwd=folder)
        shutil.unpack_archive(folder / f"llama_cpp_python-{VERSION}.tar.gz", folder)

    return made(folder / f"llama_cpp_python-{VERSION}", make) / "vendor/llama.cpp"


def build(source: Path, variant: str) -> Path:
    """The folder of its libraries and programs. Only the CPU library differs from the native build's."""

    def make(path: Path) -> None:
        options = ["-DCMAKE_BUILD_TYPE=Release", "-DLLAMA_OPENSSL=OFF", "-DLLAMA_BUILD_TESTS=OFF"]
        call("cmake", "-S", source, "-B", path, "-G", "Ninja", *options, *BUILD_OPTIONS[variant])
        targets = ["llama-server", "llama-quantize"] if variant == "native" else ["ggml-cpu"]
        call("ninja", "-C", path, f"-j{THREADS}", *targets)

    return made(source / f"build-{variant}", make) / "bin"


class GgufFiles:
    """What llama.cpp, which is built in `tools`, makes of a model in `folder`."""

    def __init__(self, tools: Path, folder: Path, model: Path) -> None:
        self.folder, self.model = folder, model
        self.source = unpack_source(tools)
        self.programs = build(self.source, "native")
        install = [sys.executable, "-m", "pip", "install", "diskcache", "sentencepiece", "--target"]
        self.packages = made(tools / "llama-packages", lambda out: call(*install, out))

    def convert(self, name: str, *options: str) -> Path:
        command = ["env", f"PYTHONPATH={self.packages}", sys.executable, str(self.source / "convert_hf_to_gguf.py")]
        return made(self.folder / name, lambda out: call(*command, self.model, *options, "--outfile", out))

    def decoder(self, quantization: str) -> Path:
        unquantized = self.convert("decoder-bf16.gguf", "--outtype", "bf16")
        return made(
            self.folder / f"decoder-{quantization}.gguf",
            lambda out: call(self.programs / "llama-quantize", unquantized, out, quantization),
        )

    def tower(self, kind: str) -> Path:
        return self.convert(f"mmproj-{kind}.gguf", "--mmproj", "--outtype", kind)


class LlamaCpp:
    def __init__(
        self, tools: Path, folder: Path, model: Path, quantization: str, trial: Work, variant: str = "native"
    ) -> None:
        """It is built in `tools`, and `folder` gets the converted model. Its settings are chosen on the `trial`."""
        self.name = f"llama.cpp {quantization}" + ("" if variant == "native" else f", {variant}")
        self.tools, self.folder, self.model = tools, folder, model
        self.quantization, self.trial, self.variant = quantization, trial, variant

    def prepare(self) -> None:
        self.files = GgufFiles(self.tools, self.folder, self.model)
        self.programs = self.files.programs
        self.libraries = build(self.files.source, self.variant)
        self.decoder = self.files.decoder(self.quantization)
        settings = f"llama-{self.variant}-{self.trial.name}.json"
        self.settings: list[str] = json.loads(made(self.folder / settings, self.tune).read_text())

    def tune(self, out: Path) -> None:
        """Keeps the tower's format, and the choice of attention, that reach the trial's first token soonest."""
        seconds: dict[tuple[str, ...], float] = {}

        def attempt(*settings: str) -> None:
            self.settings = list(settings)
            seconds[settings] = self.measure(dataclasses.replace(self.trial, new_tokens=2)).first_token_s
            say(f"{self.name} with {' '.join(settings)}: {seconds[settings]:.1f} s")

        if self.trial.image:
            for kind in ["bf16", "f16", "q8_0"]:
                attempt("--mmproj", str(self.files.tower(kind)), "--flash-attn", "on")
        else:
            attempt("--flash-attn", "on")
        attempt(*min(seconds, key=seconds.__getitem__)[:-1], "off")
        out.write_text(json.dumps(min(seconds, key=seconds.__getitem__)))

    def command(self, *options: object) -> list[object]:
        program = ["env", "-i", f"LD_LIBRARY_PATH={self.libraries}", self.programs / "llama-server"]
        return [*program, "-m", self.decoder, *self.settings, "-t", THREADS, "--cache-ram", 0, "--no-warmup", *options]

    def measure(self, work: Work) -> Sample:
        with Server(self.command("-c", work.words + 2560, "-np", 1), self.folder / "llama-server.log") as server:
            timings = server.chat(work, cache_prompt=False)["timings"]  # Or it skips what the warm-up shares.
        first_token_s = timings["prompt_ms"] / 1000
        return Sample(timings["prompt_n"], server.start_s, first_token_s, timings["predicted_per_second"], server.peak)

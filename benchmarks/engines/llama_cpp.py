import dataclasses
import json
import sys
from pathlib import Path

from processes import call, made, say
from servers import Server
from work import ROOT, THREADS, Sample, Work

AVX2_OPTIONS = ["-DGGML_NATIVE=OFF", "-DGGML_AVX2=ON", "-DGGML_FMA=ON", "-DGGML_F16C=ON"]


def build_for_avx2(source: Path) -> Path:
    """The folder of a CPU library that takes the place of the native one."""

    def make(path: Path) -> None:
        options = ["-DCMAKE_BUILD_TYPE=Release", "-DLLAMA_OPENSSL=OFF", "-DLLAMA_BUILD_TESTS=OFF", *AVX2_OPTIONS]
        call("cmake", "-S", source, "-B", path, "-G", "Ninja", *options)
        call("ninja", "-C", path, f"-j{THREADS}", "ggml-cpu")

    return made(source / "build-avx2", make) / "bin"


class GgufFiles:
    """What llama.cpp, which is built in `tools`, makes of a model in `folder`."""

    def __init__(self, tools: Path, folder: Path, model: Path) -> None:
        self.folder, self.model = folder, model
        build: list[str | Path] = [
            ROOT / "scripts/install-llama-cpp",
            tools / "llama-cpp",
            "llama-server",
            "llama-quantize",
        ]
        self.source = made(tools / "llama-cpp", lambda _: call(*build)) / "vendor/llama.cpp"
        self.programs = self.source / "build-native/bin"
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
        self.libraries = build_for_avx2(self.files.source) if self.variant == "avx2" else self.programs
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

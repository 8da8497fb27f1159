"""The peers that are Python libraries. Each is timed by a script of its own, in its own process."""

import sys
from pathlib import Path

from processes import call, environment, made, measure_script
from work import Sample, Work

# Its export takes just one version of transformers for each family, so it has an environment of its own.
OPENVINO_PACKAGES = [
    "openvino-genai==2026.4.1.0",
    "optimum-intel[openvino]==2.2.0",
    "pillow",
    "torch==2.13.0",
    "torchvision==0.28.*",
]


class Transformers:
    name = "transformers"

    def __init__(self, model: Path) -> None:
        self.model = model

    def prepare(self) -> None:
        """It runs in this environment, on the checkpoint as it is."""

    def measure(self, work: Work) -> Sample:
        return measure_script(sys.executable, "time_transformers.py", self.model, work)


class OpenVino:
    name = "OpenVINO GenAI int8"

    def __init__(self, folder: Path, model: Path, transformers: str = "5.0") -> None:
        self.folder, self.model = folder, model
        self.packages = [*OPENVINO_PACKAGES, f"transformers=={transformers}.*"]

    def prepare(self) -> None:
        self.programs = environment(self.folder / "openvino-venv", *self.packages)
        self.exported = made(self.folder / "openvino-int8", self.export)

    def export(self, out: Path) -> None:
        call(self.programs / "opt_in_out", "--opt_out")  # Of its telemetry.
        options = ["--task", "image-text-to-text", "--weight-format", "int8"]
        call(self.programs / "optimum-cli", "export", "openvino", "-m", self.model, *options, out)

    def measure(self, work: Work) -> Sample:
        return measure_script(self.programs / "python", "time_openvino.py", self.exported, work)

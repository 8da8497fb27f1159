"""What is asked of an engine, and what is measured."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

ROOT = Path(__file__).resolve().parents[1]
FOVEAL = ROOT / "build/release/foveal"
WORDS = ["the", "sun", "is", "on", "a", "red", "house", "and", "we", "look", "at"]  # One token each.
THREADS = int(os.environ.get("BENCHMARK_THREADS", len(os.sched_getaffinity(0))))


@dataclass(frozen=True)
class Work:
    name: str
    image: Path | None = None
    words: int = 16
    new_tokens: int = 48

    @property
    def text(self) -> str:
        """As `foveal bench` writes it."""
        return " ".join(WORDS[i % len(WORDS)] for i in range(self.words))


@dataclass
class Sample:
    prompt_tokens: int
    start_s: float
    first_token_s: float
    tokens_per_s: float
    peak_bytes: int
    profile: dict[str, Any] | None = None
    prefill_s: float = 0  # Only foveal gives these two, which go with its profile.
    new_tokens: int = 0


class Engine(Protocol):
    name: str

    def prepare(self) -> None:
        """Installs, converts and chooses settings. What is on disk from an earlier run is kept."""

    def measure(self, work: Work) -> Sample:
        """Does the work once, in a new process."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from foveal._loading import Loading

_Ints: TypeAlias = NDArray[np.int32]
_Floats: TypeAlias = NDArray[np.float32]
_Grid: TypeAlias = tuple[int, int, int]
_Placeholders: TypeAlias = tuple[int, int, int, int, float]

version: str
sampling_options: list[str]
"""The names in the engine's table of sampling options."""
sampler_numbers: dict[str, float]
"""Those that a sampler takes as numbers, each with the int or float that changes nothing."""

class Stream:
    def next(self) -> tuple[Any, ...] | None: ...
    def cancel(self) -> None: ...

class Engine:
    def submit(
        self, body: str, own: str, files: Mapping[str, tuple[str, bytes | None]], /
    ) -> tuple[Stream, list[str]]: ...
    def ocr(
        self, body: str, own: str, files: Mapping[str, tuple[str, bytes | None]], parallel: int, /
    ) -> list[str]: ...
    def transcribe(
        self,
        body: str,
        own: str,
        files: Mapping[str, tuple[str, bytes | None]],
        language: str,
        prompt: str,
        piece_seconds: float,
        parallel: int,
        /,
    ) -> str: ...
    def retrieve(
        self, body: str, own: str, files: Mapping[str, tuple[str, bytes | None]], /
    ) -> tuple[_Floats, list[str]]: ...
    def context(self) -> int: ...
    def close_and_wait(self) -> None: ...
    def close(self) -> None: ...

class Features:
    @property
    def tokens(self) -> int: ...

class Network:
    def describe(self) -> tuple[tuple[int, int, int, int, int, int, int], _Placeholders, tuple[int, int]]: ...
    def allocate_cache(self, blocks: int, block_size: int, states: int, /) -> None: ...
    def forward(
        self,
        tokens: _Ints,
        positions: _Floats,
        sequences: Sequence[tuple[int, int, _Ints, int]],
        splices: Sequence[tuple[Features, int, int, int]],
        wanted_rows: _Ints,
        /,
    ) -> _Floats: ...
    def compute_logits(self, hidden: _Floats, /) -> _Floats: ...
    def encode_frames(self, patches: _Floats, grid: _Grid, /) -> Features: ...
    def encode_sound(self, mel: _Floats, /) -> Features: ...
    def close(self) -> None: ...

class Sampler:
    def sample(self, logits: _Floats, allowed: _Ints, /) -> int: ...

def complete_model_name(model: str, /) -> str: ...
def load_engine(loading: Loading, /) -> Engine: ...
def load_network(loading: Loading, /) -> Network: ...
def make_sampler(
    prompt: _Ints,
    vocabulary: int,
    numbers: dict[str, float],
    seed: int | None,
    logit_bias: Mapping[int, float],
) -> Sampler: ...
def mrope_positions(
    tokens: _Ints,
    placeholders: _Placeholders,
    images: Sequence[_Grid],
    videos: Sequence[_Grid],
    seconds_per_frame: Sequence[float],
    /,
) -> _Floats: ...

"""A recording's words, as a model has heard them."""

from __future__ import annotations

import json
from dataclasses import dataclass, field

from foveal.request import SamplingOptions


class TranscribeOptions(SamplingOptions, total=False):
    start: float
    end: float | None


@dataclass(frozen=True)
class Segment:
    start: float
    """In seconds. Each segment starts where the one before it ends."""
    end: float
    text: str
    language: str
    flag: str
    """Why the text should not be trusted. Empty if nothing is known against it."""


@dataclass(frozen=True)
class Transcription:
    text: str
    language: str
    """That of the most seconds, such as "English". Empty if neither the caller nor the model has named one."""
    segments: list[Segment] = field(repr=False)
    notices: list[str]
    srt: str = field(repr=False)
    vtt: str = field(repr=False)


def read_transcription(text: str) -> Transcription:
    fields = json.loads(text)
    return Transcription(**fields | {"segments": [Segment(**segment) for segment in fields["segments"]]})

from __future__ import annotations

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from foveal.errors import Error
from foveal.media import Sound

SPEECH_RATE = 24_000


@dataclass(frozen=True)
class TokenLogprob:
    id: int
    token: str
    logprob: float


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: str
    """A JSON object, as text."""


@dataclass(frozen=True)
class Box:
    """Something that the answer locates in the prompt's last image, in that image's own pixels."""

    label: str
    left: int
    top: int
    right: int
    bottom: int


@dataclass(frozen=True)
class Result:
    """The fields are those of `foveal run --json`, with the reasoning and the tool calls apart from the text."""

    text: str
    finish_reason: Literal["stop", "length", "cancelled", "repetition"]
    reasoning: str
    tool_calls: list[ToolCall]
    notices: list[str]
    prompt_token_ids: list[int] = field(repr=False)
    token_ids: list[int] = field(repr=False)
    logprobs: list[list[TokenLogprob]] = field(repr=False)
    media: list[dict[str, Any]] = field(repr=False)
    boxes: list[Box] = field(repr=False)
    timings: dict[str, float] = field(repr=False, compare=False)
    cached_tokens: int = field(repr=False, compare=False)
    schema: Any = field(repr=False)
    markdown: str = field(default="", repr=False)
    """If the text is a page in the model's own markup, such as DocTags."""
    accepted_prediction_tokens: int = field(default=0, repr=False)
    rejected_prediction_tokens: int = field(default=0, repr=False)
    speech: Sound | None = field(default=None, repr=False, compare=False)
    """With `speak=True`, unless there was nothing to say."""
    speech_codes: list[list[int]] = field(default_factory=list, repr=False)

    @cached_property
    def parsed(self) -> Any:
        """The answer as an instance of the request's Pydantic class, or as JSON data if the schema was a dict."""
        if self.schema is None:
            raise Error("the request had no schema")
        if self.finish_reason != "stop":
            raise Error(f"the answer is not whole, as its finish_reason is {self.finish_reason!r}")
        return getattr(self.schema, "model_validate_json", json.loads)(self.text)


def read_result(
    text: str,
    calls: list[tuple[str, str]],
    cached_tokens: int,
    notices: list[str],
    schema: Any,
    speech: Sound | None = None,
) -> Result:
    fields = json.loads(text)
    return Result(
        text=fields["text"],
        finish_reason=fields["finish_reason"],
        reasoning=fields.get("reasoning", ""),
        tool_calls=[ToolCall(*call) for call in calls],
        notices=notices + fields["notices"],
        prompt_token_ids=fields["prompt_token_ids"],
        token_ids=fields["token_ids"],
        logprobs=[[TokenLogprob(**candidate) for candidate in step] for step in fields["logprobs"]],
        media=fields["media"],
        boxes=[Box(**box) for box in fields["boxes"]],
        timings=fields["timings"],
        cached_tokens=cached_tokens,
        schema=schema,
        markdown=fields.get("markdown", ""),
        accepted_prediction_tokens=fields.get("accepted_prediction_tokens", 0),
        rejected_prediction_tokens=fields.get("rejected_prediction_tokens", 0),
        speech=speech,
        speech_codes=fields.get("speech", {}).get("codes", []),
    )

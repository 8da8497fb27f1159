"""A request, and its form on the way to the engine: the body of an OpenAI chat call, with the files beside it."""

from __future__ import annotations

import json
import os
import uuid
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeAlias, TypedDict, Unpack

from foveal import _arguments, _core
from foveal.errors import InputError
from foveal.media import Media, content_of, listed

Message: TypeAlias = Mapping[str, Any]


class PydanticClass(Protocol):
    def model_json_schema(self) -> dict[str, Any]: ...
    def model_validate_json(self, json_data: str) -> Any: ...


class SamplingOptions(TypedDict, total=False):
    """These are for type checkers. The engine's table of sampling options decides which names and values are taken."""

    max_tokens: int | None
    temperature: float | None
    top_p: float | None
    top_k: int | None
    min_p: float | None
    presence_penalty: float | None
    frequency_penalty: float | None
    repetition_penalty: float | None
    seed: int | None
    stop: str | Sequence[str] | None
    stop_token_ids: Sequence[int] | None
    ignore_eos: bool
    stop_loops: bool
    include_stop_str_in_output: bool
    skip_special_tokens: bool | None
    logit_bias: Mapping[int, float] | None


class RouteMediaOptions(TypedDict, total=False):
    """The options for media that the server's routes have too."""

    min_pixels: int | None
    max_pixels: int | None
    pages: str | None
    password: str | None
    trim_margins: bool


class MediaOptions(RouteMediaOptions, total=False):
    max_image_tokens: int | None
    fps: float | None
    max_frames: int | None
    max_video_tokens: int | None
    start: float | None
    end: float | None


class ChatOptions(SamplingOptions, RouteMediaOptions, total=False):
    """Those that the server's chat route has too."""

    tools: Sequence[Mapping[str, Any]] | None
    tool_choice: str | Mapping[str, Any] | None
    parallel_tool_calls: bool
    reasoning_effort: str | None
    chat_template_kwargs: Mapping[str, Any] | None
    continue_final_message: bool
    prediction: str | Mapping[str, Any] | None
    structured_outputs: Mapping[str, Any] | None
    thinking_token_budget: int | None
    voice_temperature: float | None


class Options(ChatOptions, MediaOptions, total=False):
    """docs/python.md explains them. None is the default."""

    system: str | None
    raw: bool
    think: bool | None
    schema: Mapping[str, Any] | PydanticClass | None
    show_schema: bool
    logprobs: int | None
    audio: bool
    video: bool
    speak: bool
    voice: str | None


CHAT_OPTION_NAMES = frozenset([*_core.sampling_options, *ChatOptions.__annotations__])
OPTION_NAMES = dict.fromkeys([*_core.sampling_options, *Options.__annotations__]).keys()


class Request:
    """Any `messages`, then a user's message of the `media` and the `prompt`."""

    def __init__(
        self,
        prompt: str | None = None,
        *,
        media: Media | Sequence[Media] | None = None,
        messages: Sequence[Message] = (),
        **options: Unpack[Options],
    ) -> None:
        _arguments.refuse_unknown(options, OPTION_NAMES)
        if not isinstance(prompt, str | None):
            raise _arguments.wrong_type("prompt", prompt, "a string (a conversation goes in `messages`)")
        if not isinstance(messages, list | tuple):
            raise _arguments.wrong_type("messages", messages, "a list")
        question: list[Message] = [{"type": "image", "image": file} for file in listed(media)]
        question += [{"type": "text", "text": prompt}] if prompt else []
        if not question and not messages:
            raise InputError("the prompt is empty; give a prompt, media or messages")
        self.messages = [*messages, {"role": "user", "content": question}] if question else list(messages)
        self.options = options


class Files(dict[str, tuple[str, bytes | None]]):
    """Each is a path, or a name and the content. The body names it by a content id, as mail does an attachment."""

    def part(self, part: object) -> object:
        """The part of a message, with content ids in place of its files."""
        if isinstance(part, str):
            return part
        if not isinstance(part, Mapping):
            return {"type": "image", "image": self._address(part)}  # The content decides the kind.
        places = part.keys() & {"image", "video", "audio", "path"}
        return {**part, **{key: self._address(part[key]) for key in places}}

    def _address(self, media: object) -> str:
        name = f"media[{len(self)}]"
        if isinstance(media, str) and media.lower().startswith(("data:", "file:", "http:", "https:")):
            return media
        content_id = f"cid:{uuid.uuid4()}"
        if isinstance(media, str | os.PathLike):
            self[content_id] = os.path.expanduser(_arguments.path(name, media)), None
        else:
            self[content_id] = name, content_of(media, name)
        return content_id


class Encoded:
    def __init__(self, request: Request) -> None:
        self.files = Files()
        options: dict[str, Any] = dict(request.options)
        messages = [self._message(message) for message in request.messages]
        if (system := options.pop("system", None)) is not None:
            if not isinstance(system, str):
                raise _arguments.wrong_type("system", system, "a string")
            messages.insert(0, {"role": "system", "content": system})
        if hasattr(options.get("schema"), "model_json_schema"):
            options["schema"] = options["schema"].model_json_schema()
        if isinstance(biases := options.get("logit_bias"), Mapping):
            options["logit_bias"] = {str(token): bias for token, bias in biases.items()}
        if isinstance(prediction := options.get("prediction"), str):
            options["prediction"] = {"type": "content", "content": prediction}
        chat = {name: options.pop(name) for name in options.keys() & CHAT_OPTION_NAMES}
        self.body = json_of(chat | {"messages": messages})
        self.own = json_of(options)

    def _message(self, message: object) -> object:
        if not isinstance(message, Mapping) or not isinstance(message.get("content"), list | tuple):
            return message
        return {**message, "content": [self.files.part(part) for part in message["content"]]}


def _plain(value: Any) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"it holds a {type(value).__name__}")


def json_of(fields: Mapping[str, object]) -> str:
    """Field by field, so that an error can name one."""
    members = []
    for name, value in fields.items():
        try:
            members.append(f'"{name}": {json.dumps(value, default=_plain, allow_nan=False)}')
        except (TypeError, ValueError, RecursionError) as error:
            raise InputError(f"{name} cannot be taken: {error}") from None
    return "{" + ", ".join(members) + "}"

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Unpack

from foveal.errors import InputError
from foveal.media import Media, kept, listed
from foveal.request import Message, Options, Request
from foveal.result import Result
from foveal.stream import Stream

Submit = Callable[[Request, Callable[[Result], None]], Stream]

# A request has one value of each for all its media, so a turn's own would also change what earlier turns showed.
MEDIA_OPTIONS = frozenset(
    [
        "pages",
        "trim_margins",
        "max_image_tokens",
        "min_pixels",
        "max_pixels",
        "fps",
        "max_frames",
        "max_video_tokens",
        "start",
        "end",
        "audio",
        "video",
    ]
)


class Conversation:
    """Turns that build on each other. A turn joins `messages` once its answer has ended, unless it was cancelled."""

    def __init__(self, submit: Submit, options: Options) -> None:
        self.messages: list[Message] = []
        self._submit = submit
        self._options = options

    def ask(
        self, prompt: str | None = None, *, media: Media | Sequence[Media] | None = None, **options: Unpack[Options]
    ) -> Result:
        with self.stream(prompt, media=media, **options) as stream:
            return stream.result()

    def stream(
        self, prompt: str | None = None, *, media: Media | Sequence[Media] | None = None, **options: Unpack[Options]
    ) -> Stream:
        if misplaced := sorted(MEDIA_OPTIONS & options.keys()):
            raise InputError(f"{misplaced[0]} applies to all of a conversation's media; give it to chat()")
        copies = [kept(one, f"media[{index}]") for index, one in enumerate(listed(media))]
        request = Request(prompt, media=copies, messages=self.messages, **self._options | options)

        def remember(result: Result) -> None:
            if result.finish_reason != "cancelled":
                self.messages = [*request.messages, _message_of(result)]

        return self._submit(request, remember)


def _message_of(result: Result) -> Message:
    calls = [{"function": {"name": call.name, "arguments": call.arguments}} for call in result.tool_calls]
    extras = {"reasoning_content": result.reasoning, "tool_calls": calls}
    return {"role": "assistant", "content": result.text} | {name: value for name, value in extras.items() if value}

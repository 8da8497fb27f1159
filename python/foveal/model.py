from __future__ import annotations

import atexit
import os
import weakref
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Self, Unpack, overload

from foveal import _arguments, _core
from foveal._loading import Loading, LoadOptions
from foveal.conversation import Conversation
from foveal.errors import Error, InputError
from foveal.media import Media, listed
from foveal.ocr import OcrOptions, Page, read_page
from foveal.request import Encoded, Message, Options, Request
from foveal.result import Result
from foveal.retrieval import Passage, RetrievalOptions, retrieve
from foveal.stream import Stream
from foveal.transcription import TranscribeOptions, Transcription, read_transcription

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MOST_IN_FLIGHT = 64  # As many as the engine runs together. Each holds its decoded files.

_engines: weakref.WeakSet[_core.Engine] = weakref.WeakSet()


@atexit.register
def _close_engines() -> None:
    """A daemon thread can keep one running, which would crash once the process has torn its libraries down."""
    for engine in list(_engines):
        engine.close_and_wait()


class Model:
    """A loaded model, from a path or a Hugging Face id. Threads may share it, and their requests run as one batch."""

    def __init__(
        self, model: str | os.PathLike[str], *, draft: str | os.PathLike[str] = "auto", **options: Unpack[LoadOptions]
    ) -> None:
        self._engine = _core.load_engine(Loading(model, options, draft))
        _engines.add(self._engine)
        self.context = self._engine.context()
        """The most tokens that a prompt and its answer can hold together."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Cancels what is running, and frees the weights."""
        self._engine.close()

    @overload
    def generate(
        self,
        prompt: str | None = None,
        *,
        media: Media | Sequence[Media] | None = None,
        messages: Sequence[Message] = (),
        **options: Unpack[Options],
    ) -> Result: ...

    @overload
    def generate(
        self,
        prompt: list[str] | list[Request] | list[str | Request],
        *,
        media: Media | Sequence[Media] | None = None,
        messages: Sequence[Message] = (),
        **options: Unpack[Options],
    ) -> list[Result]: ...

    def generate(
        self,
        prompt: str | None | list[str] | list[Request] | list[str | Request] = None,
        *,
        media: Media | Sequence[Media] | None = None,
        messages: Sequence[Message] = (),
        **options: Unpack[Options],
    ) -> Result | list[Result]:
        """Answers a prompt, or a list of prompts and requests as one batch. A request's own options come first."""
        if not isinstance(prompt, list):
            with self.stream(prompt, media=media, messages=messages, **options) as stream:
                return stream.result()

        def request_of(item: str | Request) -> Request:
            if not isinstance(item, Request):
                return Request(item, media=media, messages=messages, **options)
            if messages or listed(media):
                raise TypeError("media and messages are for prompts; a Request takes its own")
            return Request(messages=item.messages, **options | item.options)

        results: list[Result] = []
        with closing(self.generate_each([request_of(item) for item in prompt])) as outcomes:
            for outcome in outcomes:
                if isinstance(outcome, Error):
                    outcome.add_note(f"That is about item {len(results)} of the list.")
                    raise outcome
                results.append(outcome)
        return results

    def generate_each(self, requests: Iterable[Request]) -> Generator[Result | Error, None, None]:
        """Runs any number of requests as a batch, and gives each one's result or error, in their order."""
        pending: deque[Stream | Error] = deque()
        try:
            for request in requests:
                try:
                    pending.append(self._submit(request))
                except Error as error:
                    pending.append(error)
                except TypeError as error:
                    pending.append(InputError(str(error)))
                if len(pending) == MOST_IN_FLIGHT:
                    yield _outcome(pending.popleft())
            while pending:
                yield _outcome(pending.popleft())
        finally:
            pending.clear()

    def stream(
        self,
        prompt: str | None = None,
        *,
        media: Media | Sequence[Media] | None = None,
        messages: Sequence[Message] = (),
        **options: Unpack[Options],
    ) -> Stream:
        return self._submit(Request(prompt, media=media, messages=messages, **options))

    def ocr(
        self, document: Media, *, prompt: str | None = None, parallel: int = 16, **options: Unpack[OcrOptions]
    ) -> list[Page]:
        """Turns each page of a PDF, a TIFF or a picture into Markdown, and checks it as `foveal ocr` does."""
        _arguments.refuse_unknown(options, OcrOptions.__annotations__.keys())
        if len(listed(document)) != 1:
            raise InputError("ocr takes one document; call it once for each")
        options.setdefault("stop_loops", True)
        asked = Encoded(Request(prompt, media=document, **options))
        return [read_page(page) for page in self._engine.ocr(asked.body, asked.own, asked.files, parallel)]

    def transcribe(
        self,
        recording: Media,
        *,
        language: str | None = None,
        prompt: str | None = None,
        piece_seconds: float = 30,
        parallel: int = 16,
        **options: Unpack[TranscribeOptions],
    ) -> Transcription:
        """Turns speech of any length into text, as `foveal transcribe` does. Pieces of 8 seconds suit subtitles."""
        _arguments.refuse_unknown(options, TranscribeOptions.__annotations__.keys())
        if len(listed(recording)) != 1:
            raise InputError("transcribe takes one recording; call it once for each")
        for name, text in [("language", language), ("prompt", prompt)]:
            if not isinstance(text, str | None):
                raise _arguments.wrong_type(name, text, "a string")
        options.setdefault("stop_loops", True)
        asked = Encoded(Request(media=recording, **options))
        sizes = _arguments.real("piece_seconds", piece_seconds), _arguments.whole("parallel", parallel)
        return read_transcription(
            self._engine.transcribe(asked.body, asked.own, asked.files, language or "", prompt or "", *sizes)
        )

    def embed(
        self,
        passages: Passage | list[Passage],
        *,
        query: bool = False,
        dimensions: int | None = None,
        **options: Unpack[RetrievalOptions],
    ) -> NDArray[np.float32]:
        """A passage's unit vector, or a row for each of a list. With `query`, they are search queries."""
        fields = {"input_type": "query" if query else "document", "dimensions": dimensions}
        rows = retrieve(self._engine, passages if isinstance(passages, list) else [passages], None, fields, options)
        return rows if isinstance(passages, list) else rows.reshape(-1)

    def rerank(
        self, query: Passage, passages: list[Passage], **options: Unpack[RetrievalOptions]
    ) -> NDArray[np.float32]:
        """How well each passage answers the query, from 0 to 1, in the order of the list."""
        if not isinstance(passages, list):
            raise _arguments.wrong_type("passages", passages, "a list")
        return retrieve(self._engine, passages, query, {}, options).reshape(-1)

    def chat(self, **options: Unpack[Options]) -> Conversation:
        """Starts a conversation, with options for all its turns."""
        return Conversation(self._submit, options)

    def _submit(self, request: Request, on_result: Callable[[Result], None] = lambda _: None) -> Stream:
        if not isinstance(request, Request):
            raise TypeError(f"requests must hold Request objects, not {type(request).__name__}")
        return Stream(self._engine, request, on_result)


def _outcome(submitted: Stream | Error) -> Result | Error:
    if isinstance(submitted, Error):
        return submitted
    with submitted as stream:
        try:
            return stream.result()
        except Error as error:
            return error

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from foveal import _core
from foveal._loading import log
from foveal.errors import Error
from foveal.media import Sound
from foveal.request import Encoded, Request
from foveal.result import SPEECH_RATE, Result, read_result

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Piece(NamedTuple):
    text: str
    reasoning: str


class Stream:
    """An answer on its way. Iterating gives its text piece by piece. Dropping it cancels the request."""

    def __init__(self, engine: _core.Engine, request: Request, on_result: Callable[[Result], None]) -> None:
        encoded = Encoded(request)
        self._events, self._notices = engine.submit(encoded.body, encoded.own, encoded.files)
        self._engine = engine  # It must outlive the request.
        self._schema = request.options.get("schema")
        self._on_result = on_result
        self._result: Result | None = None
        self._speech: list[NDArray[np.float32]] = []
        self._reading = threading.Lock()
        for notice in self._notices:
            log.warning("%s", notice)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()

    def __iter__(self) -> Iterator[str]:
        return self

    def __next__(self) -> str:
        while piece := self._next_piece():
            if piece.text:
                return piece.text
        raise StopIteration

    def pieces(self) -> Iterator[Piece]:
        """The reasoning as well as the text."""
        return iter(self._next_piece, None)

    def speech(self) -> Iterator[NDArray[np.float32]]:
        """The samples of a spoken answer, from its start, as they come. The text is then in the result."""
        for count in itertools.count():
            while count == len(self._speech) and self._next_piece(until_speech=True):
                pass
            if count == len(self._speech):
                return
            yield self._speech[count]

    def result(self) -> Result:
        """Waits for the end."""
        while self._next_piece():
            pass
        if self._result is None:
            raise Error("the answer's end was lost to an interruption")
        return self._result

    def cancel(self) -> None:
        """Ends the answer soon, with a result of what there is so far."""
        self._events.cancel()

    def _whole_speech(self) -> Sound | None:
        if not self._speech:
            return None
        import numpy as np

        return Sound(np.concatenate(self._speech), SPEECH_RATE)

    def _next_event(self) -> tuple[Any, ...] | None:
        try:
            return self._events.next()
        except KeyboardInterrupt:
            self.cancel()
            raise

    def _next_piece(self, until_speech: bool = False) -> Piece | None:
        with self._reading:
            while event := self._next_event():
                kind, *fields = event
                if kind == "text":
                    return Piece(*fields)
                if kind == "speech":
                    self._speech.append(fields[0].reshape(-1))
                    if until_speech:
                        return Piece("", "")
                elif kind == "notice":
                    log.warning("%s", *fields)
                else:
                    text, calls, cached_tokens = fields
                    self._result = read_result(
                        text, calls, cached_tokens, self._notices, self._schema, self._whole_speech()
                    )
                    self._on_result(self._result)
        return None

"""Embeddings and scores, on their way to the engine as the bodies of the server's routes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from foveal import _arguments, _core
from foveal._loading import log
from foveal.media import Media
from foveal.request import Files, MediaOptions, RouteMediaOptions, json_of

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Passage: TypeAlias = "str | Media | Mapping[str, Any] | tuple[str | Media, ...]"
"""A string is text, so a file is a `Path`. A tuple holds the parts of one passage."""

MOST_IN_A_CALL = 256
ROUTE_OPTIONS = ("instruction", "truncate", *RouteMediaOptions.__annotations__)


class RetrievalOptions(MediaOptions, total=False):
    instruction: str | None
    truncate: bool


def retrieve(
    engine: _core.Engine,
    passages: Sequence[Passage],
    query: Passage | None,
    fields: Mapping[str, object],
    options: RetrievalOptions,
) -> NDArray[np.float32]:
    """A row for each passage: its score if there is a query, and else its embedding."""
    import numpy as np  # Here, so that a program which only generates text need not load it.

    _arguments.refuse_unknown(options, RetrievalOptions.__annotations__.keys())
    own: dict[str, object] = dict(options)
    shared = {**fields, **{name: own.pop(name) for name in own.keys() & ROUTE_OPTIONS}}
    rows = []
    for first in range(0, len(passages), MOST_IN_A_CALL):
        files = Files()
        some = [_content_of(passage, files) for passage in passages[first : first + MOST_IN_A_CALL]]
        body = {"input": some} if query is None else {"query": _content_of(query, files), "documents": some}
        values, notices = engine.retrieve(json_of(shared | body), json_of(own), files)
        for notice in dict.fromkeys(notices):
            log.warning("%s", notice)
        rows.append(values)
    return np.concatenate(rows) if rows else np.zeros((0, 0), np.float32)


def _content_of(passage: Passage, files: Files) -> object:
    if isinstance(passage, Mapping):
        return files.part(passage)
    return {"content": [files.part(part) for part in (passage if isinstance(passage, tuple | list) else [passage])]}

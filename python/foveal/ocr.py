"""A document's pages, as a model has read them."""

from __future__ import annotations

import json
from dataclasses import dataclass, field

from foveal.request import SamplingOptions
from foveal.result import Result, read_result


class OcrOptions(SamplingOptions, total=False):
    pages: str | None
    password: str | None
    trim_margins: bool
    max_image_tokens: int | None
    think: bool | None


@dataclass(frozen=True)
class Page:
    page: int
    """From 1, or 0 for a picture that is no document."""
    markdown: str
    text_layer_match: float | None
    """From 0 to 1: how well the words agree with the PDF's own text. None where it has none that can be used."""
    flag: str
    """Why the page should not be trusted. Empty if nothing is known against it."""
    tries: int
    result: Result = field(repr=False)


def read_page(text: str) -> Page:
    fields = json.loads(text)
    return Page(**fields | {"result": read_result(fields["result"], [], 0, [], None)})

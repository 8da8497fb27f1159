"""What loading a model takes, for both levels."""

import logging
import os
import sys
from collections.abc import Callable
from typing import Literal, TypeAlias, TypedDict, get_args

from foveal import _arguments, _core
from foveal.errors import InputError

Precision: TypeAlias = Literal["full", "int8", "int4", "auto"]  # All three in the order of the C++ enums.
Device: TypeAlias = Literal["cpu", "reference", "cuda"]
Task: TypeAlias = Literal["auto", "generate", "embed", "rerank"]
DRAFTS = ("auto", "off", "lookup", "mtp")  # As the C++ enum, in which a model comes next.

log = logging.getLogger("foveal")


class LoadOptions(TypedDict, total=False):
    """As the command's options of the same names. `on_progress` is told a stage and the share of it that is done."""

    precision: Precision
    device: Device
    threads: int
    context: int
    prefill_chunk: int
    cache_weights: bool
    weights: str | os.PathLike[str]
    mmproj: str | os.PathLike[str]
    lora: str | os.PathLike[str]
    tensor_parallel: int
    task: Task
    on_progress: Callable[[str, float], object] | None


class Loading:
    """The compiled module reads these attributes."""

    kv_contexts = 64
    step_ms = 1000  # So that Ctrl-C and `close` never wait long.

    def __init__(self, model: str | os.PathLike[str], options: LoadOptions, draft: object = "off") -> None:
        _arguments.refuse_unknown(options, LoadOptions.__annotations__)
        self.model = _arguments.path("model", model)
        self.precision = _arguments.choice("precision", options.get("precision", "auto"), get_args(Precision))
        self.device = _arguments.choice("device", options.get("device", "cpu"), get_args(Device))
        self.threads = _arguments.whole("threads", options.get("threads", 0))
        self.context = _arguments.whole("context", options.get("context", 0))
        self.prefill_chunk = _arguments.whole("prefill_chunk", options.get("prefill_chunk", 512))
        self.cache_weights = bool(options.get("cache_weights", True))
        self.weights = _arguments.path("weights", options.get("weights", ""))
        self.mmproj = _arguments.path("mmproj", options.get("mmproj", ""))
        self.lora = _arguments.path("lora", options.get("lora", ""))
        self.tensor_parallel = _arguments.whole("tensor_parallel", options.get("tensor_parallel", 1))
        self.task = _arguments.choice("task", options.get("task", "auto"), get_args(Task))
        self.draft = DRAFTS.index(draft) if draft in DRAFTS else len(DRAFTS)
        self.draft_model = "" if draft in DRAFTS else _arguments.path("draft", draft)
        if self.draft_model.isascii() and draft not in DRAFTS:
            self.draft_model = _core.complete_model_name(self.draft_model)
        if draft not in DRAFTS and "/" not in self.draft_model and not os.path.exists(self.draft_model):
            raise InputError(f"draft is {draft!r}, but must be one of {', '.join(DRAFTS)}, or a smaller model")
        self.report = options.get("on_progress") or self.show_download
        self.tenths_shown = -1

    def show_download(self, stage: str, done: float) -> None:
        if stage == "Downloading" and int(10 * done) != self.tenths_shown:
            self.tenths_shown = int(10 * done)
            print(f"Downloading {self.model}: {done:.0%}", file=sys.stderr)

    def notice(self, text: str) -> None:
        log.warning("%s", text)

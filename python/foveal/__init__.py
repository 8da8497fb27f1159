"""Language and vision models on a CPU: text, images, PDFs, video and sound in, text and speech out.

`Model` answers requests. `foveal.network` has the model level, for those who bring their own scheduler.
"""

from foveal import _system  # noqa: F401 (it must come before any use of _core)

# isort: split
from foveal._check import check
from foveal._core import version as __version__
from foveal.conversation import Conversation
from foveal.errors import ContextError, Error, InputError
from foveal.media import Sound, Video
from foveal.model import Model
from foveal.ocr import Page
from foveal.request import Options, Request
from foveal.result import Box, Result, TokenLogprob, ToolCall
from foveal.stream import Piece, Stream
from foveal.transcription import Segment, Transcription

__all__ = [
    "Box",
    "ContextError",
    "Conversation",
    "Error",
    "InputError",
    "Model",
    "Options",
    "Page",
    "Piece",
    "Request",
    "Result",
    "Segment",
    "Sound",
    "Stream",
    "TokenLogprob",
    "ToolCall",
    "Transcription",
    "Video",
    "__version__",
    "check",
]

"""Pictures, video and sound in memory, as the files that the engine reads.

NumPy and Pillow are imported only on use, since the command starts through this package.
"""

from __future__ import annotations

import io
import os
import shutil
import subprocess
import tempfile
import wave
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from foveal import _arguments
from foveal.errors import Error, InputError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray
    from PIL.Image import Image

MOST_KEPT_BYTES = 64 << 20


@dataclass(frozen=True, eq=False)
class Sound:
    """Samples as [time] or [time, channel]: floats from -1 to 1, or int16."""

    samples: ArrayLike
    rate: int

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a WAV file of 16 bits."""
        import numpy as np

        if not os.fspath(path).lower().endswith(".wav"):
            raise InputError(f"a sound is saved as WAV; end {os.fspath(path)!r} in .wav")
        samples = np.asarray(self.samples)
        whole = samples if samples.dtype == np.int16 else np.clip(np.round(samples * 32768.0), -32768, 32767)
        with open(path, "wb") as file, wave.open(file, "wb") as writer:
            writer.setparams((whole.shape[1] if whole.ndim == 2 else 1, 2, self.rate, len(whole), "NONE", ""))
            writer.writeframes(whole.astype(np.int16).tobytes())


@dataclass(frozen=True, eq=False)
class Video:
    """Frames as [time, height, width, 3] of uint8 RGB."""

    frames: ArrayLike
    fps: float
    sound: Sound | None = None


Media: TypeAlias = "str | os.PathLike[str] | bytes | bytearray | memoryview | Image | NDArray[Any] | Sound | Video"


def listed(media: Media | Sequence[Media] | None) -> list[Media]:
    if isinstance(media, list | tuple):
        return list(media)
    return [] if media is None else [cast(Media, media)]


def kept(media: Media, name: str) -> Media:
    """A copy that outlasts a reused buffer or a temporary file. Only a large file is left where it is."""
    if not isinstance(media, str | os.PathLike):
        return content_of(media, name)
    is_small = os.path.isfile(media) and os.access(media, os.R_OK) and os.path.getsize(media) <= MOST_KEPT_BYTES
    return Path(media).read_bytes() if is_small else media


def content_of(media: object, name: str) -> bytes:
    """The bytes of a file that holds the media without loss."""
    if isinstance(media, bytes | bytearray | memoryview):
        return bytes(media)
    with tempfile.TemporaryDirectory() as folder:
        if isinstance(media, Sound):
            return _join(_sound_input(media, name, Path(folder)), Path(folder, "sound.wav"), name)
        if isinstance(media, Video):
            sound = _sound_input(media.sound, f"{name}.sound", Path(folder)) if media.sound else []
            inputs = [*_frames_input(media, name, Path(folder)), *sound, "-c:v", "ffv1", "-pix_fmt", "bgr0"]
            return _join(inputs, Path(folder, "video.mkv"), name)
    return _picture(media, name)


def _refuse_array(name: str, array: NDArray[Any], expected: str) -> InputError:
    return InputError(f"{name} is {array.dtype} of shape {array.shape}, but must be {expected}")


def _picture(picture: object, name: str) -> bytes:
    import numpy as np
    from PIL import Image, ImageOps

    if isinstance(picture, Image.Image):
        try:
            upright = ImageOps.exif_transpose(picture)
        except (OSError, ValueError) as error:
            raise InputError(f"{name} cannot be read: {error}") from None
    elif hasattr(picture, "__array__"):
        array = np.asarray(picture)
        array = array[..., 0] if array.shape[2:] == (1,) else array
        if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in [(), (3,), (4,)]:
            raise _refuse_array(
                name, array, "uint8 of [height, width] or [height, width, 3 or 4], or in a Sound or Video"
            )
        upright = Image.fromarray(array)
    else:
        raise _arguments.wrong_type(name, picture, "a path, bytes, a PIL image, an array, a Sound or a Video")
    if 0 in upright.size:
        raise InputError(f"{name} has no pixels")
    if upright.mode[0] in "IF":  # Converting these to RGB would clip them at 255.
        levels = np.asarray(upright)
        if upright.mode == "F" or levels.min() < 0 or levels.max() > 65535:
            raise InputError(f"{name} has mode {upright.mode}, with no known white; convert it to 8 or 16 bits")
        upright = Image.fromarray(levels.astype("u1" if upright.mode == "I" and levels.max() < 256 else "<u2"))
    if upright.mode not in ("1", "L", "LA", "I;16", "P", "RGB", "RGBA"):
        upright = upright.convert("RGB")
        upright.info.clear()  # Its colour profile was for the other mode.
    file = io.BytesIO()
    upright.save(file, "PNG", compress_level=0)
    return file.getvalue()


def _sound_input(sound: Sound, name: str, folder: Path) -> list[str]:
    import numpy as np

    samples = np.asarray(sound.samples)
    channels = samples.shape[1] if samples.ndim == 2 else 1
    is_numbers = samples.dtype == np.int16 or (samples.dtype.kind == "f" and np.isfinite(samples).all())
    if not is_numbers or samples.ndim not in (1, 2) or samples.size == 0 or channels > 8:
        raise _refuse_array(f"{name}.samples", samples, "finite floats or int16, of [time] or [time, up to 8 channels]")
    if not 1000 <= (rate := _arguments.whole(f"{name}.rate", sound.rate)) <= 768_000:
        raise InputError(f"{name}.rate is {rate}, but must be from 1000 to 768000")
    (samples / 32768 if samples.dtype == np.int16 else samples).astype("<f4").tofile(folder / "samples")
    return ["-f", "f32le", "-ar", str(rate), "-ac", str(channels), "-i", str(folder / "samples")]


def _frames_input(video: Video, name: str, folder: Path) -> list[str]:
    import numpy as np

    frames = np.asarray(video.frames)
    if frames.dtype != np.uint8 or frames.shape[3:] != (3,) or frames.size == 0:
        raise _refuse_array(f"{name}.frames", frames, "uint8 of [time, height, width, 3]")
    if not 0.01 <= (fps := _arguments.real(f"{name}.fps", video.fps)) <= 1000:
        raise InputError(f"{name}.fps is {fps}, but must be from 0.01 to 1000")
    frames.tofile(folder / "frames")
    shape = ["-s", f"{frames.shape[2]}x{frames.shape[1]}", "-r", str(Fraction(fps).limit_denominator(1001))]
    return ["-f", "rawvideo", "-pix_fmt", "rgb24", *shape, "-i", str(folder / "frames")]


def _join(inputs: list[str], file: Path, name: str) -> bytes:
    ffmpeg = shutil.which(Path(__file__).with_name("foveal-bundle") / "ffmpeg") or shutil.which("ffmpeg")
    if not ffmpeg:
        raise Error(f"{name} needs ffmpeg, which is missing; on Debian or Ubuntu: apt-get install ffmpeg")
    command = [ffmpeg, "-nostdin", "-v", "error", *inputs, "-c:a", "pcm_f32le", str(file)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        raise Error(f"ffmpeg cannot take {name}: {done.stderr.strip()}")
    return file.read_bytes()

"""Arrays as the compiled module takes them. In a shape, None is any length."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from foveal.errors import InputError

Floats: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.int32]


def _checked(name: str, value: ArrayLike, kinds: str, expected: str, shape: tuple[int | None, ...]) -> NDArray[Any]:
    try:
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise TypeError(f"{name} must be an array of {expected}: {error}") from None
    if array.size and array.dtype.kind not in kinds:
        raise TypeError(f"{name} must be an array of {expected}, not of {array.dtype}")
    if array.ndim != len(shape) or any(want not in (None, got) for want, got in zip(shape, array.shape, strict=True)):
        lengths = ", ".join("any" if length is None else str(length) for length in shape)
        raise InputError(f"{name} has the shape {list(array.shape)}, but must have [{lengths}]")
    return array


def floats(name: str, value: ArrayLike, *shape: int | None, kinds: str = "f") -> Floats:
    return np.ascontiguousarray(_checked(name, value, kinds, "floats", shape), np.float32)


def ints(name: str, value: ArrayLike, *shape: int | None) -> Ints:
    array = _checked(name, value, "iu", "whole numbers", shape)
    narrow = np.ascontiguousarray(array, np.int32)
    if array.dtype != np.int32 and (narrow != array).any():
        raise InputError(f"{name} has a number that does not fit in int32")
    return narrow


def grid(name: str, value: ArrayLike) -> tuple[int, int, int]:
    frames, rows, columns = ints(name, value, 3).tolist()
    return frames, rows, columns

"""Checks of single values, which name the argument."""

import numbers
import os
from collections.abc import Collection, Iterable, Sequence

from foveal.errors import InputError


def wrong_type(name: str, value: object, expected: str) -> TypeError:
    return TypeError(f"{name} must be {expected}, not {type(value).__name__}")


def refuse_unknown(given: Iterable[str], known: Collection[str]) -> None:
    if unknown := sorted(set(given).difference(known)):
        raise TypeError(f"there is no option {unknown[0]!r}; use {', '.join(known)}")


def whole(name: str, value: object, bits: int = 31) -> int:
    if not isinstance(value, numbers.Integral):
        raise wrong_type(name, value, "a whole number")
    if abs(int(value)) >> bits:
        raise InputError(f"{name} is {value}, which is too large")
    return int(value)


def real(name: str, value: object) -> float:
    if not isinstance(value, numbers.Real):
        raise wrong_type(name, value, "a number")
    if not abs(float(value)) < 1e38:
        raise InputError(f"{name} is {value}, but must be finite")
    return float(value)


def choice(name: str, value: object, choices: Sequence[str]) -> int:
    if value not in choices:
        raise InputError(f"{name} is {value!r}, but must be one of {', '.join(choices)}")
    return choices.index(value)


def path(name: str, value: object) -> str:
    if not isinstance(value, str | os.PathLike):
        raise wrong_type(name, value, "a string or a path")
    if "\0" in (text := os.fsdecode(value)):
        raise InputError(f"{name} has a NUL character")
    return text

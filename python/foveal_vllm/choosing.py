"""Choosing a request's tokens, and scoring them."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from foveal import InputError
from foveal.network import Sampler, log_softmax
from numpy.typing import ArrayLike, NDArray


class Scores(NamedTuple):
    """For each row, a token and then the likeliest ones, their raw log-probabilities, and that token's rank from 1."""

    ids: NDArray[np.int32]
    logprobs: NDArray[np.float32]
    ranks: NDArray[np.int32]

    @classmethod
    def of(cls, logits: NDArray[np.float32], tokens: Sequence[int], count: int) -> "Scores":
        logprobs = log_softmax(logits)
        best = np.argpartition(-logprobs, max(count, 1) - 1)[:, :count]
        best = np.take_along_axis(best, np.lexsort((best, -np.take_along_axis(logprobs, best, 1))), 1)
        ids = np.column_stack([np.asarray(tokens), best]).astype(np.int32)
        values = np.take_along_axis(logprobs, ids, 1)
        return cls(ids, values, (logprobs >= values[:, :1]).sum(1, dtype=np.int32))

    @classmethod
    def joined(cls, parts: Sequence["Scores"]) -> "Scores":
        return cls(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


@dataclass
class Chooser:
    sampler: Sampler
    stop_tokens: Collection[int]
    min_tokens: int
    allowed_tokens: Sequence[int] | None
    bad_words: Sequence[Sequence[int]]

    def choose(self, logits: NDArray[np.float32], generated: Sequence[int], grammar: ArrayLike) -> int:
        banned = [last for *start, last in self.bad_words if not start or list(generated[-len(start) :]) == start]
        if len(generated) < self.min_tokens:
            banned += self.stop_tokens
        if banned or self.allowed_tokens:
            mask = np.full_like(logits, -np.inf if self.allowed_tokens else 0)
            mask[list(self.allowed_tokens or ())] = 0
            mask[banned] = -np.inf
            logits = logits + mask
        try:
            return self.sampler.sample(logits, grammar)
        except InputError as error:
            # vLLM has no way for a worker to fail one request, and an exception would end them all.
            logging.getLogger("foveal").error("a request is ended: %s", error)
            return min(self.stop_tokens, default=0)

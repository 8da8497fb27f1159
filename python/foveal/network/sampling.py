from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from foveal import _core
from foveal._arguments import real, refuse_unknown, whole
from foveal.network._arrays import Floats, floats, ints


class Sampler:
    """Chooses the tokens of one sequence, with the arithmetic and the random numbers that `foveal.Model` uses."""

    def __init__(
        self,
        vocabulary: int,
        prompt: ArrayLike = (),
        *,
        temperature: float = 1,
        top_p: float = 1,
        top_k: int = 0,
        min_p: float = 0,
        presence_penalty: float = 0,
        frequency_penalty: float = 0,
        repetition_penalty: float = 1,
        seed: int | None = None,
        logit_bias: Mapping[int, float] | None = None,
        **others: float,
    ) -> None:
        """`others` are any further numbers that the engine's table of sampling options has for the sampler."""
        refuse_unknown(others, _core.sampler_numbers)
        numbers = others | {
            "temperature": temperature,
            "top_p": top_p,
            "top_k": top_k,
            "min_p": min_p,
            "presence_penalty": presence_penalty,
            "frequency_penalty": frequency_penalty,
            "repetition_penalty": repetition_penalty,
        }
        self._sampler = _core.make_sampler(
            ints("prompt", prompt, None),
            whole("vocabulary", vocabulary),
            {name: _number(name, value) for name, value in numbers.items()},
            None if seed is None else whole("seed", seed, bits=64) % 2**64,
            {whole("logit_bias", token): real("logit_bias", bias) for token, bias in (logit_bias or {}).items()},
        )

    def sample(self, logits: ArrayLike, allowed: ArrayLike = ()) -> int:
        """Counts the token as generated.

        A logit of minus infinity rules its token out. So does a clear bit in the int32 words of `allowed`, where the
        lowest bit of the first is token 0.
        """
        return self._sampler.sample(floats("logits", logits, None), ints("allowed", allowed, None))


def _number(name: str, value: object) -> float:
    return whole(name, value) if isinstance(_core.sampler_numbers[name], int) else real(name, value)


def log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(-1, keepdims=True)
    logprobs: Floats = shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))
    return logprobs

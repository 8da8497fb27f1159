"""python|vllm MODEL TOKENS THREADS: for each line of stdin, prints the rate at which an answer's tokens arrive."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator

import foveal


def of_python(model: str, tokens: int, threads: int) -> Callable[[], Iterable[object]]:
    loaded = foveal.Model(model, threads=threads, draft="off")
    return lambda: loaded.stream("Once", raw=True, temperature=0, max_tokens=tokens, ignore_eos=True)


def of_vllm(model: str, tokens: int, threads: int) -> Callable[[], Iterable[object]]:
    from vllm import LLM, SamplingParams

    engine = LLM(model, max_model_len=4096, additional_config={"foveal": {"threads": threads}}).llm_engine

    def answer() -> Iterator[object]:
        engine.add_request("only", "Once", SamplingParams(temperature=0, max_tokens=tokens, ignore_eos=True))
        while engine.has_unfinished_requests():
            yield from engine.step()

    return answer


if __name__ == "__main__":
    count = int(sys.argv[3])
    answer = {"python": of_python, "vllm": of_vllm}[sys.argv[1]](sys.argv[2], count, int(sys.argv[4]))
    for _ in sys.stdin:
        times = [time.perf_counter() for _ in answer()]
        # A token that is a part of a character comes with the next one.
        assert len(times) == count, f"{len(times)} pieces for {count} tokens"
        print("tokens/s", (count - 1) / (times[-1] - times[0]), flush=True)

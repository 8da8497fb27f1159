"""Runs engines in turn, and keeps their samples."""

import dataclasses
import json
import sys
from pathlib import Path
from typing import Any

from processes import say
from work import Engine, Sample, Work

LOWER_IS_BETTER = {"start_s", "first_token_s", "peak_bytes"}


class Results:
    def __init__(self) -> None:
        self.samples: dict[tuple[str, str], list[Sample]] = {}

    def of(self, work: str, engine: str) -> list[Sample]:
        return self.samples.setdefault((work, engine), [])

    def best(self, work: str, engine: str, figure: str) -> float:
        """Noise only ever slows an engine down, so each is given its best round."""
        values: list[float] = [getattr(sample, figure) for sample in self.of(work, engine)]
        return min(values) if figure in LOWER_IS_BETTER else max(values)

    def lead(self, work: str, engine: str, peers: list[str], figure: str) -> tuple[float, str] | None:
        """How many times better the engine is than the best of the peers that were measured, and which that is."""
        if not self.of(work, engine):
            return None
        ours, power = self.best(work, engine, figure), -1 if figure in LOWER_IS_BETTER else 1
        leads = [((ours / self.best(work, peer, figure)) ** power, peer) for peer in peers if self.of(work, peer)]
        return min(leads, default=None)

    def measured(self) -> list[tuple[str, str]]:
        return [key for key, samples in self.samples.items() if samples]

    def profiles(self) -> list[dict[str, Any]]:
        return [sample.profile for samples in self.samples.values() for sample in samples if sample.profile]


def alternate(
    chosen: dict[Work, list[Engine]], rounds: dict[Work, int], log: Path, resume: bool, slack: int = 0
) -> Results:
    """The engines' prompts may differ by `slack` tokens."""
    for engine in dict.fromkeys(engine for engines in chosen.values() for engine in engines):
        engine.prepare()

    if not resume:
        log.write_text("")
    results = Results()
    for line in log.read_text().splitlines():
        work_name, engine_name, figures = json.loads(line)
        results.of(work_name, engine_name).append(Sample(**figures))

    for work, engines in chosen.items():
        for done in range(rounds[work]):
            for engine in engines:
                if len(results.of(work.name, engine.name)) > done:
                    continue
                sample = engine.measure(work)
                say(f"{work.name}, {engine.name}: {dataclasses.replace(sample, profile=None)}")
                results.of(work.name, engine.name).append(sample)
                with log.open("a") as file:
                    print(json.dumps([work.name, engine.name, dataclasses.asdict(sample)]), file=file)
        lengths = {engine.name: results.of(work.name, engine.name)[0].prompt_tokens for engine in engines}
        if max(lengths.values()) - min(lengths.values()) > slack:
            sys.exit(f"the engines read the {work.name} as different numbers of tokens: {lengths}")
    return results

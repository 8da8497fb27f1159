"""What a worker remembers of its requests, and one step of them on a `Network`. Nothing here knows vLLM's types."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from foveal.network import BatchSequence, Features, Network, Splice, mrope_positions
from numpy.typing import NDArray

from foveal_vllm.choosing import Chooser, Scores

ROWS_SCORED_AT_ONCE = 64  # A row of Qwen's logits takes 0.6 MB.


@dataclass
class Item:
    """An image, a video or a sound in a prompt."""

    key: str
    kind: str
    places: NDArray[np.int64]
    """Of its placeholders."""
    grid: Sequence[int] = ()
    seconds_per_frame: float = 0


@dataclass
class Request:
    tokens: list[int]
    prompt_length: int
    items: list[Item]
    blocks: list[int]
    cached: int
    chooser: Chooser
    logprobs: int | None
    prompt_logprobs: int | None
    prompt_scores: list[Scores] = field(default_factory=list)
    positions: NDArray[np.float32] = field(init=False)
    """Of the prompt."""
    next_position: float = field(init=False)

    def place(self, network: Network) -> None:
        # Only the items' own placeholders count: a user's text may spell one too.
        marks: NDArray[np.int32] = np.zeros(self.prompt_length, np.int32)
        for item in self.items:
            marks[item.places] = getattr(network.placeholders, item.kind)
        images, videos = ([item for item in self.items if item.kind == kind] for kind in ("image", "video"))
        grids = [[item.grid for item in items] for items in (images, videos)]
        seconds = [item.seconds_per_frame for item in videos]
        self.positions = mrope_positions(marks, network.placeholders, grids[0], grids[1], seconds)
        self.next_position = self.positions.max() + 1

    def positions_until(self, end: int) -> NDArray[np.float32]:
        steps = range(max(self.cached - self.prompt_length, 0), end - self.prompt_length)
        generated: NDArray[np.float32] = np.array(steps, np.float32)
        return np.hstack([self.positions[:, self.cached : end], np.tile(self.next_position + generated, (3, 1))])

    def splices_until(self, end: int, first_row: int, features: Mapping[str, Features]) -> list[Splice]:
        splices = []
        for item in self.items if self.cached < self.prompt_length else ():
            inside = np.arange(*item.places.searchsorted([self.cached, end]))
            for run in np.split(inside, np.flatnonzero(np.diff(item.places[inside]) > 1) + 1) if inside.size else ():
                row = first_row + item.places[run[0]] - self.cached
                splices.append(Splice(features[item.key], run[0], row, len(run)))
        return splices


class Runner:
    def __init__(self, network: Network) -> None:
        self.network = network
        self.requests: dict[str, Request] = {}
        self.features: dict[str, Features] = {}
        self._logits: dict[str, NDArray[np.float32]] = {}

    def add(self, name: str, request: Request) -> None:
        """A preempted request comes again, and keeps its random numbers and its count of tokens."""
        if (earlier := self.requests.get(name)) and earlier.tokens == request.tokens:
            request.chooser = earlier.chooser
        if len(request.tokens) > request.prompt_length:
            request.prompt_logprobs = None
        request.place(self.network)
        self.requests[name] = request

    def forward(self, rows: Mapping[str, int]) -> None:
        """Computes so many more tokens of each request."""
        tokens: list[int] = []
        positions, sequences, splices = [], [], []
        wanted: dict[str, range] = {}
        for name, count in rows.items():
            request = self.requests[name]
            end = request.cached + count
            splices += request.splices_until(end, len(tokens), self.features)
            tokens += request.tokens[request.cached : end]
            positions.append(request.positions_until(end))
            sequences.append(BatchSequence(count, request.cached, request.blocks))
            last = count if request.prompt_logprobs is not None else int(end == len(request.tokens))
            wanted[name] = range(len(tokens) - last, len(tokens))
            request.cached = end
        wanted_rows = [row for some in wanted.values() for row in some]
        hidden = self.network.forward(tokens, np.hstack(positions), sequences, splices, wanted_rows)

        ready = {}
        for name, some in wanted.items():
            own, hidden = hidden[: len(some)], hidden[len(some) :]
            request = self.requests[name]
            if request.prompt_logprobs is not None:
                self._score_prompt(request, own, request.prompt_logprobs)
            if request.cached == len(request.tokens):
                ready[name] = own[-1]
        logits = self.network.compute_logits(np.stack(list(ready.values()))) if ready else ()
        self._logits = dict(zip(ready, logits, strict=True))

    def sample(self, grammars: Mapping[str, NDArray[np.int32]]) -> dict[str, int]:
        """The next token of each request whose tokens are all computed."""
        chosen = {}
        for name, logits in self._logits.items():
            request = self.requests[name]
            generated = request.tokens[request.prompt_length :]
            chosen[name] = request.chooser.choose(logits, generated, grammars.get(name, ()))
            request.tokens.append(chosen[name])
        return chosen

    def score(self, names: Sequence[str]) -> Scores | None:
        """Of the tokens just sampled, if any request asks. The rows of the other requests are zero."""
        counts = {name: count for name in self._logits if (count := self.requests[name].logprobs) is not None}
        if not counts:
            return None
        tokens = [self.requests[name].tokens[-1] for name in counts]
        found = Scores.of(np.stack([self._logits[name] for name in counts]), tokens, max(counts.values()))
        scores = Scores(*(np.zeros((len(names), *array.shape[1:]), array.dtype) for array in found))
        for whole, part in zip(scores, found, strict=True):
            whole[[names.index(name) for name in counts]] = part
        return scores

    def take_prompt_scores(self) -> dict[str, Scores]:
        """Of the prompts that this step has finished."""
        taken = {}
        for name in self._logits:
            request = self.requests[name]
            if request.prompt_scores:
                taken[name] = Scores.joined(request.prompt_scores)
            request.prompt_logprobs, request.prompt_scores = None, []
        return taken

    def _score_prompt(self, request: Request, hidden: NDArray[np.float32], count: int) -> None:
        following = request.tokens[request.cached - len(hidden) + 1 : request.cached + 1]
        for first in range(0, len(following), ROWS_SCORED_AT_ONCE):
            tokens = following[first : first + ROWS_SCORED_AT_ONCE]
            logits = self.network.compute_logits(hidden[first : first + len(tokens)])
            request.prompt_scores.append(Scores.of(logits, tokens, count))

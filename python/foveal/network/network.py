from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NamedTuple, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from foveal import _core
from foveal._arguments import whole, wrong_type
from foveal._loading import Loading, LoadOptions
from foveal.network import _arrays
from foveal.network._arrays import Floats, Ints, floats, ints
from foveal.network.positions import Placeholders


class Shape(NamedTuple):
    width: int
    vocabulary: int
    context: int
    patch_values: int
    """0 if the model takes no patches."""
    mel_bins: int
    """0 if it does not hear."""
    kv_bytes_per_token: int
    kv_tokens_that_fit: int
    """In the memory that the weights leave."""


class BatchSequence(NamedTuple):
    """A sequence's `rows` in a batch, after its `cached` tokens. Token t lies in `blocks[t // block_size]`."""

    rows: int
    cached: int
    blocks: ArrayLike


class Splice(NamedTuple):
    """Puts rows of features, from `first_feature` on, in place of the batch's embeddings from `first_row` on."""

    features: _core.Features
    first_feature: int
    first_row: int
    rows: int


class Network:
    """A model's weights and a KV cache. It keeps nothing about any request. Calls from several threads take turns."""

    state_bytes: int
    """What recurrent layers remember of one sequence. 0 if the model has none."""
    states_that_fit: int

    def __init__(self, model: str | os.PathLike[str], **options: Unpack[LoadOptions]) -> None:
        self._network = _core.load_network(Loading(model, options))
        shape, placeholders, (self.state_bytes, self.states_that_fit) = self._network.describe()
        self.shape = Shape(*shape)
        self.placeholders = Placeholders(*placeholders)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._network.close()

    def allocate_cache(self, blocks: int, block_size: int = 16, states: int = 1) -> None:
        """Replaces the KV cache with an empty one. `block_size` is a multiple of 16.

        A model with recurrent layers also gets `states` slots, one for each sequence that is under way.
        """
        self._network.allocate_cache(whole("blocks", blocks), whole("block_size", block_size), whole("states", states))

    def forward(
        self,
        tokens: ArrayLike,
        positions: ArrayLike,
        sequences: Sequence[BatchSequence],
        splices: Sequence[Splice] = (),
        wanted_rows: ArrayLike | None = None,
        states: ArrayLike | None = None,
    ) -> Floats:
        """Caches the sequences' `tokens`, which lie end to end, at `positions` of [3, rows].

        Gives the hidden states of the `wanted_rows`, or of all, after the final norm. With recurrent layers, `states`
        has each sequence's slot, and a sequence either starts from 0 or goes on from its last token.
        """
        ids = ints("tokens", tokens, None)
        listed = _listed("sequences", sequences)
        slots = [0] * len(listed) if states is None else ints("states", states, len(listed)).tolist()
        return self._network.forward(
            ids,
            floats("positions", positions, 3, len(ids), kinds="fiu"),
            [(*_sequence(f"sequences[{i}]", item), slots[i]) for i, item in enumerate(listed)],
            [_splice(f"splices[{i}]", item) for i, item in enumerate(_listed("splices", splices))],
            np.arange(len(ids), dtype=np.int32) if wanted_rows is None else ints("wanted_rows", wanted_rows, None),
        )

    def compute_logits(self, hidden: ArrayLike) -> Floats:
        """From [rows, width] to [rows, vocabulary]."""
        return self._network.compute_logits(floats("hidden", hidden, None, self.shape.width))

    def encode_frames(self, patches: ArrayLike, grid: ArrayLike) -> _core.Features:
        """Takes one image's or video's normalised `pixel_values`, and its row of `grid_thw`."""
        values = floats("patches", patches, None, self.shape.patch_values or None)
        return self._network.encode_frames(values, _arrays.grid("grid", grid))

    def encode_sound(self, mel: ArrayLike) -> _core.Features:
        """Takes one sound's `input_features` as [bins, frames], without the padding."""
        values = floats("mel", mel, self.shape.mel_bins or None, None)
        return self._network.encode_sound(np.ascontiguousarray(values.T))


def _listed(name: str, items: object) -> Sequence[object]:
    if not isinstance(items, list | tuple):
        raise wrong_type(name, items, "a list")
    return items


def _sequence(name: str, item: object) -> tuple[int, int, Ints]:
    if not isinstance(item, tuple) or len(item) != 3:
        raise wrong_type(name, item, "a BatchSequence")
    rows, cached, blocks = item
    return whole(f"{name}.rows", rows), whole(f"{name}.cached", cached), ints(f"{name}.blocks", blocks, None)


def _splice(name: str, item: object) -> tuple[_core.Features, int, int, int]:
    if not isinstance(item, tuple) or len(item) != 4 or not isinstance(item[0], _core.Features):
        raise wrong_type(name, item, "a Splice of Features")
    return item[0], whole(name, item[1]), whole(name, item[2]), whole(name, item[3])

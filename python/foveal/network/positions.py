from collections.abc import Iterable
from typing import NamedTuple

from numpy.typing import ArrayLike

from foveal import _core
from foveal._arguments import wrong_type
from foveal.network._arrays import Floats, floats, grid, ints


class Placeholders(NamedTuple):
    """How a model's prompts mark their media. A token is -1 if the model has no such positions."""

    image: int
    video: int
    audio: int
    merge: int
    positions_per_second: float


def mrope_positions(
    tokens: ArrayLike,
    placeholders: Placeholders,
    image_grids: Iterable[ArrayLike] = (),
    video_grids: Iterable[ArrayLike] = (),
    seconds_per_frame: ArrayLike = (),
) -> Floats:
    """A prompt's positions as [3, tokens]. Generated tokens count on from the largest of them.

    The grids are the processor's `image_grid_thw` and `video_grid_thw`. Omni also needs its `video_second_per_grid`.
    """
    if not isinstance(placeholders, Placeholders):
        raise wrong_type("placeholders", placeholders, "a network's Placeholders")
    return _core.mrope_positions(
        ints("tokens", tokens, None),
        placeholders,
        [grid(f"image_grids[{i}]", row) for i, row in enumerate(image_grids)],
        [grid(f"video_grids[{i}]", row) for i, row in enumerate(video_grids)],
        floats("seconds_per_frame", seconds_per_frame, None, kinds="fiu").tolist(),
    ).reshape(3, -1)

"""The model level, for those who bring their own scheduler. docs/python.md has a whole loop."""

from foveal._core import Features
from foveal.network.network import BatchSequence, Network, Shape, Splice
from foveal.network.positions import Placeholders, mrope_positions
from foveal.network.sampling import Sampler, log_softmax

__all__ = [
    "BatchSequence",
    "Features",
    "Network",
    "Placeholders",
    "Sampler",
    "Shape",
    "Splice",
    "log_softmax",
    "mrope_positions",
]

"""llama.cpp's Q8_0 and Q4_0, simulated on a transformers model. Everything else, towers included, stays float32."""

import torch

GROUP = 32
BITS = {"Q8_0": 8.5, "Q4_0": 4.5}


def round_to_q8_0(values: torch.Tensor) -> torch.Tensor:
    groups = values.unflatten(-1, (-1, GROUP))
    step = groups.abs().amax(-1, keepdim=True).div(127).clamp(min=1e-30)
    return ((groups / step).round() * step.half()).flatten(-2)


def round_to_q4_0(values: torch.Tensor) -> torch.Tensor:
    """The value of the largest magnitude becomes -8 steps."""
    groups = values.unflatten(-1, (-1, GROUP))
    step = groups.gather(-1, groups.abs().argmax(-1, keepdim=True)) / -8
    return (((groups / step).nan_to_num() + 0.5).floor().clamp(-8, 7) * step.half()).flatten(-2)


def formats_of(model: torch.nn.Module, name: str) -> dict[torch.nn.Linear, str]:
    """A Q4_0 file keeps its head at Q6_K, or at Q8_0 if the width is no multiple of 256, as SmolLM2's is not."""
    layers = [layer for layer in model.get_decoder().modules() if isinstance(layer, torch.nn.Linear)]
    return dict.fromkeys(layers, name) | {model.lm_head: "Q8_0"}


def simulate(model: torch.nn.Module, name: str) -> None:
    """Rounds the weights of the decoder's linear layers, and from now on their inputs to Q8_0. Of experts, only the
    weights are rounded."""
    for parameter_name, weights in model.get_decoder().named_parameters():
        if ".experts." in parameter_name:
            weights.data = (round_to_q4_0 if name == "Q4_0" else round_to_q8_0)(weights.data)
    for layer, layer_format in formats_of(model, name).items():
        layer.weight.data = (round_to_q4_0 if layer_format == "Q4_0" else round_to_q8_0)(layer.weight.data)
        layer.register_forward_pre_hook(lambda _, inputs: round_to_q8_0(inputs[0]))

"""Adapters that PEFT itself makes and saves, with random values in place of training."""

import json
import warnings

import numpy as np
import peft
import torch
from chats import ask
from hub_models import column
from reference import TOLERANCE, Reference, of_listed_tokens, reference_of
from safetensors.torch import load_file, save_file

CONFIG, WEIGHTS = "adapter_config.json", "adapter_model.safetensors"


class Adapted(Reference):
    """Saves an adapter of `base` in `folder`, and is the reference for the two together. `prepare` may change the
    model and its processor first. PEFT's merge writes into both of a tied pair, which is not what was trained, so
    `merge=False` keeps the adapter's own layers."""

    def __init__(self, base, folder, prepare=None, merge=True, save_embeddings="auto", strength=1, **config):
        super().__init__(base)
        self.base, self.folder = base, folder
        torch.manual_seed(0)
        with warnings.catch_warnings(action="ignore"):
            if prepare:
                prepare(self)
            wrapped = peft.get_peft_model(self.model, peft.LoraConfig(**{"r": 6, "lora_alpha": 9} | config))
            for name, parameter in wrapped.named_parameters():
                if parameter.requires_grad:
                    is_zero = "lora_B" in name or "lora_embedding_A" in name
                    spread = 0.02 if is_zero else 0.2 * parameter.detach().square().mean().sqrt()
                    parameter.data += strength * spread * torch.randn_like(parameter)
            wrapped.save_pretrained(folder, save_embedding_layers=save_embeddings)
            self.model = (wrapped.merge_and_unload() if merge else wrapped.get_base_model()).eval()

    def check_answer(self, user, chat, *options, model=None, **how):
        """foveal's answer is the adapted model's, and is not the base model's."""
        answer = ask(user, model or self.base, chat, "--lora", self.folder, *options, **how)
        inputs = self.inputs(chat)
        self.check(inputs, answer)
        if (
            self.model.get_input_embeddings().weight.shape
            == reference_of(self.base).model.get_input_embeddings().weight.shape
        ):
            alone = of_listed_tokens(reference_of(self.base).follow_inputs(inputs, answer), answer)
            assert np.abs(alone - column(answer, "logprob")).max() > 3 * TOLERANCE
        return answer


def edited(adapter, folder, edit=dict, **fields):
    """A copy with `edit` applied to its tensors, and with other fields in its config."""
    folder.mkdir()
    (folder / CONFIG).write_text(json.dumps(json.loads((adapter / CONFIG).read_text()) | fields))
    tensors = edit(load_file(adapter / WEIGHTS))
    save_file({name: tensor.contiguous().clone() for name, tensor in tensors.items()}, folder / WEIGHTS)
    return folder


def renamed(old, new):
    def edit(tensors):
        assert any(old in name for name in tensors)
        return {name.replace(old, new): tensor for name, tensor in tensors.items()}

    return edit

"""What transformers computes in float32, and how far foveal's answers lie from it."""

import copy
import functools

import ggml_formats
import numpy as np
import torch
import transformers
from hub_models import column, load_model
from router_ties import with_ties_settled

TOLERANCE = 0.03  # In log-probability, at --precision full.


class Reference:
    def __init__(self, folder, ggml_format=None):
        self.processor = transformers.AutoProcessor.from_pretrained(folder)
        model = load_model(folder)
        self.model = getattr(model, "thinker", model)
        if ggml_format:
            ggml_formats.simulate(self.model, ggml_format)

    def inputs(self, chat, **image_options):
        chat = copy.deepcopy(chat)
        options = {}
        if hasattr(self.processor, "image_processor"):
            options = {"processor_kwargs": image_options}
            for message in chat:
                if isinstance(message["content"], str):
                    message["content"] = [{"type": "text", "text": message["content"]}]
        return self.processor.apply_chat_template(
            chat, add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt", **options
        )

    def follow(self, chat, answer, **image_options):
        """The log-probabilities of every token at each step, when the model is made to give foveal's answer."""
        return self.follow_inputs(self.inputs(chat, **image_options), answer)

    def check(self, inputs, answer, tolerance=TOLERANCE):
        def errors_of(expected):
            return np.abs(column(answer, "logprob") - of_listed_tokens(expected, answer))

        expected = with_ties_settled(self.model, lambda: self.follow_inputs(inputs, answer), errors_of, tolerance)
        assert_close(answer, expected, tolerance)

    def follow_inputs(self, inputs, answer):
        prompt, tokens = inputs["input_ids"][0].tolist(), answer["token_ids"]
        assert answer["prompt_token_ids"] == prompt
        output = self.model.generate(
            **inputs,
            do_sample=False,
            max_new_tokens=len(tokens),
            eos_token_id=None,
            prefix_allowed_tokens_fn=lambda _, so_far: [tokens[len(so_far) - len(prompt)]],
            return_dict_in_generate=True,
            output_logits=True,
        )
        assert output.sequences[0].tolist() == prompt + tokens
        return torch.cat(output.logits).log_softmax(-1).numpy()


reference_of = functools.lru_cache(maxsize=2)(Reference)


def asr_inputs(reference, samples, context="", answer_start=""):
    chat = [{"role": "system", "content": context}, {"role": "user", "content": [{"type": "audio"}]}]
    text = reference.processor.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
    return dict(reference.processor(text=text + answer_start, audio=samples))


def of_listed_tokens(logprobs, answer):
    return np.take_along_axis(logprobs, column(answer, "id"), axis=1)


def assert_close(answer, expected, tolerance=TOLERANCE):
    """The listed tokens have the reference's values, and no likelier token is left out."""
    found = column(answer, "logprob")
    assert answer["token_ids"] == column(answer, "id")[:, 0].tolist()
    np.testing.assert_allclose(found, of_listed_tokens(expected, answer), rtol=0, atol=tolerance)
    np.testing.assert_allclose(found, -np.sort(-expected)[:, : found.shape[1]], rtol=0, atol=tolerance)


def errors_beside(ggml_format, folder, chats, answers):
    """The root-mean-square errors, over the listed tokens, of foveal's answers and of the format on the same text."""
    exact, rounded = reference_of(folder), Reference(folder, ggml_format)
    errors = []
    for chat, answer in zip(chats, answers, strict=True):
        expected, peer = (of_listed_tokens(model.follow(chat, answer), answer) for model in (exact, rounded))
        errors.append(np.stack([column(answer, "logprob"), peer]) - expected)
    return np.sqrt(np.square(np.concatenate(errors, axis=1)).mean(axis=(1, 2)))

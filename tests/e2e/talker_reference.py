"""What transformers' talker and vocoder make of foveal's answer."""

import copy
import functools

import numpy as np
import torch
import transformers
from hub_models import load_model


class TalkerReference:
    def __init__(self, folder):
        self.processor = transformers.AutoProcessor.from_pretrained(folder)
        self.model = load_model(folder)
        # Without this, transformers fails on sound beside a picture.
        self.model.talker.config.audio_config = self.model.thinker.config.audio_config

    def generate(self, inputs, answer, frames, voice="ethan", **options):
        """Its greedy codes, when the thinker is made to give foveal's text."""
        prompt, tokens = inputs["input_ids"][0].tolist(), answer["token_ids"]
        assert answer["prompt_token_ids"] == prompt
        found = []
        self.model.code2wav.chunked_decode = lambda codes, **_: found.append(codes) or codes
        self.model.generate(
            **inputs,
            speaker=voice,
            thinker_do_sample=False,
            thinker_max_new_tokens=len(tokens),
            thinker_eos_token_id=None,
            thinker_prefix_allowed_tokens_fn=lambda _, so_far: [tokens[len(so_far) - len(prompt)]],
            talker_do_sample=False,
            talker_max_new_tokens=frames + 1,
            talker_use_audio_in_video=inputs.get("use_audio_in_video"),  # transformers forgets to pass it on.
            **options,
        )
        return found[0][0].T.tolist()

    def shortfalls(self, inputs, answer):
        """How far each of foveal's codes lies below the best logit, when the reference is made to follow them."""
        codes = [code for frame in answer["speech"]["codes"] for code in frame]
        found = []

        def follow(_, scores):
            if len(found) == len(codes):
                return scores
            code = codes[len(found)]
            found.append((scores.max() - scores[0, code]).item())
            return torch.zeros_like(scores).index_fill(1, torch.tensor([code]), 1)

        predictor = self.model.talker.code_predictor
        predictor.generate = functools.partial(type(predictor).generate, predictor, logits_processor=[follow])
        try:
            self.generate(copy.copy(inputs), answer, len(answer["speech"]["codes"]), talker_logits_processor=[follow])
        finally:
            del predictor.generate
        assert len(found) == len(codes)
        return np.array(found)

    @torch.no_grad()
    def one_pass(self, codes):
        return self.model.code2wav(torch.tensor(codes).T[None]).flatten().numpy()


talker_of = functools.lru_cache(maxsize=1)(TalkerReference)

"""What transformers computes for the questions of `foveal check`, which holds this text and runs it.

It reads one JSON object, and writes a line of JSON about itself and then one for each question.
"""

import base64
import io
import json
import os
import sys
from collections.abc import Iterator
from typing import Any


def load(folder: str, adapter: str) -> tuple[Any, Any]:
    import torch
    import transformers

    config = transformers.AutoConfig.from_pretrained(folder)
    if getattr(config, "enable_audio_output", False):
        config.enable_audio_output = False
    kind = getattr(transformers, config.architectures[0])
    model, report = kind.from_pretrained(folder, config=config, dtype=torch.float32, output_loading_info=True)
    if report["missing_keys"]:
        raise ValueError(f"it finds no weights for {min(report['missing_keys'])}, and would use random ones")
    if adapter:
        import peft

        # This changes the model's own layers. Merging them would also change the embeddings of a tied head.
        peft.PeftModel.from_pretrained(model, adapter)
    # A model that can also speak writes its text with a part of itself.
    writer = next(filter(lambda part: hasattr(part, "lm_head"), model.modules()))
    return transformers.AutoProcessor.from_pretrained(folder), writer


def inputs_of(processor: Any, question: dict[str, Any]) -> Any:
    import numpy as np

    media: dict[str, Any] = {}
    if picture := question.get("image"):
        from PIL import Image, ImageOps

        media["images"] = [ImageOps.exif_transpose(Image.open(io.BytesIO(base64.b64decode(picture)))).convert("RGB")]
    if sound := question.get("audio"):
        media["audio"] = [np.frombuffer(base64.b64decode(sound), np.float32).copy()]
    text = question["text"]
    takes_parts = hasattr(processor, "tokenizer")
    if not question["raw"]:
        parts = [*({"type": kind} for kind in ("image", "audio") if kind in question), {"type": "text", "text": text}]
        chat = [{"role": "user", "content": parts if takes_parts else text}]
        text = processor.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
    if not takes_parts:
        return processor(text, add_special_tokens=question["raw"], return_tensors="pt")
    start = processor.tokenizer.bos_token
    options = {"add_special_tokens": False} if start and text.startswith(start) else {}
    return processor(text=text, return_tensors="pt", **media, **options)


def follow(model: Any, inputs: Any, question: dict[str, Any]) -> dict[str, Any]:
    """The log-probabilities of foveal's likeliest tokens, when the model is made to give foveal's answer."""
    import torch

    prompt, tokens = inputs["input_ids"][0].tolist(), question["token_ids"]
    if prompt != question["prompt_token_ids"]:
        return {"prompt_token_ids": prompt, "logprobs": []}
    output = model.generate(
        **inputs,
        do_sample=False,
        num_beams=1,
        use_cache=True,  # granite-docling turns it off, and would then see the picture anew for every token.
        max_new_tokens=len(tokens),
        eos_token_id=None,
        prefix_allowed_tokens_fn=lambda _, so_far: [tokens[len(so_far) - len(prompt)]],
        return_dict_in_generate=True,
        output_logits=True,
    )
    logprobs = torch.cat(output.logits).log_softmax(-1).gather(1, torch.tensor(question["likeliest"]))
    return {"prompt_token_ids": prompt, "logprobs": logprobs.nan_to_num(-1e9, neginf=-1e9).tolist()}


def answers(task: dict[str, Any]) -> Iterator[dict[str, Any]]:
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    yield {"transformers": transformers.__version__, "torch": torch.__version__}
    if task["questions"]:
        processor, model = load(task["model"], task["adapter"])
        for question in task["questions"]:
            yield follow(model, inputs_of(processor, question), question)


def main() -> None:
    if sys.path[0] == "":  # A module in the current folder must not stand in for an installed one.
        del sys.path[0]
    os.environ |= {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    out, sys.stdout = sys.stdout, sys.stderr
    try:
        for answer in answers(json.loads(sys.stdin.buffer.read())):
            print(json.dumps(answer), file=out, flush=True)
    except Exception as error:
        print(json.dumps({"error": " ".join(str(error).split())[:400] or type(error).__name__}), file=out)


main()

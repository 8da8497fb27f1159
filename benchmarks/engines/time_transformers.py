"""time_transformers.py MODEL IMAGE TEXT NEW_TOKENS THREADS prints one request's figures, after a warm-up."""

import json
import sys
import time
import timeit

import torch
import transformers
from PIL import Image

folder, path, text, new_tokens, threads = sys.argv[1:]
torch.set_num_threads(int(threads))


def product_seconds(dtype: torch.dtype) -> float:
    """On a CPU without bfloat16 instructions, a whole request in it would take many minutes."""
    x, weights = torch.randn(512, 1024, dtype=dtype), torch.randn(4096, 1024, dtype=dtype)
    return min(timeit.repeat(lambda: torch.nn.functional.linear(x, weights), number=1, repeat=4))


dtype = min([torch.float32, torch.bfloat16], key=product_seconds)
began = time.perf_counter()
processor = transformers.AutoProcessor.from_pretrained(folder)
model = transformers.AutoModelForImageTextToText.from_pretrained(folder, dtype=dtype)
start_s = time.perf_counter() - began


def ask(image: Image.Image, tokens: int) -> dict[str, float]:
    times = [time.perf_counter()]

    def note_time(_: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        times.append(time.perf_counter())
        return scores

    chat = [{"role": "user", "content": [{"type": "image", "image": image}, {"type": "text", "text": text}]}]
    inputs = processor.apply_chat_template(
        chat, add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt"
    )
    model.generate(
        **inputs, do_sample=False, min_new_tokens=tokens, max_new_tokens=tokens, logits_processor=[note_time]
    )
    return {
        "prompt_tokens": inputs["input_ids"].shape[1],
        "first_token_s": times[1] - times[0],
        "tokens_per_s": (tokens - 1) / (times[-1] - times[1]),
    }


ask(Image.new("RGB", (256, 256)), 2)
print(json.dumps(ask(Image.open(path), int(new_tokens)) | {"start_s": start_s}))

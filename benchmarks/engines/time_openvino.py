"""time_openvino.py MODEL IMAGE TEXT NEW_TOKENS THREADS prints one request's figures, after a warm-up."""

import json
import sys
import time

import numpy as np
import openvino
import openvino_genai
from PIL import Image

folder, path, text, new_tokens, threads = sys.argv[1:]
began = time.perf_counter()
pipeline = openvino_genai.VLMPipeline(folder, "CPU", INFERENCE_NUM_THREADS=int(threads))
start_s = time.perf_counter() - began


def ask(image: Image.Image, tokens: int) -> openvino_genai.PerfMetrics:
    pixels = openvino.Tensor(np.array(image.convert("RGB"))[None])
    return pipeline.generate(text, image=pixels, max_new_tokens=tokens, ignore_eos=True, do_sample=False).perf_metrics


ask(Image.new("RGB", (256, 256)), 2)
began = time.perf_counter()
metrics = ask(Image.open(path), int(new_tokens))
token_s = metrics.get_tpot().mean / 1000
first_token_s = time.perf_counter() - began - token_s * (int(new_tokens) - 1)
figures = {"start_s": start_s, "first_token_s": first_token_s, "tokens_per_s": 1 / token_s}
print(json.dumps(figures | {"prompt_tokens": metrics.get_num_input_tokens()}))
